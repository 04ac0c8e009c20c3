"""The spectral envelope through a voice's harmonics."""

import functools
import math

import numpy as np

from sonant.nodes.dsp.kernel import kernel
from sonant.protocol import Array, FramesSpec, Node, SonantError, TrackSpec, node

STEP_HZ = 50
TOP_HZ = 3700
"""All that a recording at 8 kHz still holds after resampling."""
FREQUENCIES = np.arange(0, TOP_HZ + 1, STEP_HZ, dtype=np.float32)
COLUMNS = tuple(f"envelope{hertz:.0f}" for hertz in FREQUENCIES)

UNVOICED_SPACING_HZ = 150.0
LOWEST_F0, HIGHEST_F0 = 40.0, 1200.0
LEVEL_FROM_HZ = 250.0
SILENCE = 1e-18
BATCH = 128


@functools.cache
def _taper(length: int, padded: int) -> Array:
    hann = np.hanning(length + 2)[1:-1]
    return np.asarray(hann * padded / hann.sum(), np.float32)


@kernel
def _trace(power: Array, bin_hz: float, spacings: Array, rows: Array) -> None:
    peaks = np.empty(int(TOP_HZ / LOWEST_F0) + 1)
    last = min(int(TOP_HZ / bin_hz), power.shape[1] - 1)
    for row in range(len(power)):
        spacing = spacings[row]
        count = int(TOP_HZ / spacing)
        for k in range(count):
            highest = SILENCE
            for index in range(
                int((k + 0.5) * spacing / bin_hz + 0.5), int((k + 1.5) * spacing / bin_hz + 0.5)
            ):
                highest = max(highest, power[row, min(index, last)])
            peaks[k] = 10 * math.log10(highest)
        peaks[count] = peaks[count - 1]
        for column in range(1, rows.shape[1]):
            place = max(0.0, (column - 1) * STEP_HZ / spacing - 1)
            k = min(int(place), count - 1)
            rows[row, column] = peaks[k] + (place - k) * (peaks[k + 1] - peaks[k])
        total = 0.0
        for index in range(int(LEVEL_FROM_HZ / bin_hz), last + 1):
            total += power[row, index]
        if total > SILENCE:
            rows[row, 0] = 10 * math.log10(total)
        else:
            for column in range(rows.shape[1]):
                rows[row, column] = np.nan


def harmonic_envelope(frames: Array, f0: Array, rate: int) -> Array:
    """For each untapered frame, its level and then its envelope at `FREQUENCIES`, all in dB."""
    size = 1 << math.ceil(math.log2(1.5 * frames.shape[1]))
    spacings = np.where((f0 >= LOWEST_F0) & (f0 <= HIGHEST_F0), f0.astype(np.float64), UNVOICED_SPACING_HZ)
    rows = np.empty((len(frames), 1 + len(FREQUENCIES)), np.float32)
    for first in range(0, len(frames), BATCH):
        batch = slice(first, first + BATCH)
        # Taking off a sample first makes a constant frame exactly zero, which its mean alone would not.
        centred = frames[batch] - frames[batch, :1]
        centred -= centred.mean(axis=1, keepdims=True)
        spectrum = np.fft.rfft(centred * _taper(frames.shape[1], size), size, norm="forward")
        spectrum = spectrum[:, : TOP_HZ * size // rate + 1]
        _trace(spectrum.real**2 + spectrum.imag**2, rate / size, spacings[batch], rows[batch])
    return rows


@node("envelope")
class Envelope(Node):
    """Join the peaks of a frame's harmonics by straight lines, in dB.

    Inputs: frames of about 40 ms, and a track with `f0`. The troughs between harmonics, where noise lies and
    which widen with pitch, are never looked at. An unvoiced frame is read as if F0 were 150 Hz. Columns:
    `envelope0` to `envelope3700`, named by their frequency, 50 Hz apart, and `envelope_level`, the power
    from 250 to 3700 Hz. A recording at 8 kHz holds all of that band. Digital silence gives an empty row.
    """

    def configure(self, frames: FramesSpec, pitch: TrackSpec) -> TrackSpec:
        if frames.rate < 2 * TOP_HZ:
            raise SonantError(f"it needs sound sampled at {2 * TOP_HZ} Hz or more, not {frames.rate} Hz.")
        self._rate, self._f0 = frames.rate, pitch.index("f0")
        return frames.track("envelope_level", *COLUMNS)

    def process(self, frames: Array, pitch: Array) -> Array:
        return harmonic_envelope(frames, pitch[:, self._f0], self._rate)
