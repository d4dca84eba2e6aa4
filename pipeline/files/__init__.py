"""Match histories in, tables out."""
