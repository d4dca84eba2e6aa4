"""Comparing a file with a ladder, and exporting one."""
