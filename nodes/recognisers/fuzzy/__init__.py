"""Vowels by rules that a person can read."""
