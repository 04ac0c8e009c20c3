"""Synthetic held vowels whose jitter, shimmer and noise are known."""

from typing import NamedTuple

import numpy as np

FORMANTS = ((700, 130), (1200, 150), (2600, 220))


class Phonation(NamedTuple):
    sound: np.ndarray
    jitter: float
    """Local, in per cent, of the cycles as they were drawn."""
    shimmer: float


def phonation(f0=120, seconds=2.0, rate=44100, jitter=0.0, shimmer=0.0, hnr=None, overlap=False):
    """Damped resonances, struck once a cycle at instants that fall between samples.

    `jitter` and `shimmer` are the standard deviations of a cycle's length and strength, in per cent. With
    `overlap` each cycle rings on into the next, so they are those of the source and no longer of the sound.
    """
    random, count = np.random.default_rng(0), round(seconds * f0)
    periods = (1 + jitter / 100 * random.standard_normal(count)) / f0
    strengths = 1 + shimmer / 100 * random.standard_normal(count)
    onsets = np.cumsum(periods) - periods
    sound = np.zeros(round(periods.sum() * rate))
    for onset, strength in zip(onsets, strengths, strict=True):
        first = int(np.ceil(onset * rate))
        time = np.arange(first, min(len(sound), first + rate // 20)) / rate - onset
        # A soft attack keeps the spectrum from aliasing.
        attack = (1 - np.exp(-time / 3e-4)) ** 2
        if not overlap:
            attack *= np.cos(np.pi / 2 * np.minimum(time * f0 / 0.7, 1)) ** 2
        for n, (hertz, width) in enumerate(FORMANTS):
            ringing = np.exp(-np.pi * width * time) * np.sin(2 * np.pi * hertz * time)
            sound[first : first + len(time)] += 0.2 * 0.4**n * strength * attack * ringing
    # Radiation from the lips leaves a cycle with no mean.
    sound = np.diff(sound, prepend=0) * rate / (2 * np.pi * 1000)
    if hnr is not None:
        sound += random.normal(0, sound.std() * 10 ** (-hnr / 20), len(sound))
    return Phonation(
        sound, *(100 * np.abs(np.diff(each)).mean() / each.mean() for each in (periods, strengths))
    )
