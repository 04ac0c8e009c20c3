"""From a rough guide to a measurement.

A guide says which resonance is meant. Each all-pole fit offers its pole nearest to the guide, and a network
blends those offers. So a value stays a resonance in the sound, however typical or odd the vowel is.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sonant.nodes.dsp.kernel import kernel
from sonant.nodes.voice.formants.guides import FORMANTS, PITCH, fine_point
from sonant.nodes.voice.formants.poles import FITS, POLES
from sonant.protocol import Array

SCALE = 10
"""Offsets from the guide are log ratios times this."""
_FURTHEST = 0.3
"""A pole further from the guide than this log ratio is another resonance."""
_STEADIED = (0, 2, 3)
"""Fits that also offer their median over the neighbouring frames, which no single frame's slip can move."""
OFFERS = FITS + len(_STEADIED)
USUAL_WIDTH_HZ = 200

# A formant's row of clues holds each offer's offset, its distance and its bandwidth. Then come:
_WHICH = 3 * OFFERS  # One of four flags, for F1 to F4.
_GUIDE = _WHICH + FORMANTS  # The guide's place, share of belief and spread, and the gaps to its neighbours.
_PITCH = _GUIDE + 5  # F0, and where the guide lies among the harmonics, which pull on a fit.
_BANDS = _PITCH + 5  # The envelope in a few wide bands.
_BAND_COUNT = 9
_SHAPE = _BANDS + _BAND_COUNT  # The envelope around the guide, which shows whether there is a peak.
_SHAPE_POINTS = (-6, -3, -1, 1, 3, 6)
CLUES = _SHAPE + len(_SHAPE_POINTS)
CORRECTION, WIDTH, CONFIDENCE, VERDICTS = range(OFFERS + 1, OFFERS + 5)
"""The network's outputs start with a weight for each offer and for the guide."""
_CORRECTION_GAIN = 0.1


class Blend(NamedTuple):
    offsets: Array
    """From the guide, in log ratio times `SCALE`."""
    log_widths: Array
    """Of the bandwidth in Hz."""


@kernel
def _nearest(poles: Array, row: int, fit: int, per_hertz: float) -> tuple[float, float]:
    """The ratio to the guide of a fit's nearest pole, and its bandwidth."""
    ratio, width, least = 9.0, 1000.0, 8.1
    for p in range(POLES):
        other, spread = poles[row, 0, fit, p] * per_hertz, poles[row, 1, fit, p]
        # Between two poles about as near, the sharper is the formant.
        cost = abs(other - 1) + 1e-4 * spread
        better = cost < least
        ratio, width, least = (
            other if better else ratio,
            spread if better else width,
            cost if better else least,
        )
    return ratio, width


@kernel
def _offer(out: Array, place: int, ratio: float, width: float) -> None:
    out[place] = SCALE * min(max(math.log(ratio), -_FURTHEST), _FURTHEST)
    out[OFFERS + place] = math.sqrt(abs(out[place]))
    out[2 * OFFERS + place] = width / (width + USUAL_WIDTH_HZ) * 4 - 2


@kernel
def _gather(
    guides: Array, poles: Array, around: Array, envelopes: Array, places: Array, clues: Array
) -> None:
    ratios = np.empty(around.shape[1])
    for row in range(len(guides)):
        middle = around.shape[1] // 2
        for k in range(FORMANTS):
            out, guide = clues[row, k], guides[row, k, 0]
            hertz = math.exp(guide)
            per_hertz = 1 / hertz
            for fit in range(FITS):
                ratio, width = _nearest(poles, around[row, middle], fit, per_hertz)
                _offer(out, fit, ratio, width)
            for place, fit in enumerate(_STEADIED):
                widths = 0.0
                for n in range(len(ratios)):
                    ratio, width = _nearest(poles, around[row, n], fit, per_hertz)
                    widths += width / len(ratios)
                    # An insertion sort with no branch to mispredict.
                    for at in range(n):
                        ratios[at], ratio = min(ratios[at], ratio), max(ratios[at], ratio)
                    ratios[n] = ratio
                _offer(out, FITS + place, ratios[middle], widths)
            out[_WHICH + k] = 1
            out[_GUIDE], out[_GUIDE + 1], out[_GUIDE + 2] = guide - 7.3, guides[row, k, 1], guides[row, k, 2]
            out[_GUIDE + 3] = min(3 * (guide - guides[row, k - 1, 0]), 2.0) if k else 2.0
            out[_GUIDE + 4] = min(3 * (guides[row, k + 1, 0] - guide), 2.0) if k + 1 < FORMANTS else 2.0
            out[_PITCH], out[_PITCH + 1] = envelopes[row, PITCH], envelopes[row, PITCH + 1]
            if not out[_PITCH]:
                harmonic = hertz / (200 * math.exp(out[_PITCH + 1]))
                out[_PITCH + 2] = 2 / harmonic
                out[_PITCH + 3] = 2 / harmonic * math.sin(2 * math.pi * harmonic)
                out[_PITCH + 4] = 2 / harmonic * math.cos(2 * math.pi * harmonic)
            for band in range(_BAND_COUNT):
                total = np.float32(0)
                for point in range(8 * band, 8 * band + 8):
                    total += envelopes[row, point]
                out[_BANDS + band] = total / 8
            for n, step in enumerate(_SHAPE_POINTS):
                beside = min(max(places[row, k] + step, 0), 8 * _BAND_COUNT - 1)
                out[_SHAPE + n] = envelopes[row, beside] - envelopes[row, places[row, k]]


def gather_clues(guides: Array, poles: Array, around: Array, envelopes: Array) -> Array:
    """What is known about each formant of each frame, shaped (frames * 4, CLUES).

    `around` gives, for each frame, the rows of `poles` of its neighbours, with its own in the middle.
    """
    clues = np.zeros((len(guides), FORMANTS, CLUES), np.float32)
    _gather(guides, poles, around, envelopes, fine_point(np.exp(guides[..., 0])), clues)
    return clues.reshape(-1, CLUES)


def neighbours(voiced: Array, reach: int) -> Array:
    """For each voiced frame, the frames within `reach` of it, counted among the voiced ones alone.

    At the edge of a run of voice, the edge frame stands in for those beyond it.
    """
    return _neighbours(np.flatnonzero(voiced), reach)


@kernel
def _neighbours(frames: Array, reach: int) -> Array:
    around = np.empty((len(frames), 2 * reach + 1), np.int64)
    for row in range(len(frames)):
        around[row, reach] = row
        for step in range(1, reach + 1):
            for side in (-step, step):
                joined = 0 <= row + side < len(frames) and frames[row + side] - frames[row] == side
                around[row, reach + side] = row + side if joined else around[row, reach + side - side // step]
    return around


def blend(verdicts: Any, clues: Any, exp: Callable[[Any], Any] = np.exp) -> Blend:
    """Each formant's measurement. Training passes tensors, and their own `exp`."""
    weights = exp(verdicts[:, : OFFERS + 1].clip(-20, 20))
    offsets = (weights[:, :OFFERS] * clues[:, :OFFERS]).sum(1) / weights.sum(1)
    return Blend(
        offsets + _CORRECTION_GAIN * verdicts[:, CORRECTION], math.log(USUAL_WIDTH_HZ) + verdicts[:, WIDTH]
    )
