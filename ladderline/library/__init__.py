"""The Python library. Its names are imported from `ladderline` itself."""
