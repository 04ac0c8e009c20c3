"""Simple sounds, for tests that need no real speech."""

import numpy as np
from scipy.signal import lfilter


def buzz(f0=150, seconds=0.5, rate=16000, formants=(700, 1200, 2600, 3500)):
    """A steady vowel-like sound with a known pitch."""
    time = np.arange(round(seconds * rate)) / rate
    sound = sum(np.cos(2 * np.pi * k * f0 * time) / k for k in range(1, int(3900 / f0)))
    for formant in formants:
        radius = np.exp(-np.pi * 90 / rate)
        sound = lfilter([1], [1, -2 * radius * np.cos(2 * np.pi * formant / rate), radius**2], sound)
    return (0.3 * sound / np.abs(sound).max()).astype(np.float32)


def utterance(*vowels, rate=16000, seed=0):
    """Sounds with pauses around them, in faint noise."""
    pause = np.zeros(round(0.45 * rate))
    sound = np.concatenate([pause, *(part for vowel in vowels for part in (vowel, pause))])
    return (sound + 1e-3 * np.random.default_rng(seed).standard_normal(len(sound))).astype(np.float32)
