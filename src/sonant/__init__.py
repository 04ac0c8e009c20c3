"""Measure and recognise speech as it arrives."""

__version__ = "0.1.0"
