"""What the views answer: the same fields over HTTP, in the library and in the command line's JSON."""
