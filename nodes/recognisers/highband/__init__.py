"""Vowels and speaker types from above 3.5 kHz."""
