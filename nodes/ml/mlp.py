"""The multilayer perceptron that the trackers and recognisers share, kept as plain arrays."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self

import msgspec
import numpy as np

from sonant.nodes.ml.stored import damaged, stored_floats, stored_integers
from sonant.nodes.ml.vectors import log_softmax
from sonant.protocol import Array, Parameters

_DEEPEST = 16
_LARGE = 20_000
"""Weights in a network whose blocks are kept small, as a live row pays for a whole block."""

Layers = Annotated[tuple[Annotated[int, msgspec.Meta(ge=1, le=4096)], ...], msgspec.Meta(max_length=8)]
"""The type of a parameter that gives the sizes of the hidden layers."""


@dataclass(frozen=True)
class Mlp:
    """Rectified linear layers, then a linear one. A classifier's outputs are its classes' logits."""

    weights: tuple[Array, ...]
    biases: tuple[Array, ...]

    @classmethod
    def fit(
        cls,
        batches: Iterable[tuple[Array, Array]],
        classes: int,
        *,
        hidden: Sequence[int] = (256,),
        batch_size: int = 256,
        rate: float = 1e-3,
        decay: float = 1e-4,
        seed: int = 0,
    ) -> Self:
        """Train with Adam in float32, once through each batch: standardised inputs and their classes.

        `epochs` makes batches from arrays. The result is a running mean of the weights, mostly those of the
        last third of the batches, which does the work of a falling learning rate. `decay` is the L2 penalty.
        """
        from sklearn.neural_network import MLPClassifier

        library = MLPClassifier(
            tuple(hidden), alpha=decay, learning_rate_init=rate, random_state=np.random.RandomState(seed)
        )
        mean: list[Array] = []
        for done, (inputs, targets) in enumerate(batches):
            library.batch_size = min(batch_size, len(inputs))
            library.partial_fit(np.asarray(inputs, np.float32), targets, classes=np.arange(max(2, classes)))
            latest = [*library.coefs_, *library.intercepts_]
            for values in latest:
                # Weights of dead units decay into denormal numbers, which are many times slower.
                values[np.abs(values) < 1e-12] = 0
            share = 5 / (done + 5)
            mean = [old + share * (new - old) for old, new in zip(mean or latest, latest, strict=True)]
        weights, biases = mean[: len(hidden) + 1], mean[len(hidden) + 1 :]
        if classes <= 2:
            # The library gives two classes one logistic output: a softmax whose first score is zero.
            weights[-1] = np.pad(weights[-1], ((0, 0), (1, 0)))[:, :classes].copy()
            biases[-1] = np.pad(biases[-1], (1, 0))[:classes]
        return cls(tuple(weights), tuple(biases))

    @classmethod
    @functools.cache
    def bundled(cls, path: Path) -> Self:
        """A network that `scripts/training/` made: a matrix a layer, whose last row is the bias."""
        with np.load(path) as archive:
            layers = [archive[key].astype(np.float32) for key in sorted(archive)]
        return cls(tuple(layer[:-1] for layer in layers), tuple(layer[-1] for layer in layers))

    def __call__(self, rows: Array, first: int = 0) -> Array:
        """The outputs, (rows, outputs), for rows of a stream from number `first` on.

        A matrix product rounds according to its shape, so each row always takes the same place in a block of
        the same size, however the stream was cut.
        """
        if not len(rows):
            return np.empty((0, len(self.biases[-1])), np.float32)
        size = len(self._tiles[0][0])
        kept = slice(first % size, first % size + len(rows))
        padded = np.zeros((-(-kept.stop // size) * size, rows.shape[1]), np.float32)
        padded[kept] = rows
        values = padded.reshape(-1, size, rows.shape[1])
        for weights, (biases, zeros) in zip(self.weights, self._tiles, strict=True):
            values = values @ weights
            values += biases
            if weights is not self.weights[-1]:
                np.maximum(values, zeros, out=values)
        return values.reshape(-1, values.shape[2])[kept]

    def log_probabilities(self, inputs: Array) -> Array:
        """Of each class, for one input or many."""
        return log_softmax(self(np.atleast_2d(inputs))).reshape(*inputs.shape[:-1], -1)

    @functools.cached_property
    def _tiles(self) -> list[tuple[Array, Array]]:
        """Each layer's biases, and zeros, in the shape of a block. Broadcasting is three times slower."""
        size = 32 if sum(weights.size for weights in self.weights) > _LARGE else 128
        tiled = [np.tile(bias.astype(np.float32), (size, 1)) for bias in self.biases]
        return [(biases, np.zeros_like(biases)) for biases in tiled]

    def store(self, name: str = "network") -> Parameters:
        parameters: Parameters = {f"{name}.layers": len(self.weights)}
        for layer, (weights, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            parameters |= {f"{name}.weights{layer}": weights, f"{name}.bias{layer}": bias}
        return parameters

    @classmethod
    def restore(cls, parameters: Parameters, width: int, classes: int, name: str = "network") -> Self:
        weights, biases = [], []
        for layer in range(int(stored_integers(parameters, f"{name}.layers", least=1, below=_DEEPEST + 1))):
            weights.append(
                stored_floats(parameters, f"{name}.weights{layer}", width, None, within=(-1e4, 1e4))
            )
            width = weights[-1].shape[1]
            biases.append(stored_floats(parameters, f"{name}.bias{layer}", width))
        if width != classes:
            raise damaged(name, f"has {width} outputs, not {classes}")
        return cls(tuple(weights), tuple(biases))


def epochs(
    inputs: Array | Callable[[Array], Array],
    targets: Array,
    count: int,
    *,
    noise: float = 0.0,
    batch: int = 16_384,
    seed: int = 0,
) -> Iterator[tuple[Array, Array]]:
    """Batches that go through the examples `count` times, each time in a new order.

    `inputs` may be a function that builds the examples with the given indices, so that they need not all be
    in memory. Each value gets fresh noise, of standard deviation `noise`.
    """
    random = np.random.default_rng(seed)
    for _ in range(count):
        for chosen in np.array_split(random.permutation(len(targets)), -(-len(targets) // batch)):
            values = inputs(chosen) if callable(inputs) else inputs[chosen]
            if noise:
                values = values + (random.random(values.shape, np.float32) - 0.5) * (noise * 12**0.5)
            yield values, targets[chosen]


class MlpStream:
    """Applies a network to a stream of rows, keeping count of them."""

    def __init__(self, network: Mlp) -> None:
        self._network, self._seen = network, 0

    def __call__(self, rows: Array) -> Array:
        first, self._seen = self._seen, self._seen + len(rows)
        return self._network(rows, first)
