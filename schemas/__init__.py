"""What crosses a boundary: events, output messages, settings and their limits."""
