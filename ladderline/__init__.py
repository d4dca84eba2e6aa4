"""Ladderline's public Python interface."""
