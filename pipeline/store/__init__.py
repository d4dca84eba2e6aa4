"""Redis: keys, pages and the commit script."""
