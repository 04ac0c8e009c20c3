"""Estimators that nodes share, kept as plain arrays."""
