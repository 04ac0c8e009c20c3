"""A multilayer perceptron, fitted by scikit-learn and kept as plain arrays."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import msgspec
import numpy as np

from sonant.nodes.kernel import kernel
from sonant.nodes.recognisers.base import Learnt
from sonant.nodes.recognisers.stored import damaged, stored_floats, stored_integers
from sonant.nodes.recognisers.vectors import log_softmax
from sonant.protocol import Array

_DEEPEST = 16

Layers = Annotated[tuple[Annotated[int, msgspec.Meta(ge=1, le=4096)], ...], msgspec.Meta(max_length=8)]
"""The type of a parameter that gives the sizes of the hidden layers."""


@dataclass(frozen=True)
class Network:
    """Rectified linear layers, then a softmax over classes numbered from zero."""

    weights: tuple[Array, ...]
    biases: tuple[Array, ...]

    @classmethod
    def fit(
        cls,
        lessons: Iterable[tuple[Array, Array]],
        classes: int,
        *,
        hidden: Sequence[int] = (256,),
        batch: int = 256,
        rate: float = 1e-3,
        decay: float = 1e-4,
        seed: int = 0,
    ) -> Self:
        """Train with Adam in float32, once through each lesson: standardised inputs and their classes.

        `passes` makes lessons from arrays. The result is a running mean of the weights, mostly those of the
        last third of the lessons, which does the work of a falling learning rate. `decay` is the L2 penalty.
        """
        from sklearn.neural_network import MLPClassifier

        library = MLPClassifier(
            tuple(hidden), alpha=decay, learning_rate_init=rate, random_state=np.random.RandomState(seed)
        )
        mean: list[Array] = []
        for done, (inputs, targets) in enumerate(lessons):
            library.batch_size = min(batch, len(inputs))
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

    def log_probabilities(self, inputs: Array) -> Array:
        """For one input or many. The last bits depend on how many: a stream needs `streamed`."""
        for weights, bias in zip(self.weights[:-1], self.biases, strict=False):
            inputs = np.maximum(inputs @ weights + bias, 0)
        return log_softmax(inputs @ self.weights[-1] + self.biases[-1])

    def streamed(self, rows: Array) -> Array:
        """Log probabilities that are the same to the bit however the rows are cut into blocks."""
        rows = np.array(rows, np.float32, order="C")
        if rows.shape[1] != len(self.weights[0]):
            raise ValueError(f"expected rows of {len(self.weights[0])} values, not {rows.shape[1]}")
        for weights, bias in zip(self.weights[:-1], self.biases, strict=False):
            rows = np.maximum(_affine(rows, weights, bias), 0)
        return log_softmax(_affine(rows, self.weights[-1], self.biases[-1]))

    def store(self, name: str = "network") -> Learnt:
        learnt: Learnt = {f"{name}.layers": len(self.weights)}
        for layer, (weights, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            learnt |= {f"{name}.weights{layer}": weights, f"{name}.bias{layer}": bias}
        return learnt

    @classmethod
    def restore(cls, learnt: Learnt, width: int, classes: int, name: str = "network") -> Self:
        weights, biases = [], []
        for layer in range(int(stored_integers(learnt, f"{name}.layers", least=1, below=_DEEPEST + 1))):
            weights.append(stored_floats(learnt, f"{name}.weights{layer}", width, None, within=(-1e4, 1e4)))
            width = weights[-1].shape[1]
            biases.append(stored_floats(learnt, f"{name}.bias{layer}", width))
        if width != classes:
            raise damaged(name, f"has {width} outputs, not {classes}")
        return cls(tuple(weights), tuple(biases))


def passes(
    inputs: Array | Callable[[Array], Array],
    targets: Array,
    count: int,
    *,
    noise: float = 0.0,
    lesson: int = 16_384,
    seed: int = 0,
) -> Iterator[tuple[Array, Array]]:
    """Lessons that go through the examples `count` times, each time in a new order.

    `inputs` may be a function that builds the examples with the given indices, so that they need not all be
    in memory. Each value gets fresh noise, of standard deviation `noise`.
    """
    random = np.random.default_rng(seed)
    for _ in range(count):
        for chosen in np.array_split(random.permutation(len(targets)), -(-len(targets) // lesson)):
            values = inputs(chosen) if callable(inputs) else inputs[chosen]
            if noise:
                values = values + (random.random(values.shape, np.float32) - 0.5) * (noise * 12**0.5)
            yield values, targets[chosen]


@kernel
def _affine(rows: Array, weights: Array, bias: Array) -> Array:
    out = np.empty((len(rows), len(bias)), np.float32)
    for row in range(len(rows)):
        for unit in range(len(bias)):
            out[row, unit] = bias[unit]
    # Eight rows share each fetch of a row of weights. Every sum is still taken in the order of the inputs.
    for first in range(0, len(rows), 8):
        for source in range(len(weights)):
            for row in range(first, min(first + 8, len(rows))):
                value = rows[row, source]
                if value != 0:
                    for unit in range(len(bias)):
                        out[row, unit] += value * weights[source, unit]
    return out
