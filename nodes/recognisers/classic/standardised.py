"""What the word paper's recognisers share: any track will do, because they scale it themselves."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sonant.nodes.ml.vectors import Scaler, fixed_length
from sonant.nodes.recognisers.segments import Example, Guess, SegmentRecogniser
from sonant.protocol import Array, Parameters, SonantError


class TrainingSet(NamedTuple):
    inputs: Any
    """A scaled segment, or one vector, for each example."""
    targets: Array
    """Each example's place in `labels`."""
    groups: Array
    """Equal for a recording and its augmented copies."""
    scaling: Parameters
    """What the model must store to scale other segments alike."""


class StandardisedRecogniser(SegmentRecogniser):
    """Works on rows scaled by the training set's mean and variance, with that mean for a missing value.

    A subclass's `learn` starts with `standardise`, and its `adopt` calls this one's.
    """

    def standardise(self, examples: Sequence[Example]) -> TrainingSet:
        """Fit the scaling, and apply it to the examples that have any value."""
        examples = [example for example in examples if np.isfinite(example.rows).any()]
        if len(self.labels) < 2:
            raise SonantError("a recogniser needs takes of at least two labels.")
        if unheard := set(self.labels) - {example.label for example in examples}:
            raise SonantError(f"its input has no value in any take of '{min(unheard)}'.")
        scaler = Scaler.fit(np.concatenate([example.rows for example in examples]))
        return TrainingSet(
            [scaler(example.rows) for example in examples],
            np.array([self.labels.index(example.label) for example in examples]),
            np.array([example.origin for example in examples]),
            scaler.store(),
        )

    def adopt(self, parameters: Parameters) -> None:
        self._scaler = Scaler.restore(parameters, width=len(self.track.columns))

    def scaled(self, rows: Array) -> Array:
        return self._scaler(rows)

    def predict(self, scaled: Array) -> tuple[int, float]:
        """A scaled segment's place in `labels`, and the confidence in it."""
        raise NotImplementedError

    def guess(self, rows: Array) -> Guess:
        if not np.isfinite(rows).any():
            return Guess()
        target, confidence = self.predict(self.scaled(rows))
        return Guess(self.labels[target], confidence)


class VectorRecogniser(StandardisedRecogniser):
    """Works on one standardised vector a segment: the mean row of each of `parts` equal stretches."""

    parts: int

    @property
    def width(self) -> int:
        return self.parts * len(self.track.columns)

    def standardise(self, examples: Sequence[Example]) -> TrainingSet:
        data = super().standardise(examples)
        vectors = np.array([fixed_length(rows, self.parts) for rows in data.inputs])
        scaler = Scaler.fit(vectors)
        return data._replace(inputs=scaler(vectors), scaling=data.scaling | scaler.store("vectors"))

    def adopt(self, parameters: Parameters) -> None:
        super().adopt(parameters)
        self._vector_scaler = Scaler.restore(parameters, "vectors", width=self.width)

    def scaled(self, rows: Array) -> Array:
        return self._vector_scaler(fixed_length(super().scaled(rows), self.parts))
