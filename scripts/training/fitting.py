"""Fits a small network by Adam. scikit-learn's cannot take missing targets or a loss of our own."""

import itertools
from collections.abc import Callable

import numpy as np

from sonant.nodes.ml.mlp import Layers
from sonant.nodes.ml.vectors import sigmoid
from sonant.nodes.voice import WEIGHTS
from sonant.protocol import Array

Slope = Callable[[Array, Array], Array]
"""Given a batch's outputs and its row numbers, the slope of the loss at each output."""

_BATCH = 512


def logistic(targets: Array) -> Slope:
    """Cross-entropy for independent yes-or-no outputs. A NaN target teaches nothing."""
    return lambda outputs, rows: np.nan_to_num(sigmoid(outputs) - targets[rows])


def fit(
    inputs: Array,
    widths: tuple[int, ...],
    slope: Slope,
    epochs: int,
    decay: float = 0.02,
    noise: Callable[[np.random.Generator, int], Array] | None = None,
) -> Layers:
    """A network with these layer widths, the last being its output, rounded as it will be stored.

    `noise` gives fresh rows to add to each batch.
    """
    random = np.random.default_rng(0)
    sample = inputs[:: 1 + len(inputs) // 50_000].astype(np.float32)
    centre, scale = sample.mean(axis=0), sample.std(axis=0) + 0.05
    layers = [
        np.vstack([random.normal(0, fan**-0.5, (fan, width)), np.zeros(width)]).astype(np.float32)
        for fan, width in itertools.pairwise((inputs.shape[1], *widths))
    ]
    means, squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    per_epoch = len(inputs) // _BATCH
    for step in range(epochs * per_epoch):
        if step % per_epoch == 0:
            batches = random.permutation(len(inputs))[: per_epoch * _BATCH].reshape(-1, _BATCH)
        rows = batches[step % per_epoch]
        batch = inputs[rows] + noise(random, _BATCH) if noise else inputs[rows]
        values = [(batch - centre) / scale]
        for layer in layers[:-1]:
            values.append(np.maximum(values[-1] @ layer[:-1] + layer[-1], 0))
        error = slope(values[-1] @ layers[-1][:-1] + layers[-1][-1], rows).astype(np.float32)
        pace = 3e-3 * min(1, (step + 1) / 300) * (1 - step / (epochs * per_epoch))
        for depth in reversed(range(len(layers))):
            layer, mean, square = layers[depth], means[depth], squares[depth]
            gradient = np.vstack([values[depth].T @ error, error.sum(axis=0)])
            if depth:
                error = error @ layer[:-1].T * (values[depth] > 0)
            # The tiny constants keep idle weights clear of slow denormal numbers.
            mean += 0.1 * (gradient - mean + 1e-15)
            square += max(0.005, 1 / (step + 1)) * (gradient * gradient - square + 1e-12)
            layer -= pace * (mean / np.sqrt(square) + decay * layer)
    layers[0][:-1] /= scale[:, None]
    layers[0][-1] -= centre @ layers[0][:-1]
    return [layer.astype(np.float16).astype(np.float32) for layer in layers]


def store(name: str, layers: Layers) -> None:
    np.savez(WEIGHTS / f"{name}.npz", *(layer.astype(np.float16) for layer in layers))
