"""The `ladderline` command."""
