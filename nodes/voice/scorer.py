"""The small learnt networks with which the voice trackers weigh their measurements."""

import functools
from pathlib import Path

import numpy as np

from sonant.protocol import Array

WEIGHTS = Path(__file__).parent / "weights"
_LARGE = 20_000
"""Weights in a network whose batches are kept small, as a live row pays for a whole batch."""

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
        self._batch = 32 if sum(layer.size for layer in layers) > _LARGE else 128
        self._layers = [(layer[:-1], np.repeat(layer[-1:], self._batch, axis=0)) for layer in layers]
        # NumPy is three times slower against a scalar.
        self._zeros = [np.zeros_like(biases) for _, biases in self._layers[:-1]]
        self._seat = 0

    def __call__(self, rows: Array) -> Array:
        if not len(rows):
            return np.empty((0, self._layers[-1][0].shape[1]), np.float32)
        first, end = self._seat, self._seat + len(rows)
        self._seat = end % self._batch
        seated = np.zeros((-(-end // self._batch) * self._batch, rows.shape[1]), np.float32)
        seated[first:end] = rows
        values = seated.reshape(-1, self._batch, rows.shape[1])
        for (weights, biases), zeros in zip(self._layers, [*self._zeros, None], strict=True):
            values = values @ weights
            values += biases
            if zeros is not None:
                np.maximum(values, zeros, out=values)
        return values.reshape(-1, values.shape[2])[first:end]


def probability(logits: Array) -> Array:
    """The logistic function."""
    odds = np.exp(np.clip(logits, -30, 30))
    return np.asarray(odds / (1 + odds))
