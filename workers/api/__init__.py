"""The HTTP API and the ladder page."""
