"""Spectra for drawing: a wide-band spectrogram, and one frame's harmonics and clusters."""

import msgspec
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sonant.nodes.voice.psc import find_clusters
from sonant.protocol import Array

BANDS = 128
RANGE_DB = 50

_COLUMN_MS = 10
_WINDOW_MS = 6
_WINDOWS_A_COLUMN = 4
_QUIETEST_PEAK_DB = -65.0
_FALL_DB_A_COLUMN = 0.02
_FRAME_MS = 40
_KEPT_S = 1.0


class Columns(msgspec.Struct):
    start: float
    step: float
    shades: bytes
    """`BANDS` bytes a column, from low to high, with 255 at the recent peak."""


class Harmonics(msgspec.Struct):
    f0: float
    partials_db: list[float]
    envelope_db: list[float]
    clusters: list[list[int]]
    """PSC1 and, unless there is only one, PSC2: the index of the first partial and of the last."""


class Spectra:
    """Keeps the last second of sound."""

    def __init__(self, rate: int, top_hz: float) -> None:
        self._rate = rate
        self._hop = max(1, round(rate * _COLUMN_MS / _WINDOWS_A_COLUMN / 1000))
        self._taper = np.hanning(round(rate * _WINDOW_MS / 1000)).astype(np.float32)
        self._size = 1 << int(np.ceil(np.log2(max(len(self._taper), BANDS * rate / top_hz))))
        centres = (np.arange(BANDS) + 0.5) * top_hz / BANDS
        self._bins = np.round(centres * self._size / rate).astype(int)
        # Speech falls by about 6 dB an octave, which would hide the upper formants.
        self._tilt = (1 + (centres / 700) ** 2) / self._taper.sum() ** 2
        self._peak_db = _QUIETEST_PEAK_DB
        self._sound = np.empty(0, np.float32)
        self._end = 0.0
        self._undrawn = 0

    def add(self, samples: Array, end: float) -> None:
        self._sound = np.concatenate([self._sound, samples])[-round(_KEPT_S * self._rate) :]
        self._undrawn = min(self._undrawn + len(samples), len(self._sound))
        self._end = end

    def columns(self) -> Columns | None:
        """The spectrogram since the last call."""
        width = self._hop * _WINDOWS_A_COLUMN
        count = (self._undrawn - len(self._taper)) // width
        if count < 1:
            return None
        start = self._end - (self._undrawn - len(self._taper) / 2) / self._rate
        windows = sliding_window_view(self._sound[-self._undrawn :], len(self._taper))
        windows = windows[: count * width : self._hop]
        self._undrawn -= count * width
        windows = (windows - windows.mean(axis=1, keepdims=True)) * self._taper
        power = np.abs(np.fft.rfft(windows, self._size)[:, self._bins]) ** 2
        # Averaging short windows keeps formants wide, without the flicker of single glottal pulses.
        decibels = 10 * np.log10(power.reshape(count, -1, BANDS).mean(axis=1) * self._tilt + 1e-20)
        self._peak_db = max(decibels.max(), self._peak_db - _FALL_DB_A_COLUMN * count, _QUIETEST_PEAK_DB)
        shades = 255 * np.clip(1 + (decibels - self._peak_db) / RANGE_DB, 0, 1)
        return Columns(start, width / self._rate, shades.astype(np.uint8).tobytes())

    def harmonics(self, time: float, f0: float) -> Harmonics | None:
        """The frame centred at `time`, or the nearest one that is kept."""
        size = round(self._rate * _FRAME_MS / 1000)
        stop = len(self._sound) - max(0, round((self._end - time) * self._rate) - size // 2)
        if stop < size or (found := find_clusters(self._sound[stop - size : stop], f0, self._rate)) is None:
            return None
        clusters = found.borders[sorted(set(found.strongest))].tolist()
        return Harmonics(
            f0, found.partials_db.round(1).tolist(), found.envelope_db.round(1).tolist(), clusters
        )


def load_kernels() -> None:
    """Analyse a frame now, so that the first voiced sound does not wait for the compiler."""
    find_clusters(np.ones(640, np.float32), 200, 16000)
