"""Recognition by one hidden Markov model a label."""

from collections.abc import Sequence

import numpy as np

from sonant.nodes.recognisers.base import Learnt
from sonant.nodes.recognisers.baum_welch import train_chains
from sonant.nodes.recognisers.chains import Chains
from sonant.nodes.recognisers.mixtures import Mixtures
from sonant.nodes.recognisers.segments import Example
from sonant.nodes.recognisers.standardised import StandardisedRecogniser
from sonant.nodes.recognisers.vectors import log_softmax
from sonant.protocol import Array, Count, node


@node("hmm")
class Hmm(StandardisedRecogniser):
    """Name a segment after the left-to-right GMM-HMM that makes it most likely (Rabiner 1989).

    Each label's model is trained by Baum-Welch in hmmlearn from a flat start. In training and in listening a
    path must run from the first state to the last, so half a word scores badly; a segment with fewer rows
    than states is stretched. Variances are diagonal, drawn toward a prior and floored, so a single take
    trains. The confidence is a softmax over log likelihoods per row, not a calibrated probability.
    """

    states: Count = 8
    """Emitting states in each model."""
    components: Count = 4
    """The most Gaussians in a state. One is split in two only if it explains 80 rows."""
    iterations: Count = 5
    """Rounds of Baum-Welch at the start and after each split."""

    def learn_scaled(self, examples: Sequence[Example], targets: Array) -> Learnt:
        classes = [[each.rows for each in examples if each.label == label] for label in self.labels]
        chains, mixtures = train_chains(
            classes, states=self.states, components=self.components, iterations=self.iterations
        )
        return chains.store() | mixtures.store()

    def adopt_scaled(self, learnt: Learnt) -> None:
        self._chains = Chains.restore(learnt, len(self.labels), self.states)
        self._mixtures = Mixtures.restore(learnt, len(self.track.columns), self._chains.stay.size)

    def decide(self, rows: Array) -> tuple[int, float]:
        likelihoods = self._chains.forward(self._mixtures.log_likelihoods(rows))
        per_row = likelihoods / max(len(rows), self.states)
        return int(likelihoods.argmax()), float(np.exp(log_softmax(per_row).max()))
