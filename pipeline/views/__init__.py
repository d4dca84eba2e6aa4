"""Bounded queries and explanations, alike on a ladder in memory and on one in Redis."""
