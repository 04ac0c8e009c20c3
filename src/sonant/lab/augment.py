"""Altered copies of a recording: another speed, microphone, room or background."""

import numpy as np
import soxr

from sonant.graphs.training import Training
from sonant.protocol import Array

_COLOUR_TERMS = 4


def alter(samples: Array, rate: int, training: Training, random: np.random.Generator) -> tuple[Array, float]:
    """One copy, and the speed at which it plays."""
    speed = float(random.uniform(min(training.speed), max(training.speed)))
    sound = samples - samples.mean()
    if speed != 1:
        sound = soxr.resample(sound, rate * speed, rate)
    if not len(sound):
        return samples, 1.0
    if random.random() < training.room:
        sound = reverberate(sound, rate, random)
    if training.colour_db:
        sound = colour(sound, rate, training.colour_db, random)
    if random.random() < training.noise:
        slope = random.choice([0, 0, 1, 2])
        sound = add_noise(
            sound, rate, random.uniform(min(training.snr_db), max(training.snr_db)), random, slope=slope
        )
    if random.random() < training.narrowband and rate > 8000:
        sound = soxr.resample(soxr.resample(sound, rate, 8000), 8000, rate)
    return np.asarray(sound, np.float32), speed


def add_noise(
    samples: Array, rate: int, snr_db: float, random: np.random.Generator, *, slope: float = 0
) -> Array:
    """Add noise `snr_db` below the mean power. `slope` is 0 for white, 1 for pink and 2 for brown."""
    noise = random.standard_normal(len(samples), dtype=np.float32)
    if slope:
        size = _fft_size(len(noise))
        noise = _filter(noise, np.maximum(np.fft.rfftfreq(size, 1 / rate) / 100, 1) ** (-slope / 2))
    gain = np.sqrt(samples.var() / max(float(np.mean(noise**2)), 1e-20) / 10 ** (snr_db / 10))
    return np.asarray(samples + gain * noise, np.float32)


def colour(samples: Array, rate: int, depth_db: float, random: np.random.Generator) -> Array:
    """A response made of a few slow ripples along the mel scale, each up to `depth_db` over its order."""
    mel = np.log1p(np.fft.rfftfreq(_fft_size(len(samples)), 1 / rate) / 700)
    order = np.arange(1, _COLOUR_TERMS + 1)
    coarse = np.linspace(0, 1, 128)
    gain_db = (random.uniform(-depth_db, depth_db, _COLOUR_TERMS) / order) @ np.cos(
        np.pi * np.outer(order, coarse)
    )
    return _filter(samples, np.interp(mel / mel[-1], coarse, 10 ** (gain_db / 20)))


def reverberate(samples: Array, rate: int, random: np.random.Generator) -> Array:
    """The direct sound and a tail of decaying noise, as in a living room or a classroom."""
    decay_s, direct_db = random.uniform(0.15, 0.6), random.uniform(0, 15)
    time = np.arange(round(decay_s * rate)) / rate
    response = random.standard_normal(len(time)) * 10 ** (-3 * time / decay_s) * (time > 0.002)
    response *= 10 ** (-direct_db / 20) / np.linalg.norm(response)
    response[0] = 1
    return _filter(samples, np.fft.rfft(response, _fft_size(len(samples) + len(response))))


def _fft_size(length: int) -> int:
    # The margin keeps a filter's tail from wrapping round.
    return 1 << (length + 512).bit_length()


def _filter(samples: Array, response: Array) -> Array:
    size = 2 * (len(response) - 1)
    return np.fft.irfft(np.fft.rfft(samples, size) * response, size)[: len(samples)].astype(np.float32)
