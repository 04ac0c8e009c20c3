"""Sums up a syllable's high band in one vector that does not depend on its level.

Above the third formant, a steady spectrum says more about the speaker than the vowel. The vowel shows in how
the band moves, and in how the voiced nucleus differs from the sounds around it.
"""

from typing import NamedTuple

import numpy as np

from sonant.nodes.dsp.filterbank import cosine_basis
from sonant.nodes.ml.vectors import fixed_length, log_softmax
from sonant.protocol import Array

BANDS = 40
"""Any other number of bands is interpolated to this."""

_CEPSTRA = cosine_basis(13, BANDS)
_RANGE = np.log(10**7)
"""Bands more than 70 dB under the segment's strongest hold only the recorder's noise."""
_CLEAR_PERIODICITY = 0.5
_SAME_PITCH = 0.35
_WEIGHTS = {"pitch": 3.0, "duration": 2.0, "levels": 1.5, "drift": 1.5, "floor": 1.5}


class Nucleus(NamedTuple):
    """The voiced middle of a syllable."""

    first: int
    stop: int
    shares: Array
    """How much each row of the segment belongs to it. They add up to one."""


def blurred(values: Array, spread: float, axis: int = 0) -> Array:
    """Smoothed by a Gaussian, with the ends held."""
    reach = round(3 * spread)
    bell = np.exp(-0.5 * (np.arange(-reach, reach + 1) / spread) ** 2)
    along = np.moveaxis(values, axis, -1)
    places = (np.arange(along.shape[-1])[:, None] + np.arange(-reach, reach + 1)).clip(0, along.shape[-1] - 1)
    return np.asarray(np.moveaxis(along[..., places] @ (bell / bell.sum()), -1, axis))


def find_nucleus(periodicity: Array) -> Nucleus:
    """The rows that are most periodic, however faint the voice is."""
    noise = min(periodicity.max(), _CLEAR_PERIODICITY) / 2
    excess = np.maximum(blurred(periodicity, 0.8) - noise, 1e-4)
    shares = np.minimum(excess, excess.max() / 2) ** 2
    shares /= shares.sum()
    first, last = np.searchsorted(np.cumsum(shares), [0.02, 0.98])
    return Nucleus(int(first), int(last) + 1, shares)


def describe(bands: Array, f0: Array, periodicity: Array, pulses: Array) -> dict[str, Array]:
    """Named groups of measures, from rows of log band energies and of the `envelope-pitch` columns."""
    places = np.linspace(0, bands.shape[1] - 1, BANDS)
    bands = bands @ np.maximum(0, 1 - np.abs(np.arange(bands.shape[1])[:, None] - places))
    bands = np.maximum(bands, bands.max() - _RANGE)
    nucleus = find_nucleus(periodicity)
    voiced = slice(nucleus.first, nucleus.stop)
    spectrum = nucleus.shares @ bands
    return {
        "duration": np.log([nucleus.stop - nucleus.first]),
        "periodicity": fixed_length(periodicity[voiced, None], 3),
        "pulses": fixed_length(pulses[voiced], 3),
        **_pitch(np.log(np.maximum(f0, 1)), nucleus),
        **_shape(spectrum - spectrum.mean()),
        **_movement(bands, nucleus),
        **_surroundings(bands, spectrum, nucleus),
    }


def as_vector(groups: dict[str, Array]) -> Array:
    return np.concatenate(list(groups.values())).astype(np.float32)


def emphasis(groups: dict[str, Array]) -> Array:
    """A weight for each place in the vector, so that a small group is not drowned by the large ones."""
    return np.concatenate([np.full(len(group), _WEIGHTS.get(name, 1.0)) for name, group in groups.items()])


def _pitch(pitch: Array, nucleus: Nucleus) -> dict[str, Array]:
    order = np.argsort(pitch, kind="stable")
    median = pitch[order[np.searchsorted(np.cumsum(nucleus.shares[order]), 0.5)]]
    contour = pitch[nucleus.first : nucleus.stop, None] - median
    contour[np.abs(contour) > _SAME_PITCH] = np.nan
    return {"pitch": np.array([median]), "intonation": np.nan_to_num(fixed_length(contour, 3))}


def _shape(spectrum: Array) -> dict[str, Array]:
    ripples = np.abs(np.fft.rfft(spectrum * np.hanning(BANDS)))[: BANDS // 2]
    return {
        "cepstrum": _CEPSTRA[1:] @ spectrum,
        "skirt": spectrum[:12],  # The foot of the band lies on the slopes of the formants below it.
        "ripples": np.log(ripples.reshape(5, -1).mean(axis=1) + 1e-3),
    }


def _movement(bands: Array, nucleus: Nucleus) -> dict[str, Array]:
    """How fast the formants slide, wherever they lie, as optical flow; and how sharp they are."""
    smooth = blurred(blurred(bands, 1.5), 1, axis=1)
    in_time = np.gradient(smooth, axis=0) if len(smooth) > 1 else np.zeros_like(smooth)
    change, slope = (each - blurred(each, 3, axis=1) for each in (in_time, np.gradient(smooth, axis=1)))

    def pooled(values: Array, ranges: int, parts: int) -> Array:
        rows = values[nucleus.first : nucleus.stop]
        return fixed_length(rows.reshape(len(rows), ranges, -1).mean(axis=2), parts)

    return {
        "drift": -pooled(change * slope, 2, 4) / (pooled(slope**2, 2, 4) + 3e-3),
        "sharpness": np.log(pooled(np.abs(slope), 4, 2) + 1e-3),
    }


def _surroundings(bands: Array, spectrum: Array, nucleus: Nucleus) -> dict[str, Array]:
    """The course of the spectrum against its mean in the nucleus: within it, before it and after it."""
    course = (bands - spectrum) @ _CEPSTRA[:6].T
    voiced = slice(nucleus.first, nucleus.stop)
    before, after = slice(max(1, nucleus.first - 1)), slice(min(nucleus.stop + 2, len(bands) - 1), None)
    onset, release = (np.exp(log_softmax(course[rows, 0] / 5)) @ course[rows] for rows in (before, after))
    early, _, late = fixed_length(bands[voiced], 3).reshape(3, BANDS)
    stages = np.array([bands[before].mean(axis=0), early, late, np.logaddexp.reduce(bands[after])])
    peaks = blurred(stages, 1, axis=1) - blurred(stages, 5, axis=1)
    peaks /= np.linalg.norm(peaks, axis=1, keepdims=True) + 1e-3
    return {
        "whole": fixed_length(course[:, :4], 8),
        "nucleus": fixed_length(course[voiced], 4),
        "onset": course[before].mean(axis=0),
        "release": release,
        "levels": np.array([course[before, 0].mean(), onset[0], release[0], course[after, 0].min()]),
        "floor": (np.sort(bands, axis=0)[:3].mean(axis=0) - spectrum).reshape(5, -1).mean(axis=1),
        "shifts": np.concatenate([np.correlate(np.pad(peaks[n], 3), peaks[n + 1]) for n in range(3)]),
    }
