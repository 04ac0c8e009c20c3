"""Recognition by a multilayer perceptron."""

import math
from collections.abc import Sequence
from typing import Annotated

import msgspec
import numpy as np

from sonant.nodes.recognisers.base import Learnt
from sonant.nodes.recognisers.network import Layers, Network, passes
from sonant.nodes.recognisers.segments import Example
from sonant.nodes.recognisers.standardised import VectorRecogniser
from sonant.protocol import Array, Count, node

_BATCH = 32
_FEWEST_STEPS = 400


@node("mlp")
class Mlp(VectorRecogniser):
    """Name a segment with a multilayer perceptron, trained by scikit-learn.

    Its input is the mean row of each of `parts` equal stretches of the segment, standardised. The confidence
    is the network's probability for its choice.
    """

    parts: Count = 8
    """Stretches that a segment is cut into."""
    hidden: Layers = (128,)
    """Rectified linear units in each hidden layer."""
    passes: Count = 40
    """Times that training goes through the takes. A small set gets more, to make 400 steps."""
    noise: Annotated[float, msgspec.Meta(ge=0, le=10)] = 0.7
    """Noise added to the inputs in training, in standard deviations, against overfitting."""

    def learn_vectors(self, vectors: Array, targets: Array, examples: Sequence[Example]) -> Learnt:
        count = max(self.passes, math.ceil(_FEWEST_STEPS / math.ceil(len(targets) / _BATCH)))
        lessons = passes(vectors, targets, count, noise=self.noise)
        return Network.fit(lessons, len(self.labels), hidden=self.hidden, batch=_BATCH, rate=2e-3).store()

    def adopt_vectors(self, learnt: Learnt, width: int) -> None:
        self._network = Network.restore(learnt, width, len(self.labels))

    def decide_vector(self, vector: Array) -> tuple[int, float]:
        scores = self._network.log_probabilities(vector)
        return int(scores.argmax()), float(np.exp(scores.max()))
