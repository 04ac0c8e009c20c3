"""What the word paper's recognisers share: any track will do, because they scale it themselves."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sonant.nodes.recognisers.base import Learnt
from sonant.nodes.recognisers.segments import Example, Guess, SegmentRecogniser
from sonant.nodes.recognisers.vectors import Scaler, fixed_length
from sonant.protocol import Array, SonantError


class StandardisedRecogniser(SegmentRecogniser):
    """Works on rows scaled by the training set's mean and variance, with that mean for a missing value."""

    def learn_scaled(self, examples: Sequence[Example], targets: Array) -> Learnt:
        """Learn from scaled segments. `targets` are their places in `labels`."""
        raise NotImplementedError

    def adopt_scaled(self, learnt: Learnt) -> None:
        raise NotImplementedError

    def decide(self, rows: Array) -> tuple[int, float]:
        """A scaled segment's place in `labels`, and the confidence in it."""
        raise NotImplementedError

    def learn(self, examples: Sequence[Example]) -> Learnt:
        examples = [example for example in examples if np.isfinite(example.rows).any()]
        if len(self.labels) < 2:
            raise SonantError("a recogniser needs takes of at least two labels.")
        if unheard := set(self.labels) - {example.label for example in examples}:
            raise SonantError(f"its input has no value in any take of '{min(unheard)}'.")
        scaler = Scaler.fit(np.concatenate([example.rows for example in examples]))
        scaled = [replace(example, rows=scaler(example.rows)) for example in examples]
        targets = np.array([self.labels.index(example.label) for example in examples])
        return scaler.store() | self.learn_scaled(scaled, targets)

    def adopt(self, learnt: Learnt) -> None:
        self._scaler = Scaler.restore(learnt, len(self.track.columns))
        self.adopt_scaled(learnt)

    def guess(self, rows: Array) -> Guess:
        if not np.isfinite(rows).any():
            return Guess()
        target, confidence = self.decide(self._scaler(rows))
        return Guess(self.labels[target], confidence)


class VectorRecogniser(StandardisedRecogniser):
    """Works on one standardised vector a segment: the mean row of each of `parts` equal stretches."""

    parts: int

    def learn_vectors(self, vectors: Array, targets: Array, examples: Sequence[Example]) -> Learnt:
        raise NotImplementedError

    def adopt_vectors(self, learnt: Learnt, width: int) -> None:
        raise NotImplementedError

    def decide_vector(self, vector: Array) -> tuple[int, float]:
        raise NotImplementedError

    def learn_scaled(self, examples: Sequence[Example], targets: Array) -> Learnt:
        vectors = np.array([fixed_length(example.rows, self.parts) for example in examples])
        scaler = Scaler.fit(vectors)
        return scaler.store("vectors") | self.learn_vectors(scaler(vectors), targets, examples)

    def adopt_scaled(self, learnt: Learnt) -> None:
        width = self.parts * len(self.track.columns)
        self._vector_scaler = Scaler.restore(learnt, width, "vectors")
        self.adopt_vectors(learnt, width)

    def decide(self, rows: Array) -> tuple[int, float]:
        return self.decide_vector(self._vector_scaler(fixed_length(rows, self.parts)))
