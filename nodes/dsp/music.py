"""Synthetic music, tones and noises at 16 kHz, which recognisers learn to ignore."""

import numpy as np

from sonant.nodes.dsp.augmentation import add_noise, colour, reverberate
from sonant.protocol import Array

RATE = 16000
_SCALE = np.array([0, 2, 4, 5, 7, 9, 11])


def _part(length: int, beat_s: float, lowest_note: float, random: np.random.Generator) -> Array:
    """One instrument, plucked or held, that plays notes or triads of a major scale."""
    harmonics = np.arange(1, random.integers(2, 16))
    strengths = harmonics ** -random.uniform(0.5, 2) * random.uniform(0.2, 1, len(harmonics))
    period = strengths[:, None] * np.sin(2 * np.pi * np.outer(harmonics, np.arange(1024) / 1024))
    decay, attack_s = random.choice([0.3, 2, 6]), random.choice([0.004, 0.02, 0.08])
    vibrato, chord = random.choice([0, 0, 0.01]), random.choice([1, 1, 3])
    sound, at = np.zeros(length, np.float32), 0
    while at < length:
        held = round(RATE * beat_s * random.choice([0.5, 1, 1, 2, 4] if chord == 1 else [2, 4]))
        time = np.arange(min(held, length - at)) / RATE
        envelope = np.minimum(1, np.minimum(time / attack_s, (held / RATE - time) / 0.02)) * np.exp(
            -decay * time
        )
        clock = time + vibrato * np.sin(35 * time) / 35
        for degree in random.integers(10) + 2 * np.arange(chord):
            hz = 440 * 2 ** ((lowest_note + 12 * (degree // 7) + _SCALE[degree % 7] - 69) / 12)
            wave = period[harmonics * hz < RATE / 2].sum(axis=0)
            sound[at : at + len(time)] += envelope * wave[(1024 * hz * clock).astype(int) % 1024]
        at += held
    return np.asarray(sound / (sound.std() + 1e-9))


def music(length: int, random: np.random.Generator) -> Array:
    """So many samples of one to three instruments, with drums or not, at unit power."""
    beat_s, key = random.uniform(0.25, 0.7), random.uniform(0, 12)
    registers = random.permutation([36, 48, 60])[: random.integers(1, 4)]
    sound = np.sum(
        [random.uniform(0.4, 1) * _part(length, beat_s, key + low, random) for low in registers], 0
    )
    if random.random() < 0.4:
        hits = np.exp(-random.uniform(20, 60) * (np.arange(length) / RATE % beat_s))
        sound = sound + random.uniform(0.3, 2) * hits * colour(
            random.standard_normal(length), RATE, 12, random
        )
    if random.random() < 0.5:
        sound = reverberate(sound, RATE, random)
    return np.asarray(sound / (np.std(sound) + 1e-9), np.float32)


def not_speech(length: int, random: np.random.Generator) -> Array:
    """Music, a tone, a sweep, a buzz, steady noise or bursts of noise, at about unit power."""
    time, kind = np.arange(length) / RATE, random.random()
    if kind < 0.4:
        sound = music(length, random)
    elif kind < 0.65:
        hz = np.exp(random.uniform(np.log(50), np.log(4000))) * np.exp(
            random.choice([0, 0, 0.6]) * np.sin(random.uniform(0.5, 12) * time)
        )
        phase = 2 * np.pi * np.cumsum(hz) / RATE
        orders = range(1, random.choice([2, 2, 4, 30]), random.choice([1, 2]))
        sound = np.sum([np.sin(n * phase) / n * (n * hz < RATE / 2) for n in orders], axis=0)
    else:
        sound = colour(random.standard_normal(length), RATE, random.uniform(0, 25), random)
    if kind > 0.4 and random.random() < 0.6:
        since = (time + random.uniform(0, 1)) % random.uniform(0.15, 1.5)
        sound = sound * np.exp(-random.choice([0, 8, 40]) * since) * (since < random.uniform(0.1, 0.8))
    sound = np.asarray(sound / (np.std(sound) + 1e-9), np.float32)
    return add_noise(sound, RATE, random.uniform(10, 90), random, slope=random.choice([0, 1, 2]))
