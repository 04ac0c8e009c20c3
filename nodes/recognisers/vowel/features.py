"""A vowel's loud, voiced core, and the numbers that describe it to a classifier."""

import functools
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from sonant.nodes.voice.envelope import COLUMNS, FREQUENCIES, STEP_HZ
from sonant.protocol import Array

INPUTS = (
    "f0",
    "f1",
    "f2",
    "f3",
    "f1_confidence",
    "f2_confidence",
    "f3_confidence",
    "envelope_level",
    *COLUMNS,
)
PARTS = 4
RANGE_DB, EDGE_DB = 15, 6
"""Frames fade out of the nucleus over the last `EDGE_DB` of `RANGE_DB` below its peak."""
UNVOICED_WEIGHT = 0.2
USUAL_F0 = 200.0
SIZE_F0 = (90.0, 280.0)
"""Between these, a higher voice comes from a shorter vocal tract. Beyond them it says no more about size."""
WARP = 0.28
"""Formants rise with about this power of F0, from men to children."""
LIFT_DB = 4
"""An octave: about what levels a vowel's spectrum."""
NEUTRAL = np.log(np.array([500, 1500, 2700], np.float32))
"""F1 to F3 of a vowel in the middle of the chart. They stand in for formants that were not found."""
SAME_FORMANT = 0.15
"""Values further than this from a part's median, in natural logarithms, are slips of the tracker."""

_BANDS = np.geomspace(200 + 350, 3500 + 350, 48, dtype=np.float32) - 350
OCTAVES = np.log2(np.hypot(1, FREQUENCIES / 400))
"""The shape of a spectral tilt of 1 dB an octave, which levels off below 400 Hz."""


class Nuclei(NamedTuple):
    """Vowel nuclei, along the first axis of each field."""

    envelopes: Array
    """Shaped (nuclei, parts, frequencies), in dB."""
    f0: Array
    seconds: Array
    voiced: Array
    """The share of each that is voiced."""
    formants: Array
    """F1 to F3, shaped (nuclei, parts, 3), in natural logarithms of Hz."""
    trust: Array
    """For each formant, from zero if it was not found to one if it is certain."""

    @classmethod
    def joined(cls, each: Sequence["Nuclei"]) -> Self:
        return cls(*map(np.concatenate, zip(*each, strict=True)))

    def chosen(self, indices: Array) -> "Nuclei":
        return Nuclei(*(field[indices] for field in self))


def find_nucleus(rows: Array, hop_s: float) -> Nuclei | None:
    """The nucleus of one segment's `INPUTS`, averaged in parts of equal weight. None if it is silent.

    Its edges are soft, so that noise, or a frame more or less, moves it only a little.
    """
    rows = rows[np.isfinite(rows[:, 7:]).all(axis=1)]
    if not len(rows):
        return None
    f0, hertz, confidences, levels, envelopes = (
        rows[:, 0],
        rows[:, 1:4],
        rows[:, 4:7],
        rows[:, 7],
        rows[:, 8:],
    )
    voiced = np.isfinite(f0) & (f0 > 0)
    peak = np.percentile(levels[voiced] if voiced.any() else levels, 90)
    loud = np.clip((levels - peak + RANGE_DB) / EDGE_DB, 0, 1)
    weights = np.where(voiced, loud, UNVOICED_WEIGHT * loud)
    reached = np.concatenate([[0], np.cumsum(weights, dtype=np.float64)])
    edges = np.linspace(0, reached[-1], PARTS + 1)[:, None]
    shares = np.diff(np.clip(reached, edges[:-1], edges[1:]), axis=1) * PARTS / reached[-1]
    parts = shares.astype(np.float32) @ (envelopes - envelopes.max(axis=1, keepdims=True))
    pitch = np.median(f0[voiced & (loud > 0)]) if voiced.any() else USUAL_F0
    facts = np.array([[pitch], [reached[-1] * hop_s], [loud[voiced].sum() / loud.sum()]], np.float32)
    formants, trust = _formants_by_part(hertz, confidences, shares)
    return Nuclei(parts[None], facts[0], facts[1], facts[2], formants[None], trust[None])


def _formants_by_part(hertz: Array, confidences: Array, shares: Array) -> tuple[Array, Array]:
    """Each part's mean of the values near its median, and how much of the part stands behind that mean."""
    found = (hertz > 0) & (confidences > 0)
    logs = np.log(np.where(found, hertz, 1))
    order = logs.argsort(axis=0)
    logs = np.take_along_axis(logs, order, axis=0)
    weights = shares[:, order] * np.take_along_axis(np.where(found, confidences, 0), order, axis=0)
    reached = weights.cumsum(axis=1)
    medians = np.take_along_axis(logs, (reached >= reached[:, -1:] / 2).argmax(axis=1), axis=0)
    weights *= np.abs(logs - medians[:, None]) < SAME_FORMANT
    return mean_formants(logs, weights)


def mean_formants(formants: Array, weights: Array) -> tuple[Array, Array]:
    """The weighted mean over the last axis but one, and its total weight."""
    total = weights.sum(axis=-2)
    mean = NEUTRAL + (weights * (formants - NEUTRAL)).sum(axis=-2) / np.maximum(total, 1e-9)
    return mean.astype(np.float32), np.minimum(total, 1).astype(np.float32)


def sizes(f0: Array) -> Array:
    """How much higher than usual a voice's formants are, as its pitch suggests."""
    return np.asarray((np.clip(f0, *SIZE_F0) / USUAL_F0) ** WARP)


def read_at(envelopes: Array, places: Array) -> Array:
    """Interpolate along the last axis, with one row of fractional indices for each nucleus."""
    count, parts, width = envelopes.shape
    places = np.clip(places, 0, width - 1.001, dtype=np.float32)[:, None]
    below = places.astype(np.intp)
    flat = below + width * np.arange(count * parts).reshape(count, parts, 1)
    lower = envelopes.take(flat)
    values: Array = lower + (places - np.floor(places)) * (envelopes.take(flat + 1) - lower)
    return values


@functools.cache
def cosines(length: int, count: int) -> Array:
    """The first basis vectors of the discrete cosine transform, as columns."""
    return np.cos(np.pi * np.outer(np.arange(length) + 0.5, np.arange(count)) / length).astype(np.float32)


def with_floor(decibels: Array, floor_db: Array | float) -> Array:
    """The level of the sum of two powers, given the level of each."""
    nepers = 0.23025851
    gap = np.minimum(np.abs(decibels - floor_db), 100)
    summed: Array = np.maximum(decibels, floor_db) + np.log1p(np.exp(-nepers * gap)) / nepers
    return summed


def cepstra(nuclei: Nuclei, count: int, depth_db: float) -> Array:
    """Cepstra of each part on an auditory scale, from the first on, shaped (nuclei, parts, count).

    Frequency is first scaled by the speaker's size, as F0 suggests it. Valleys are filled to `depth_db` below
    the peak, since what lies deeper tells of the room rather than the vowel.
    """
    bands = read_at(nuclei.envelopes + LIFT_DB * OCTAVES, np.outer(sizes(nuclei.f0), _BANDS / STEP_HZ))
    filled = with_floor(bands - bands.max(axis=2, keepdims=True), -depth_db)
    flat: Array = filled.reshape(-1, len(_BANDS)) @ cosines(len(_BANDS), count + 1)[:, 1:]
    return flat.reshape(len(bands), -1, count)
