"""What `words-light` sees of a finished segment: trajectories of cleaned, normalised cepstra."""

from dataclasses import dataclass

import numpy as np

from sonant.nodes.dsp.filterbank import cosine_basis
from sonant.protocol import Array, TrackSpec

CEPSTRA = 11
"""Few enough to blur the harmonics of a high voice."""

_BACKGROUND_MS = 100
_OVERSUBTRACTION = 1.5
_LEAST_GAIN = 0.03
_TILT_DB = 24
_RANGE_DB = 40
_MEAN_SHARE = 0.4


def relative_power(log_bands: Array) -> Array:
    """Band energies as shares of the greatest. An empty value is silence."""
    finite = np.where(np.isfinite(log_bands), log_bands, np.float32(-1e4))
    return np.asarray(np.exp(np.maximum(finite - finite.max(), -30)), np.float32)


def without_background(power: Array, rows: int) -> Array:
    """Spectral subtraction (Berouti, Schwartz and Makhoul 1979) of the mean of the quietest rows.

    A tightly trimmed take has no background, only weak speech, and is left as it is. It is told by having
    fewer than `rows` rows at about its lowest level.
    """
    levels = power.sum(axis=1)
    order = np.argsort(levels)
    if len(power) < 2 * rows or levels[order[rows - 1]] > 4 * levels[order[min(2, rows - 1)]]:
        return power
    background = power[order[: max(rows // 2, len(power) // 6, 1)]].mean(axis=0)
    held = np.concatenate([power[:1], power, power[-1:]])
    smoothed = (held[:-2] + power + held[2:]) / 3 + 1e-20
    return np.asarray(power * np.maximum(1 - _OVERSUBTRACTION * background / smoothed, _LEAST_GAIN))


class Cepstra:
    """Turns a segment's band energies into cepstra that depend little on level, noise or microphone."""

    def __init__(self, track: TrackSpec) -> None:
        bands = len(track.columns)
        self._background_rows = max(1, track.rows(_BACKGROUND_MS))
        self._tilt = np.logspace(0, _TILT_DB / 10, bands, dtype=np.float32)
        self._floor = 10 ** (-_RANGE_DB / 10) / bands
        self._basis = cosine_basis(CEPSTRA, bands).T.copy()
        # A short word's mean spectrum is partly the microphone's and partly the word's own.
        self._mean_shares = np.array([1, *[_MEAN_SHARE] * (CEPSTRA - 1)], np.float32)

    def __call__(self, power: Array) -> Array:
        levels = power.sum(axis=1)
        cleaned = without_background(power, self._background_rows) * (self._tilt / levels.max())
        cepstra = np.log(cleaned + self._floor) @ self._basis
        weights = np.sqrt(levels)
        return np.asarray(cepstra - weights @ cepstra * (self._mean_shares / weights.sum()))


@dataclass(frozen=True)
class Trajectories:
    """Describes the course of each cepstrum around a row by a few tapered cosines."""

    basis: Array

    @classmethod
    def over(cls, reach: int, terms: int) -> "Trajectories":
        """`reach` rows on each side. Only the first term responds to a constant."""
        width = 2 * max(reach, terms // 2) + 1
        basis = cosine_basis(terms, width) * np.hanning(width + 2)[1:-1]
        basis[1:] -= np.outer(basis[1:].sum(axis=1) / basis[0].sum(), basis[0])
        return cls(basis.astype(np.float32))

    @property
    def width(self) -> int:
        return len(self.basis) * CEPSTRA

    def __call__(self, cepstra: Array, at: Array | None = None) -> Array:
        """A vector for each row, or for the rows `at`."""
        reach = self.basis.shape[1] // 2
        rows = np.arange(len(cepstra)) if at is None else at
        around = cepstra.take(rows[:, None] + np.arange(-reach, reach + 1), axis=0, mode="clip")
        return np.asarray(self.basis @ around).reshape(len(rows), self.width)
