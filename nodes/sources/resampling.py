"""Sample-rate conversion of a stream.

soxr streams in FFT blocks that hold sound back for 40 to 115 ms, which a live display cannot spare. This
polyphase filter waits 4 ms at 16 kHz, and files pass through it too, so both give the same numbers.
"""

import functools
import math

import numpy as np

from sonant.nodes.kernel import fast_kernel
from sonant.protocol import Array

# Flat to 90% of the lower Nyquist frequency, and 100 dB down at it.
_ZERO_CROSSINGS = 64
_CUTOFF = 0.95
_KAISER_BETA = 10.0


@functools.lru_cache(maxsize=8)
def polyphase_filter(up: int, down: int) -> Array:
    """A windowed sinc for each of the `up` places where an output can fall between two input samples."""
    stretch = max(1, down / up)
    half = math.ceil(_ZERO_CROSSINGS * stretch)
    distance = np.arange(1 - half, half + 1) - np.arange(up)[:, None] / up
    taps = np.sinc(_CUTOFF * distance / stretch) * np.i0(_KAISER_BETA * np.sqrt(1 - (distance / half) ** 2))
    return np.asarray(taps / taps.sum(axis=1, keepdims=True), np.float32)


@fast_kernel
def _convolve(samples: Array, taps: Array, position: int, down: int, out: Array) -> None:
    up, width = taps.shape
    for i in range(len(out)):
        first, phase = divmod(position + i * down, up)
        window, weights = samples[first : first + width], taps[phase]
        # Filtering the departure from one sample keeps a constant input exactly constant.
        level, total = window[width // 2], np.float32(0)
        for j in range(width):
            total += (window[j] - level) * weights[j]
        out[i] = level + total


class Resampler:
    """Converts one recording. Its first and last samples are held past its ends, so DC makes no click."""

    def __init__(self, source_rate: int, rate: int) -> None:
        common = math.gcd(source_rate, rate)
        self._up, self._down = rate // common, source_rate // common
        self._held = np.empty(0, np.float32)
        self._position = 0

    def push(self, samples: Array) -> Array:
        if self._up == self._down or not len(samples):
            return samples
        taps = polyphase_filter(self._up, self._down)
        width = taps.shape[1]
        held = self._held if len(self._held) else np.repeat(samples[:1], width // 2 - 1)
        stream = np.concatenate([held, samples], dtype=np.float32)
        reach = (len(stream) - width + 1) * self._up - self._position
        out = np.empty(max(0, -(-reach // self._down)), np.float32)
        _convolve(stream, taps, self._position, self._down, out)
        spent, self._position = divmod(self._position + len(out) * self._down, self._up)
        self._held = stream[spent:].copy()
        return out

    def drain(self) -> Array:
        if not len(self._held):
            return self._held
        return self.push(np.repeat(self._held[-1:], polyphase_filter(self._up, self._down).shape[1] // 2))


def resample(samples: Array, source_rate: int, rate: int) -> Array:
    resampler = Resampler(source_rate, rate)
    return np.concatenate([resampler.push(np.asarray(samples, np.float32)), resampler.drain()])
