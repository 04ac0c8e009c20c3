"""Synthetic words, each a run of vowels."""

import numpy as np

from support.corpus import vowel


def word(spelling, seed=0, rate=16000):
    """One take, at a pitch and pace of its own."""
    random = np.random.default_rng([seed, *spelling.encode()])
    f0, scale = random.uniform(130, 170), random.uniform(0.98, 1.02)
    sound = np.concatenate([vowel(each, f0, scale, random.uniform(0.13, 0.17), rate) for each in spelling])
    time = np.arange(len(sound)) / rate
    return (sound * np.minimum(1, np.minimum(time, time[::-1]) / 0.02)).astype(np.float32)
