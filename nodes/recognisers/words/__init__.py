"""Isolated words."""
