"""Rebuilds the bundled networks and models."""
