"""Framing, filtering and other general signal work."""
