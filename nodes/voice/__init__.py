"""Pitch, formants and other measurements of the voice."""

from pathlib import Path

WEIGHTS = Path(__file__).parent / "weights"
"""The trackers' networks, which scripts/training/trackers.py makes."""
