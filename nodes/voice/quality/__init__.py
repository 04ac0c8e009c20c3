"""Voice quality: cepstral peak prominence, harmonicity, jitter and shimmer."""
