"""The default vowel recogniser."""
