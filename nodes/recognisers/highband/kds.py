"""Recognition by kernel dynamical systems."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import msgspec
import numpy as np

from sonant.nodes.ml.kds import KernelTable, System, identify, trace_kernels
from sonant.nodes.ml.stored import damaged, stored_floats, stored_integers
from sonant.nodes.ml.svm import OneVersusRestSvm
from sonant.nodes.recognisers.segments import Example, Guess, SegmentRecogniser
from sonant.protocol import Array, Parameters, SonantError, node

MOST_ROWS = 400
"""Kernel PCA costs the cube of a segment's rows."""
MOST_SEGMENTS = 3000
"""Training costs their square."""
_REMEMBERED = 2048
"""Segments whose kernels are kept between folds: 16 MiB of them for each width."""
_WIDTH_STEPS = (1.0, 0.25, 4.0, 16.0)
"""The multiples of `width` that tuning tries. The first wins a tie."""


def _unit_system(rows: bytes, columns: int, scale: float, order: int, decay: float) -> System:
    """The system of some rows, scaled to have a kernel of 1 with itself. Nothing but these goes into it."""
    system = identify(np.frombuffer(rows, np.float32).reshape(-1, columns) * scale, order)
    size = float(np.sqrt(trace_kernels([(system, system)], decay)[0]))
    return replace(system, weights=system.weights / size)


# Every fold of a cross-validation trains on nearly the same segments.
_training_system = functools.lru_cache(maxsize=2 * _REMEMBERED)(_unit_system)


@functools.lru_cache(maxsize=2 * len(_WIDTH_STEPS))
def _table(decay: float, scale: float) -> KernelTable:
    return KernelTable(decay, _REMEMBERED)


def leave_one_out_accuracy(gram: Array, targets: Array, cost: float) -> float:
    """Of least-squares SVMs on a kernel, for which it has a closed form (Cawley and Talbot 2004)."""
    from scipy.linalg import lapack

    signs = np.where(targets[:, None] == np.arange(targets.max() + 1), 1.0, -1.0)
    # The constant in the kernel stands for an intercept.
    factor = np.linalg.cholesky(gram + 1 + np.eye(len(gram)) * max(1 / cost, 1e-3))
    root = lapack.dtrtri(factor, lower=True)[0]
    left_out = signs - root.T @ (root @ signs) / np.square(root).sum(axis=0)[:, None]
    return float(np.mean(left_out.argmax(axis=1) == targets))


def _usable(rows: Array) -> Array:
    """The rows that have all their values, and of a long segment only the middle ones."""
    if not np.isfinite(rows).all():
        rows = rows[np.isfinite(rows).all(axis=1)]
    first = max(0, len(rows) - MOST_ROWS) // 2
    return np.asarray(rows[first : first + MOST_ROWS], np.float32)


@node("kds")
class Kds(SegmentRecogniser):
    """Name a segment by its kernel dynamical system, as the high-band paper does.

    Kernel PCA on a Gaussian kernel turns a segment's rows into states, and least squares finds their
    transition. Systems are compared by the Binet-Cauchy trace kernel, in closed form and normalised, and one
    support vector machine for each label sets it against the rest. The paper gives no order, and picks the
    Gaussian's width by leave-one-out, as `tune` does. Otherwise it follows the spread of the training rows.

    Columns should share a unit, as cepstra do. Only the middle 400 rows of a segment count. Training compares
    every pair of segments, and takes at most 3000.
    """

    order: Annotated[int, msgspec.Meta(ge=1, le=12)] = 5
    """Number of states."""
    decay: Annotated[float, msgspec.Meta(gt=0, le=0.999)] = 0.9
    """The paper's λ: how much each row counts for against the one before."""
    width: Annotated[float, msgspec.Meta(ge=0.01, le=100)] = 0.5
    """The squared distance at which rows' kernel is 1/e, in total variances of the training rows."""
    tune: bool = False
    """Choose among a quarter of `width`, itself, and 4 and 16 times, by leave-one-out within the training
    set.
    """
    cost: Annotated[float, msgspec.Meta(gt=0, le=1e6)] = 10.0
    """The machines' penalty for a training segment on the wrong side of the margin."""

    def learn(self, examples: Sequence[Example]) -> Parameters:
        if len(examples) > MOST_SEGMENTS:
            raise SonantError(
                f"it compares every pair of segments, and {len(examples)} are over its limit of "
                f"{MOST_SEGMENTS}. Train on fewer, or use the 'svm' recogniser."
            )
        kept = [(rows, example.label) for example in examples if len(rows := _usable(example.rows))]
        if unheard := set(self.labels) - {label for _, label in kept}:
            raise SonantError(f"its input has no full row in any take of '{min(unheard)}'.")
        variance = float(np.concatenate([rows[::4] for rows, _ in kept]).var(axis=0, dtype=np.float64).sum())
        # Rounded to a power of two, the width is the same in most folds, which can then share their work.
        width = self.width * 2 ** np.round(np.log2(max(variance, 1e-12)))
        segments = [rows.tobytes() for rows, _ in kept]
        targets = np.array([self.labels.index(label) for _, label in kept])

        def compare(step: float) -> tuple[list[System], Array]:
            self._scale = float(step * width) ** -0.5
            systems = [_training_system(segment, *self._settings) for segment in segments]
            return systems, _table(self.decay, self._scale).between(systems, systems)

        def merit(step: float) -> float:
            return leave_one_out_accuracy(compare(step)[1], targets, self.cost)

        systems, gram = compare(max(_WIDTH_STEPS, key=merit) if self.tune else 1.0)
        machines = OneVersusRestSvm.fit(gram, targets, cost=self.cost)
        return machines.store() | {
            "scale": self._scale,
            "lengths": np.array([len(system.frames) for system in systems]),
            "frames": np.concatenate([system.frames for system in systems]),
            "weights": np.concatenate([system.weights for system in systems]),
            "transitions": np.array([system.transition for system in systems]),
            "noises": np.array([system.noise for system in systems]),
            "initials": np.array([system.initial for system in systems]),
        }

    def adopt(self, parameters: Parameters) -> None:
        self._scale = float(stored_floats(parameters, "scale", dtype=np.float64, within=(0, 1e8)))
        lengths = stored_integers(parameters, "lengths", None, least=1, below=MOST_ROWS + 1)
        count, states, ends = len(lengths), 1 + self.order, np.cumsum(lengths)
        if count > MOST_SEGMENTS:
            raise damaged("lengths", f"has more than {MOST_SEGMENTS} segments")
        transitions = stored_floats(parameters, "transitions", count, states, states, dtype=np.float64)
        parts = (
            np.split(stored_floats(parameters, "frames", int(ends[-1]), len(self.track.columns)), ends[:-1]),
            np.split(stored_floats(parameters, "weights", int(ends[-1]), states), ends[:-1]),
            transitions,
            stored_floats(parameters, "noises", count, states, states, dtype=np.float64),
            stored_floats(parameters, "initials", count, states, dtype=np.float64),
        )
        if np.abs(np.linalg.eigvals(transitions)).max() > 1 + 1e-4:
            raise damaged("transitions", "has a system that grows without bound")
        self._systems = [System(*fields) for fields in zip(*parts, strict=True)]
        self._svms = OneVersusRestSvm.restore(parameters, examples=count, classes=len(self.labels))

    def guess(self, rows: Array) -> Guess:
        if not len(rows := _usable(rows)):
            return Guess()
        system = _unit_system(rows.tobytes(), *self._settings)
        similarities = _table(self.decay, self._scale).between([system], self._systems)[0]
        target, confidence = self._svms.decide(similarities)
        return Guess(self.labels[target], confidence)

    @property
    def _settings(self) -> tuple[int, float, int, float]:
        return len(self.track.columns), self._scale, self.order, self.decay
