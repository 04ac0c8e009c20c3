"""Recognition by support vector machines."""

from collections.abc import Sequence

import numpy as np

from sonant.nodes.recognisers.base import Learnt
from sonant.nodes.recognisers.margins import RbfMachine
from sonant.nodes.recognisers.segments import Example
from sonant.nodes.recognisers.standardised import VectorRecogniser
from sonant.protocol import Array, Count, node


@node("svm")
class Svm(VectorRecogniser):
    """Name a segment with support vector machines on a Gaussian kernel, one for each pair of labels.

    Their input is the mean row of each of `parts` equal stretches of the segment, standardised. The
    confidence couples the pairs' margins into a probability.
    """

    parts: Count = 8
    """Stretches that a segment is cut into."""
    tune: bool = True
    """Choose the cost, kernel width and confidence scale by cross-validation within the training takes."""

    def learn_vectors(self, vectors: Array, targets: Array, examples: Sequence[Example]) -> Learnt:
        if not self.tune:
            return RbfMachine.fit(vectors, targets).store()
        return RbfMachine.tuned(vectors, targets, np.array([example.origin for example in examples])).store()

    def adopt_vectors(self, learnt: Learnt, width: int) -> None:
        self._machine = RbfMachine.restore(learnt, width, len(self.labels))

    def decide_vector(self, vector: Array) -> tuple[int, float]:
        return self._machine.decide(vector)
