"""Pitch, formants and other measurements of the voice."""
