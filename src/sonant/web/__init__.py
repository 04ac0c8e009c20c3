"""The live page, and the readings of a running graph that it shares with the terminal view."""
