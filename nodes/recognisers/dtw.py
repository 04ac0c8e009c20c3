"""Recognition by the nearest template."""

from collections.abc import Sequence

import numpy as np

from sonant.nodes.recognisers.base import Learnt
from sonant.nodes.recognisers.segments import Example
from sonant.nodes.recognisers.standardised import StandardisedRecogniser
from sonant.nodes.recognisers.stored import stored_integers
from sonant.nodes.recognisers.vectors import log_softmax
from sonant.nodes.recognisers.warping import Templates
from sonant.protocol import Array, node

_SHARPNESS = 30


@node("dtw")
class Dtw(StandardisedRecogniser):
    """Name a segment after the training take nearest to it under dynamic time warping.

    Every take is a template, so listening slows as the training set grows. Columns are standardised, rows are
    compared by Euclidean distance, and the steps are Sakoe and Chiba's (1978) symmetric ones. The confidence
    compares each label's nearest template: a lead of 10% gives 0.95. It is not a calibrated probability.
    """

    def learn_scaled(self, examples: Sequence[Example], targets: Array) -> Learnt:
        return Templates.of([example.rows for example in examples]).store() | {"targets": targets}

    def adopt_scaled(self, learnt: Learnt) -> None:
        self._templates = Templates.restore(learnt, len(self.track.columns))
        count = len(self._templates.lengths)
        self._targets = stored_integers(learnt, "targets", count, below=len(self.labels))

    def decide(self, rows: Array) -> tuple[int, float]:
        nearest = np.full(len(self.labels), np.inf)
        np.minimum.at(nearest, self._targets, self._templates.distances(rows))
        return int(nearest.argmin()), float(np.exp(log_softmax(-_SHARPNESS * np.log(nearest + 1e-6)).max()))
