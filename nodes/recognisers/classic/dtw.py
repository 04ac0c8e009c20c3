"""Recognition by the nearest template."""

from collections.abc import Sequence

import numpy as np

from sonant.nodes.ml.dtw import Templates
from sonant.nodes.ml.stored import stored_integers
from sonant.nodes.ml.vectors import log_softmax
from sonant.nodes.recognisers.classic.standardised import StandardisedRecogniser
from sonant.nodes.recognisers.segments import Example
from sonant.protocol import Array, Parameters, node

_SHARPNESS = 30
"""Gives a confidence of 0.95 to a lead of 10%."""


@node("dtw")
class DtwRecogniser(StandardisedRecogniser):
    """Name a segment after the training take nearest to it under dynamic time warping.

    Every take is a template, so listening slows as the training set grows. Columns are standardised, rows are
    compared by Euclidean distance, and the steps are Sakoe and Chiba's (1978) symmetric ones. The confidence
    compares each label's nearest template: a lead of 10% gives 0.95. It is not a calibrated probability.
    """

    def learn(self, examples: Sequence[Example]) -> Parameters:
        data = self.standardise(examples)
        return data.scaling | Templates.of(data.inputs).store() | {"targets": data.targets}

    def adopt(self, parameters: Parameters) -> None:
        super().adopt(parameters)
        self._templates = Templates.restore(parameters, width=len(self.track.columns))
        count = len(self._templates.lengths)
        self._targets = stored_integers(parameters, "targets", count, below=len(self.labels))

    def predict(self, scaled: Array) -> tuple[int, float]:
        nearest = np.full(len(self.labels), np.inf)
        np.minimum.at(nearest, self._targets, self._templates.distances(scaled))
        return int(nearest.argmin()), float(np.exp(log_softmax(-_SHARPNESS * np.log(nearest + 1e-6)).max()))
