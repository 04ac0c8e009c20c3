"""Timed phones in running speech."""
