"""Matchmaking theory, estimates, advice and ladder health."""
