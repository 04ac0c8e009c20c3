"""Pitch."""

import numpy as np

from sonant.protocol import Array, FramesSpec, Node, TrackSpec, node


@node("pitch")
class Pitch(Node):
    """Track F0 from 60 to 1000 Hz.

    Columns: `f0` in Hz, empty where there is no voice; `voicing` and `f0_confidence`, from 0 to 1.
    """

    def configure(self, frames: FramesSpec) -> TrackSpec:
        self._rate, self._taper = frames.rate, np.hanning(frames.window + 2)[1:-1]
        self._lags = np.arange(frames.rate // 1000, min(frames.rate // 60, frames.window // 2))
        self._bias = self._correlate(self._taper[None])
        return frames.track("f0", "voicing", "f0_confidence")

    def _correlate(self, signals: Array) -> Array:
        lags = np.fft.irfft(np.abs(np.fft.rfft(signals, 2 * signals.shape[1])) ** 2)
        return lags[:, : signals.shape[1] // 2 + 2] / (lags[:, :1] + 1e-20)

    def process(self, frames: Array) -> Array:
        signals = frames.astype(np.float64)
        curve = self._correlate((signals - signals.mean(axis=1, keepdims=True)) * self._taper) / self._bias
        left, middle, right = (curve[:, self._lags + step] for step in (-1, 0, 1))
        peaks = np.where((middle > left) & (middle >= right), middle, 0)
        best = np.arange(len(frames)), np.argmax(np.minimum(peaks, 1) - 0.04 * np.log2(self._lags), axis=1)
        shift = 0.5 * (left - right)[best] / np.minimum((left - 2 * middle + right)[best], -1e-9)
        strength = np.clip(peaks[best], 0, 1)
        f0 = np.where(strength > 0.5, self._rate / (self._lags[best[1]] + np.clip(shift, -1, 1)), np.nan)
        return np.stack([f0, strength, strength], axis=1).astype(np.float32)
