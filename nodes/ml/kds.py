"""Kernel dynamical systems and the Binet-Cauchy trace kernel between them.

Chaudhry, Ravichandran, Hager and Vidal (2009) map each frame into the space of a Gaussian kernel, where
`x[t+1] = A x[t] + B v[t]` and `Φ(y[t]) = C x[t]`. Here the state has one more element, fixed at 1, whose
column of `C` is the frames' mean in that space, so that the mean is compared along with the motion.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sonant.protocol import Array

_LEAST_VARIANCE = 1e-5
"""A principal component with less is rounding error."""


@dataclass(frozen=True, eq=False)
class System:
    """A sequence as a dynamical system. Frames are scaled so that their kernel is `exp(-|a - b|²)`."""

    frames: Array
    weights: Array
    """`C`: each of its columns as a weighted sum of the mapped frames. Shaped (frames, states)."""
    transition: Array
    """`A`."""
    noise: Array
    """`B`, the square root of the state noise's covariance."""
    initial: Array
    """`x[0]`."""

    @cached_property
    def digest(self) -> bytes:
        """The same only for systems that are the same in every number."""
        digest = hashlib.sha256(repr((self.frames.shape, self.weights.shape)).encode())
        for array in (self.frames, self.weights, self.transition, self.noise, self.initial):
            digest.update(array.tobytes())
        return digest.digest()

    @cached_property
    def factors(self) -> tuple[Array, Array]:
        return _distance_factors(self.frames)


def _distance_factors(frames: Array) -> tuple[Array, Array]:
    """One sequence's first factor times another's second is `-|a - b|²` for every pair of their frames."""
    squares, ones = np.square(frames).sum(axis=1), np.ones(len(frames), frames.dtype)
    return np.column_stack([2 * frames, -squares, -ones]), np.vstack([frames.T, ones, squares])


def identify(frames: Array, order: int) -> System:
    """Kernel PCA gives the states, and least squares their transition, which is scaled down if unstable."""
    count = len(frames)
    left, right = _distance_factors(frames.astype(np.float64))
    gram = np.exp(left @ right)
    gram -= gram.mean(axis=0)
    gram -= gram.mean(axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(gram)
    found = min(order, int(np.sum(variances > _LEAST_VARIANCE * count)))
    spreads, axes = np.sqrt(variances[::-1][:found]), axes[:, ::-1][:, :found]
    # An axis has no sign of its own. Starting every state on the positive side makes systems comparable.
    axes = axes * np.where(axes[0] < 0, -1, 1)
    states = axes * spreads

    weights, initial = np.zeros((count, 1 + order), np.float32), np.zeros(1 + order)
    transition, noise = np.zeros((2, 1 + order, 1 + order))
    weights[:, 0], transition[0, 0], initial[0] = 1 / count, 1, 1
    if found:
        moving = slice(1, 1 + found)
        step = np.linalg.lstsq(states[:-1], states[1:], rcond=None)[0].T
        step /= max(1, np.abs(np.linalg.eigvals(step)).max())
        errors = states[1:] - states[:-1] @ step.T
        sizes, directions = np.linalg.eigh(errors.T @ errors / len(errors))
        noise[moving, moving] = directions * np.sqrt(sizes.clip(0)) @ directions.T
        weights[:, moving], transition[moving, moving], initial[moving] = axes / spreads, step, states[0]
    return System(frames.astype(np.float32), weights, transition, noise, initial)


def output_products(one: System, other: System) -> Array:
    """`Cᵀ C'`."""
    similarities = one.factors[0] @ other.factors[1]
    return np.asarray(one.weights.T @ np.exp(similarities, out=similarities) @ other.weights)


def trace_kernels(pairs: Sequence[tuple[System, System]], decay: float) -> Array:
    """For each pair, the expected sum over all `t` of `λ^t <Φ(y[t]), Φ(y'[t])>`, under the same noise.

    In closed form it is `x[0]ᵀ P x'[0] + λ / (1 - λ) trace(Bᵀ P B')`, where `P = λ Aᵀ P A' + Cᵀ C'`
    (Vishwanathan, Smola and Vidal 2007). A pair's value does not depend on the other pairs.
    """
    products = np.array([output_products(*pair) for pair in pairs], np.float64)
    count, size = len(pairs), products[0].size
    transitions, noises, initials = (
        [np.array([getattr(pair[side], name) for pair in pairs]) for side in (0, 1)]
        for name in ("transition", "noise", "initial")
    )
    stepped = np.einsum("pki,plj->pijkl", *transitions).reshape(count, size, size)
    sums = np.linalg.solve(np.eye(size) - decay * stepped, products.reshape(count, size, 1))
    driven = decay / (1 - decay) * noises[0] @ noises[1].transpose(0, 2, 1)
    shared = initials[0][:, :, None] * initials[1][:, None, :] + driven
    return np.asarray((sums[:, :, 0] * shared.reshape(count, size)).sum(axis=1))


class KernelTable:
    """Remembers the kernels between up to `capacity` systems, for the folds of a cross-validation.

    A value depends on its two systems alone, to the last bit, so remembering it changes no result.
    """

    _BATCH = 64

    def __init__(self, decay: float, capacity: int) -> None:
        self._decay, self._capacity = decay, capacity
        self._places: dict[bytes, int] = {}
        self._values = np.empty((0, 0), np.float32)

    def between(self, some: Sequence[System], others: Sequence[System]) -> Array:
        """The kernel of each of some systems with each of the others."""
        digests = dict.fromkeys(system.digest for system in (*some, *others))
        if len(digests.keys() | self._places.keys()) > len(self._values):
            self._make_room(len(digests))
        for digest in digests:
            self._places.setdefault(digest, len(self._places))
        rows, columns = (np.array([self._places[each.digest] for each in side]) for side in (some, others))
        wanted = np.ix_(rows, columns)
        for row in np.flatnonzero(np.isnan(self._values[wanted]).any(axis=1)).tolist():
            missing = np.flatnonzero(np.isnan(self._values[rows[row], columns]))
            for at in range(0, len(missing), self._BATCH):
                batch = missing[at : at + self._BATCH]
                ordered = (sorted([some[row], others[n]], key=lambda each: each.digest) for n in batch)
                values = trace_kernels([(one, other) for one, other in ordered], self._decay)
                self._values[rows[row], columns[batch]] = self._values[columns[batch], rows[row]] = values
        return np.asarray(self._values[wanted], np.float64)

    def _make_room(self, wanted: int) -> None:
        self._places = {}
        self._values = np.full((max(self._capacity, wanted + wanted // 8),) * 2, np.nan, np.float32)
