"""Waveform augmentation: another microphone, room or background. Samples are mono."""

from collections.abc import Callable

import numpy as np

from sonant.protocol import Array

_COLOUR_TERMS = 4


def add_noise(
    samples: Array, rate: int, snr_db: float, random: np.random.Generator, *, slope: float = 0
) -> Array:
    """Add noise `snr_db` below the mean power. `slope` is 0 for white, 1 for pink and 2 for brown."""
    noise = random.standard_normal(len(samples), dtype=np.float32)
    if slope:
        size = _fft_size(len(noise))
        noise = _filter(noise, np.maximum(np.fft.rfftfreq(size, 1 / rate) / 100, 1) ** (-slope / 2))
    return np.asarray(samples + at_snr(noise, samples, snr_db), np.float32)


def at_snr(noise: Array, samples: Array, snr_db: float) -> Array:
    """The noise, scaled to lie `snr_db` below the samples' mean power."""
    gain = np.sqrt(samples.var() / max(float(np.mean(noise**2)), 1e-20) / 10 ** (snr_db / 10))
    return np.asarray(gain * noise)


def equalise(samples: Array, rate: int, response: Callable[[Array], Array]) -> Array:
    """Filter by a `response` that gives the gain, real or complex, at frequencies in Hz."""
    return _filter(samples, response(np.fft.rfftfreq(_fft_size(len(samples)), 1 / rate)))


def colour(samples: Array, rate: int, depth_db: float, random: np.random.Generator) -> Array:
    """A response made of a few slow ripples along the mel scale, each up to `depth_db` over its order."""
    mel = np.log1p(np.fft.rfftfreq(_fft_size(len(samples)), 1 / rate) / 700)
    order = np.arange(1, _COLOUR_TERMS + 1)
    coarse = np.linspace(0, 1, 128)
    gain_db = (random.uniform(-depth_db, depth_db, _COLOUR_TERMS) / order) @ np.cos(
        np.pi * np.outer(order, coarse)
    )
    return _filter(samples, np.interp(mel / mel[-1], coarse, 10 ** (gain_db / 20)))


def reverberate(samples: Array, rate: int, random: np.random.Generator, *, driest_db: float = 15) -> Array:
    """The direct sound and a tail of decaying noise, as in a living room or a classroom."""
    decay_s, direct_db = random.uniform(0.15, 0.6), random.uniform(0, driest_db)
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
