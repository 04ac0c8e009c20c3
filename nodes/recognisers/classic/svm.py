"""Recognition by support vector machines."""

from collections.abc import Sequence

from sonant.nodes.ml.svm import Svm
from sonant.nodes.recognisers.classic.standardised import VectorRecogniser
from sonant.nodes.recognisers.segments import Example
from sonant.protocol import Array, Count, Parameters, node


@node("svm")
class SvmRecogniser(VectorRecogniser):
    """Name a segment with support vector machines on a Gaussian kernel, one for each pair of labels.

    Their input is the mean row of each of `parts` equal stretches of the segment, standardised. The
    confidence couples the pairs' margins into a probability.
    """

    parts: Count = 8
    """Stretches that a segment is cut into."""
    tune: bool = True
    """Choose the cost, kernel width and confidence scale by cross-validation within the training takes."""

    def learn(self, examples: Sequence[Example]) -> Parameters:
        vectors, targets, groups, scaling = self.standardise(examples)
        return (
            scaling
            | (Svm.tuned(vectors, targets, groups) if self.tune else Svm.fit(vectors, targets)).store()
        )

    def adopt(self, parameters: Parameters) -> None:
        super().adopt(parameters)
        self._svm = Svm.restore(parameters, width=self.width, classes=len(self.labels))

    def predict(self, scaled: Array) -> tuple[int, float]:
        return self._svm.decide(scaled)
