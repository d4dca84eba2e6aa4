"""What each command does to a ladder in memory."""
