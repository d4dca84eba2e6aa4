"""The command line's wording and tables."""
