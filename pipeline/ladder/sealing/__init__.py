"""Sealing: a ladder drops its oldest matches, and keeps only the state that they left."""
