"""Cepstral front ends."""
