"""Recognition by a multilayer perceptron."""

import math
from collections.abc import Sequence
from typing import Annotated

import msgspec
import numpy as np

from sonant.nodes.ml.mlp import Layers, Mlp, epochs
from sonant.nodes.recognisers.classic.standardised import VectorRecogniser
from sonant.nodes.recognisers.segments import Example
from sonant.protocol import Array, Count, Parameters, node

_BATCH = 32
_FEWEST_STEPS = 400
"""Adam needs about this many to settle, however few the takes."""


@node("mlp")
class MlpRecogniser(VectorRecogniser):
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

    def learn(self, examples: Sequence[Example]) -> Parameters:
        data = self.standardise(examples)
        count = max(self.passes, math.ceil(_FEWEST_STEPS / math.ceil(len(data.targets) / _BATCH)))
        batches = epochs(data.inputs, data.targets, count, noise=self.noise)
        network = Mlp.fit(batches, len(self.labels), hidden=self.hidden, batch_size=_BATCH, rate=2e-3)
        return data.scaling | network.store()

    def adopt(self, parameters: Parameters) -> None:
        super().adopt(parameters)
        self._network = Mlp.restore(parameters, self.width, len(self.labels))

    def predict(self, scaled: Array) -> tuple[int, float]:
        scores = self._network.log_probabilities(scaled)
        return int(scores.argmax()), float(np.exp(scores.max()))
