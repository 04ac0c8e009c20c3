"""Training and measuring the pitch and formant trackers."""
