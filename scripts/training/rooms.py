"""Random rooms, microphones and noise, so that the trackers learn the voice and not the recording."""

import numpy as np
from numpy.random import Generator
from scipy.fft import irfft, next_fast_len, rfft, rfftfreq

from scripts.training.babble import RATE, log_uniform, wander
from sonant.nodes.sources.synthesis import resonate
from sonant.protocol import Array


def _microphone(random: Generator, hertz: Array) -> Array:
    """A smooth, uneven response with a low cut, sometimes as thin as a telephone, sometimes muffled."""
    octaves = np.log2(np.maximum(hertz, 60) / 1000)
    decibels = random.normal(0, 1.5) * octaves
    decibels += np.interp(octaves, np.linspace(-4, 3, 9), random.normal(0, random.uniform(0, 4), 9))
    if random.random() < 0.15:
        decibels -= random.uniform(5, 18) * np.log10(1 + (hertz / log_uniform(random, 250, 1500)) ** 2)
    cut = 1j * hertz / (log_uniform(random, 20, 150) if random.random() < 0.9 else random.uniform(150, 350))
    return np.asarray(10 ** (decibels / 20) * cut**2 / (cut**2 + 1.4 * cut + 1))


def _room(random: Generator) -> Array:
    decay = random.uniform(0.1, 0.6)
    time = np.arange(RATE // 4) / RATE
    echoes = random.standard_normal(len(time)) * 10 ** (-3 * time / decay) * (time > 0.002)
    echoes *= 10 ** (-random.uniform(2, 28) / 20) / np.linalg.norm(echoes)
    echoes[0] = 1
    return np.asarray(echoes)


def background(random: Generator, length: int) -> Array:
    """Noise of unit power: white, coloured or ringing, steady or not, and sometimes with mains hum."""
    size = next_fast_len(length, real=True)
    noise = random.standard_normal(size)
    if random.random() < 0.65:
        octaves = np.log2(np.maximum(rfftfreq(size, 1 / RATE), log_uniform(random, 20, 300)))
        bumps = np.interp(octaves, np.linspace(5, 13, 14), random.normal(0, random.uniform(0, 7), 14))
        noise = irfft(rfft(noise) * 10 ** ((bumps - random.uniform(0, 7) * octaves) / 20), size)
    if random.random() < 0.2:
        noise = resonate(noise, np.array([log_uniform(random, 80, 1500)]), random.uniform(40, 250, 1), RATE)
    noise = noise[:length] / noise.std()
    if random.random() < 0.25:
        noise *= np.exp(0.6 * wander(random, length, log_uniform(random, 400, 5000)))
    if random.random() < 0.2:
        turns = 2 * np.pi * random.choice([50, 60]) * np.arange(length) / RATE
        for harmonic in range(1, 6):
            noise += log_uniform(random, 0.05, 3) / harmonic * np.sin(harmonic * turns + 7 * random.random())
    return np.asarray(noise / noise.std())


def _knocks(random: Generator, length: int) -> Array:
    """A few clicks and thumps that ring, as lips, desks and doors do."""
    knocks = np.zeros(length)
    for start in random.integers(length, size=random.poisson(1.5)):
        time = np.arange(min(length - start, RATE // 8)) / RATE
        ring = np.sin(2 * np.pi * log_uniform(random, 50, 2500) * time)
        ring *= np.exp(-time / log_uniform(random, 0.002, 0.025))
        knocks[start : start + len(time)] += log_uniform(random, 0.02, 0.6) * ring
    return knocks


def rerecord(random: Generator, sound: Array, snr_db: float, top_hz: float = RATE / 2) -> tuple[Array, Array]:
    """A sound as another microphone in another room might hear it up to `top_hz`, and the noise in that."""
    size = next_fast_len(len(sound) + RATE // 4, real=True)
    hertz = rfftfreq(size, 1 / RATE)
    spectrum = rfft(sound + sound.std() * _knocks(random, len(sound)), size)
    if random.random() < 0.75:
        spectrum *= _microphone(random, hertz)
    if random.random() < 0.45:
        spectrum *= rfft(_room(random), size)
    heard = irfft(spectrum, size)[: len(sound)] * random.choice([-1, 1])
    parts = np.stack([heard / (heard.std() + 1e-12), 10 ** (-snr_db / 20) * background(random, len(sound))])
    if top_hz < RATE / 2:
        passed = np.clip((top_hz - hertz) / (0.07 * top_hz), 0, 1)
        parts = irfft(rfft(parts, size) * passed, size)[:, : len(sound)]
    peak = np.abs(parts.sum(axis=0)).max()
    limit = random.uniform(0.33, 1) if random.random() < 0.04 else 1
    gain = log_uniform(random, 0.02, 1)
    return gain * np.clip(parts.sum(axis=0) / peak, -limit, limit), gain * parts[1] / peak
