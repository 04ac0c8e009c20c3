"""From a rough guide to a measurement: a learnt blend of the nearest pole of each fit."""

import math

import numpy as np

from sonant.nodes.dsp.kernel import kernel
from sonant.nodes.voice.formants.guides import ENVELOPE, FORMANTS
from sonant.nodes.voice.formants.poles import FITS, POLES
from sonant.protocol import Array

SCALE = 10
"""Offsets from the guide are log ratios times this."""
_FURTHEST = 0.3

_GUIDE = 3 * FITS
_PITCH = _GUIDE + FORMANTS + 5
_BANDS = _PITCH + 5
_BAND_COUNT = 9
CLUES = _BANDS + _BAND_COUNT
VERDICTS = FITS + 3
"""The network's outputs: a weight for each fit and for the guide, a correction, and the confidence."""


@kernel
def _gather(guides: Array, poles: Array, envelopes: Array, clues: Array) -> None:
    for row in range(len(guides)):
        for k in range(FORMANTS):
            out, guide = clues[row, k], guides[row, k, 0]
            hertz = math.exp(guide)
            for fit in range(FITS):
                ratio, width = 9.0, 1000.0
                for p in range(POLES):
                    other = poles[row, 0, fit, p] / hertz
                    # Between two poles about as near, the sharper is the formant.
                    if abs(other - 1) + 1e-4 * poles[row, 1, fit, p] < abs(ratio - 1) + 1e-4 * width:
                        ratio, width = other, poles[row, 1, fit, p]
                out[fit] = SCALE * min(max(math.log(ratio), -_FURTHEST), _FURTHEST)
                out[FITS + fit] = math.sqrt(abs(out[fit]))
                out[2 * FITS + fit] = width / (width + 200) * 4 - 2
            out[_GUIDE + k] = 1
            at = _GUIDE + FORMANTS
            out[at], out[at + 1], out[at + 2] = guide - 7.3, guides[row, k, 1], guides[row, k, 2]
            out[at + 3] = min(3 * (guide - guides[row, k - 1, 0]), 2.0) if k else 2.0
            out[at + 4] = min(3 * (guides[row, k + 1, 0] - guide), 2.0) if k + 1 < FORMANTS else 2.0
            out[_PITCH], out[_PITCH + 1] = envelopes[row, ENVELOPE - 2], envelopes[row, ENVELOPE - 1]
            if not out[_PITCH]:
                harmonic = hertz / (200 * math.exp(out[_PITCH + 1]))
                out[_PITCH + 2] = 2 / harmonic
                out[_PITCH + 3] = 2 / harmonic * math.sin(2 * math.pi * harmonic)
                out[_PITCH + 4] = 2 / harmonic * math.cos(2 * math.pi * harmonic)
            for point in range(8 * _BAND_COUNT):
                out[_BANDS + point // 8] += envelopes[row, point] / 8


def gather_clues(guides: Array, poles: Array, envelopes: Array) -> Array:
    """What is known about each formant of each frame, a row each. It starts with each fit's offset."""
    clues = np.zeros((len(guides), FORMANTS, CLUES), np.float32)
    _gather(guides, poles, envelopes, clues)
    return clues.reshape(-1, CLUES)


def blend(verdicts: Array, clues: Array) -> tuple[Array, Array]:
    """Each formant's offset from its guide, and the weights that the fits and the guide had in it."""
    weights = np.exp(np.clip(verdicts[:, : FITS + 1], -20, 20))
    weights /= weights.sum(axis=1, keepdims=True)
    return (weights[:, :FITS] * clues[:, :FITS]).sum(axis=1) + 0.1 * verdicts[:, -2], weights
