"""The pitch of a voice that has lost its low harmonics."""

import numpy as np

from sonant.nodes.dsp.filterbank import batches
from sonant.nodes.signal.highpass import fft_size
from sonant.protocol import Array, FramesSpec, Node, TrackSpec, node

LOWEST_HZ, HIGHEST_HZ = 64, 800
PULSE_COLUMNS = ("pulse0", "pulse1", "pulse2")

_LONGEST_WINDOW_MS = 64
_BAND_HZ = 3700
_SMOOTHING_HZ = 350
_KEPT_CONTRAST = 0.3
_BEATS_HZ = (60, 1100)
_PULSE_HZ = 250
_ENVELOPE_SAMPLES = 512
_LAGS = 1024
_TINY = np.float32(1e-20)


def running_mean(rows: Array, reach: int) -> Array:
    """The mean of each value and up to `reach` neighbours on each side, along a row."""
    sums = np.zeros((len(rows), rows.shape[1] + 1))
    np.cumsum(rows, axis=1, dtype=np.float64, out=sums[:, 1:])
    places = np.arange(rows.shape[1])
    first, stop = np.maximum(places - reach, 0), np.minimum(places + reach + 1, len(places))
    return np.asarray((sums[:, stop] - sums[:, first]) / (stop - first), np.float32, order="C")


def power_of(spectra: Array) -> Array:
    return np.asarray(np.square(spectra.real) + np.square(spectra.imag))


def highest_peak(curves: Array, first: int, stop: int) -> tuple[Array, Array]:
    """The place, between samples, and the height of each row's highest local maximum in a range."""
    left, middle, right = (curves[:, first + step : stop + step] for step in (-1, 0, 1))
    peaks = np.where((middle > left) & (middle >= right), middle, 0)
    best = np.arange(len(curves)), peaks.argmax(axis=1)
    bend = np.minimum(left[best] - 2 * middle[best] + right[best], -_TINY)
    return first + best[1] + np.clip((left[best] - right[best]) / (2 * bend), -0.5, 0.5), peaks[best]


@node("envelope-pitch")
class EnvelopePitch(Node):
    """Estimate F0, from 64 to 800 Hz, in sound that a `highpass` node has left with only high harmonics.

    It flattens the lowest 3.7 kHz of the band and adds two kinds of evidence for each period: the even
    spacing of harmonics, and the autocorrelation of the band's envelope, which also hears breath noise
    pulsing with the glottis. Frames of 40 ms suit it, and each is judged alone.

    Columns: `f0`, the best guess in Hz, empty only in digital silence; `periodicity`, about 0.2 for noise
    and over 0.4 for a clear voice; `pulse0` to `pulse2`, the log depth of the envelope's modulation in three
    bands of 250 Hz, which tell how sharp the pulses are.
    """

    def configure(self, frames: FramesSpec) -> TrackSpec:
        self._size = fft_size(frames.samples(_LONGEST_WINDOW_MS))
        self._trim = max(0, frames.window - self._size + 1) // 2
        self._taper = np.hanning(frames.window - 2 * self._trim).astype(np.float32)
        self._bin_hz = frames.rate / self._size
        lowest, highest = frames.band
        self._band = slice(self._bin(lowest), self._bin(min(lowest + _BAND_HZ, highest, frames.rate / 2)))
        return frames.track("f0", "periodicity", *PULSE_COLUMNS)

    def process(self, frames: Array) -> Array:
        track = np.empty((len(frames), 2 + len(PULSE_COLUMNS)), np.float32)
        width = len(self._taper)
        for rows, batch in batches(frames[:, self._trim : self._trim + width], self._size):
            batch[:, :width] *= self._taper
            track[rows] = self._measure(np.fft.rfft(batch, norm="forward")[:, self._band])
        return track

    def _bin(self, hz: float) -> int:
        return round(hz / self._bin_hz)

    def _measure(self, spectra: Array) -> Array:
        sizes = np.sqrt(power_of(spectra))
        outline = running_mean(sizes, self._bin(_SMOOTHING_HZ)) + _TINY
        # Flattening fully would give the noise between formants as much say as the formants.
        weights = (outline / outline.max(axis=1, keepdims=True)) ** _KEPT_CONTRAST
        ripple = np.fft.rfft((sizes / outline - 1) * weights, _LAGS, norm="forward")
        spacing = np.sqrt(power_of(ripple)) * _LAGS / weights.sum(axis=1, keepdims=True)

        envelope = np.sqrt(power_of(np.fft.ifft(spectra * (weights / outline), _ENVELOPE_SAMPLES)))
        beats = power_of(np.fft.rfft(envelope, norm="forward"))
        slowest, fastest = map(self._bin, _BEATS_HZ)
        depths = beats[:, slowest:] / (beats[:, :1] + _TINY)
        beats[:, :slowest] = beats[:, fastest:] = 0
        correlation = np.fft.irfft(beats, _LAGS)[:, : spacing.shape[1]]
        correlation /= correlation[:, :1] + _TINY

        lags_a_second = _LAGS * self._bin_hz
        lag, periodicity = highest_peak(
            spacing + correlation / 2, round(lags_a_second / HIGHEST_HZ), round(lags_a_second / LOWEST_HZ)
        )
        step = self._bin(_PULSE_HZ)
        pulses = [depths[:, n * step : (n + 1) * step].mean(axis=1) for n in range(len(PULSE_COLUMNS))]
        heard = sizes.any(axis=1)
        f0 = np.where(heard, lags_a_second / lag, np.nan)
        return np.column_stack([f0, periodicity * heard, *np.log(np.add(pulses, np.float32(1e-6)))])
