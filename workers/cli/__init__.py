"""The ladderline command."""
