"""Phone recognition with Gaussian mixtures."""

from collections.abc import Sequence

import numpy as np

from sonant.nodes.ml.baum_welch import train_hmms
from sonant.nodes.ml.gmm import Gmms
from sonant.nodes.ml.hmm import Hmms
from sonant.nodes.ml.vectors import Scaler
from sonant.nodes.recognisers.phones.base import STATES, PhoneRecogniser, Utterance
from sonant.protocol import Array, Count, Parameters, node


@node("phone-gmm")
class PhoneGmm(PhoneRecogniser):
    """Recognise phones with a three-state, left-to-right GMM-HMM each, as Ben Fredj and Ouni do.

    The models are trained as those of `hmm` are, within the labelled boundaries, on any track. The paper does
    not give its number of Gaussians. Given spans, `bigram_weight = 0` and `between_silences`, this is the
    paper's classifier. Otherwise it decides as `phone-mlp` does.
    """

    overcount = 4.0

    components: Count = 4
    """The most Gaussians in a state. One is split in two only if it explains 80 rows."""
    iterations: Count = 4
    """Rounds of Baum-Welch at the start and after each split."""
    between_silences: bool = False
    """Decode each given span as silence, one phone and silence, which is the paper's grammar.

    A span of under nine rows is stretched to fit. If training had no pauses, there is no silence to add.
    """

    def learn_states(self, utterances: Sequence[Utterance], phones: int) -> Parameters:
        scaler = Scaler.fit(np.concatenate([utterance.rows for utterance in utterances]))
        classes: list[list[Array]] = [[] for _ in range(phones)]
        for rows, stretches in utterances:
            scaled = scaler(rows)
            for start, stop, phone in stretches:
                classes[phone].append(scaled[start:stop])
        hmms, mixtures = train_hmms(
            classes, states=STATES, components=self.components, iterations=self.iterations
        )
        return scaler.store() | hmms.store() | mixtures.store()

    def adopt_states(self, parameters: Parameters, phones: int) -> None:
        self._scaler = Scaler.restore(parameters, width=len(self.track.columns))
        self._mixtures = Gmms.restore(parameters, width=len(self.track.columns), states=phones * STATES)
        if self.between_silences:
            states = np.arange(phones * STATES).reshape(phones, STATES)
            pause = [np.broadcast_to(states[self._pause], states.shape)] if self._pause < phones else []
            self._chains = np.hstack([*pause, states, *pause])
            self._grammar = Hmms(self._loop.hmms.stay.ravel()[self._chains])

    def span_likelihoods(self, scores: Array) -> Array:
        if self.between_silences:
            return self._grammar.viterbi(scores[:, self._chains.ravel()])
        return super().span_likelihoods(scores)

    def score(self, rows: Array, first: int) -> Array:
        return self._mixtures.log_likelihoods(self._scaler(rows[1:-1]))
