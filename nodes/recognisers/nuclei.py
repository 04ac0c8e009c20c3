"""A vowel's loud, voiced core, and the numbers that describe it to a classifier."""

import functools
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from sonant.nodes.voice.envelope import FREQUENCIES, STEP_HZ
from sonant.protocol import Array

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

    @classmethod
    def joined(cls, each: Sequence["Nuclei"]) -> Self:
        return cls(*map(np.concatenate, zip(*each, strict=True)))

    def chosen(self, indices: Array) -> "Nuclei":
        return Nuclei(*(field[indices] for field in self))


def find_nucleus(f0: Array, levels: Array, envelopes: Array, hop_s: float) -> Nuclei | None:
    """One segment's nucleus, averaged in parts of equal weight. None if the segment is silent.

    Its edges are soft, so that noise, or a frame more or less, moves it only a little.
    """
    sounding = np.isfinite(levels) & np.isfinite(envelopes).all(axis=1)
    if not sounding.any():
        return None
    f0, levels, envelopes = f0[sounding], levels[sounding], envelopes[sounding]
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
    return Nuclei(parts[None], *facts)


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
    size = (np.clip(nuclei.f0, *SIZE_F0) / USUAL_F0) ** WARP
    bands = read_at(nuclei.envelopes + LIFT_DB * OCTAVES, np.outer(size, _BANDS / STEP_HZ))
    filled = with_floor(bands - bands.max(axis=2, keepdims=True), -depth_db)
    flat: Array = filled.reshape(-1, len(_BANDS)) @ cosines(len(_BANDS), count + 1)[:, 1:]
    return flat.reshape(len(bands), -1, count)
