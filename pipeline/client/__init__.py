"""Sending to a live ladder, and waiting for its answer: for the command line, the API and the library."""
