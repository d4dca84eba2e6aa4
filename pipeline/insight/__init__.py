"""The metrics engine. It reads ratings and never feeds them."""
