"""Short-time band energies, worked out a row at a time so that chunking cannot change them."""

from collections.abc import Callable, Iterator
from typing import Literal

import numpy as np

from sonant.nodes.dsp.kernel import fast_kernel
from sonant.protocol import Array, FramesSpec, SonantError

Taper = Literal["hamming", "hann", "povey"]

FULL_SCALE = 32768
"""Energies are those of 16-bit sample values, as in Kaldi and HTK."""
ENERGY_FLOOR = float(np.finfo(np.float32).eps)
"""The energy given to digital silence, some 100 dB under the quietest 16-bit sound."""

_BATCH_SAMPLES = 1 << 16  # A batch and its spectra stay in the processor's cache.
_LARGEST_FFT = 1 << 15
_LANES = 16


def taper_of(name: Taper, length: int) -> Array:
    if name == "hamming":
        return np.hamming(length)
    return np.hanning(length) ** (0.85 if name == "povey" else 1)


def band_limits(low_hz: float, high_hz: float, rate: int) -> tuple[float, float]:
    """A frequency range cut off at half the sample rate."""
    top = min(high_hz, rate / 2)
    if top - low_hz < 100:
        raise SonantError(f"low_hz must be at least 100 Hz under the top of the range, {top:g} Hz.")
    return low_hz, top


def mel(hz: Array | float) -> Array:
    return np.asarray(1127 * np.log1p(np.asarray(hz) / 700))


def mel_weights(hz: Array, *, bands: int, low_hz: float, high_hz: float) -> Array:
    """Triangles of height one, evenly spaced in mels, shaped (bands, frequencies)."""
    edges, step = np.linspace(mel(low_hz), mel(high_hz), bands + 2, retstep=True)
    return np.asarray(np.maximum(0, 1 - np.abs(mel(hz) - edges[1:-1, None]) / step))


def batches(frames: Array, width: int) -> Iterator[tuple[slice, Array]]:
    """Writable copies of a few frames at a time, padded with zeros to `width`, and their places."""
    size = max(1, _BATCH_SAMPLES // width)
    buffer = np.zeros((min(size, len(frames)), width), np.float32)
    for first in range(0, len(frames), size):
        part = frames[first : first + size]
        buffer[: len(part), : frames.shape[1]] = part
        yield slice(first, first + len(part)), buffer[: len(part)]


@fast_kernel
def condition(frames: Array, taper: Array, preemphasis: float) -> None:
    """In place: take out each frame's mean, pre-emphasise it and taper it."""
    length = len(taper)
    centred = np.empty(length + 1, np.float32)
    emphasis = np.float32(preemphasis)
    for row in range(len(frames)):
        frame = frames[row]
        # Summing about the first sample makes a constant frame come out as exact zeros.
        origin, total = frame[0], np.float32(0)
        for n in range(length):
            centred[n + 1] = frame[n] - origin
            total += centred[n + 1]
        centred[0] = 0
        offset = total / np.float32(length) * (np.float32(1) - emphasis)
        for n in range(length):
            frame[n] = (centred[n + 1] - emphasis * centred[n] - offset) * taper[n]


@fast_kernel
def _weigh(spectra: Array, weights: Array, firsts: Array, widths: Array, out: Array) -> None:
    """Spectra and weights hold real and imaginary parts in turn."""
    power = np.zeros(spectra.shape[1] + _LANES, np.float32)
    for row in range(len(spectra)):
        for n in range(spectra.shape[1]):
            power[n] = spectra[row, n] * spectra[row, n]
        for band in range(len(weights)):
            first, total = firsts[band], np.float32(0)
            for n in range(widths[band]):
                total += weights[band, n] * power[first + np.uint64(n)]
            out[row, band] = max(total, np.float32(ENERGY_FLOOR))


@fast_kernel
def _project(rows: Array, basis: Array, out: Array) -> None:
    for row in range(len(rows)):
        for column in range(len(basis)):
            total = np.float32(0)
            for n in range(basis.shape[1]):
                total += rows[row, n] * basis[column, n]
            out[row, column] = total


def project(rows: Array, basis: Array) -> Array:
    """`rows @ basis.T` in float32. Unlike BLAS, a row's result does not depend on its neighbours."""
    out = np.empty((len(rows), len(basis)), np.float32)
    _project(rows, basis, out)
    return out


def cosine_basis(coefficients: int, bands: int) -> Array:
    """The first rows of the orthonormal DCT-II."""
    if coefficients > bands:
        raise SonantError(f"{bands} bands give at most {bands} coefficients, not {coefficients}.")
    basis = np.cos(np.pi / bands * np.outer(np.arange(coefficients), np.arange(bands) + 0.5))
    basis[0] /= np.sqrt(2)
    return np.asarray(basis * np.sqrt(2 / bands), np.float32)


def sine_lifter(coefficients: int, length: float) -> Array:
    """The raised sine of Juang, Rabiner and Wilpon (1987) for c0 onwards. A length of zero gives ones."""
    gains = 1 + length / 2 * np.sin(np.pi * np.arange(coefficients) / (length or 1))
    return np.asarray(gains, np.float32)


class Filterbank:
    """Weighted sums of each frame's power spectrum.

    `weigh` gives the weights, (bands, frequencies), at the frequencies passed to it. The FFT is the
    shortest power of two that holds a frame and leaves no band empty.
    """

    def __init__(
        self,
        frames: FramesSpec,
        weigh: Callable[[Array], Array],
        *,
        taper: Taper = "hamming",
        preemphasis: float = 0.0,
    ) -> None:
        self._size = 1 << (frames.window - 1).bit_length()
        while not (weights := weigh(np.fft.rfftfreq(self._size, 1 / frames.rate))).any(axis=1).all():
            self._size *= 2
            if self._size > _LARGEST_FFT:
                raise SonantError("its bands are too narrow. Ask for fewer, or for a wider range.")
        self._preemphasis = float(preemphasis)
        self._taper = (taper_of(taper, frames.window) * FULL_SCALE * self._size).astype(np.float32)
        paired = np.repeat(weights, 2, axis=1)
        runs = [np.trim_zeros(band) for band in paired]
        self._firsts = (paired > 0).argmax(axis=1).astype(np.uint64)
        self._widths = np.array([-(-len(run) // _LANES) * _LANES for run in runs])
        self._weights = np.zeros((len(runs), self._widths.max()), np.float32)
        for padded, run in zip(self._weights, runs, strict=True):
            padded[: len(run)] = run

    def __call__(self, frames: Array) -> Array:
        energies = np.empty((len(frames), len(self._weights)), np.float32)
        for rows, batch in batches(frames, self._size):
            condition(batch, self._taper, self._preemphasis)
            # Only a scaled transform stays in float32, at eight times the speed. The taper undoes the scale.
            spectra = np.fft.rfft(batch, norm="forward").view(np.float32)
            _weigh(spectra, self._weights, self._firsts, self._widths, energies[rows])
        return energies
