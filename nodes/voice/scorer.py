"""The small learnt networks with which the voice trackers weigh their measurements."""

import functools
from pathlib import Path

import numpy as np

from sonant.protocol import Array

WEIGHTS = Path(__file__).parent / "weights"
_BATCH = 32

Layers = list[Array]
"""A matrix for each layer, whose last row is the bias. Rectifiers lie between them."""


@functools.cache
def stored_layers(name: str) -> Layers:
    """A network that `scripts/train_voice.py` made."""
    with np.load(WEIGHTS / f"{name}.npz") as stored:
        return [stored[key].astype(np.float32) for key in sorted(stored)]


class Scorer:
    """Applies a network to a stream of rows.

    A matrix product rounds according to its shape, so each row always takes the same seat in a batch of the
    same size, however the stream was cut.
    """

    def __init__(self, layers: Layers) -> None:
        self._layers = layers
        self._seat = 0

    def __call__(self, rows: Array) -> Array:
        if not len(rows):
            return np.empty((0, self._layers[-1].shape[1]), np.float32)
        first, end = self._seat, self._seat + len(rows)
        self._seat = end % _BATCH
        seated = np.zeros((-(-end // _BATCH) * _BATCH, rows.shape[1]), np.float32)
        seated[first:end] = rows
        values = seated.reshape(-1, _BATCH, rows.shape[1])
        for depth, layer in enumerate(self._layers):
            if depth:
                np.maximum(values, 0, out=values)
            values = values @ layer[:-1]
            values += layer[-1]
        return values.reshape(-1, values.shape[2])[first:end]


def probability(logits: Array) -> Array:
    """The logistic function."""
    odds: Array = np.exp(np.clip(logits, -30, 30))
    return odds / (1 + odds)
