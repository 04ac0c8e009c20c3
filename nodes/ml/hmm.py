"""Paths through left-to-right hidden Markov models, which must start in the first state and leave the last.

`scores` are log likelihoods, shaped (rows, states), the states of one model after those of another. A segment
with fewer rows than a model has states is stretched to fit.
"""

import functools
from dataclasses import dataclass

import numpy as np

from sonant.nodes.dsp.kernel import kernel
from sonant.nodes.ml.stored import Stored, stored
from sonant.nodes.ml.vectors import stretched
from sonant.protocol import Array


@dataclass(frozen=True)
class Hmms(Stored):
    """Left-to-right models of equal length, in which each state either stays or moves on by one."""

    key = "chains"
    stay: Array = stored("models", "states", within=(1e-6, 1 - 1e-6))
    """The probability of staying, which is neither 0 nor 1."""

    @functools.cached_property
    def log_odds(self) -> tuple[Array, Array]:
        """Log probabilities of staying and of moving on."""
        stay = np.array(self.stay, np.float64, order="C")
        return np.log(stay), np.log1p(-stay)

    def viterbi(self, scores: Array) -> Array:
        """The log likelihood of the best path through each model."""
        return _sweep(self._checked(scores, self.stay.size), *self.log_odds, False)

    def forward(self, scores: Array) -> Array:
        """The log likelihood of all paths through each model."""
        return _sweep(self._checked(scores, self.stay.size), *self.log_odds, True)

    def align(self, scores: Array, model: int) -> Array:
        """Each row's state, from zero, on the best path through one model. `scores` are that model's only."""
        states = self.stay.shape[1]
        if len(scores) <= states:
            return even_states(len(scores), states)
        stay, move = self.log_odds
        return _align(self._checked(scores, states), stay[model], move[model])

    def _checked(self, scores: Array, width: int) -> Array:
        if not len(scores) or scores.shape[1:] != (width,):
            raise ValueError(f"expected one or more rows of {width} scores, not {scores.shape}")
        return np.require(stretched(scores, self.stay.shape[1]), np.float32, ["C", "W"])


def even_states(rows: int, states: int) -> Array:
    """Each row's state when the states share a segment equally: the flat start of training."""
    return (2 * np.arange(rows) + 1) * states // (2 * rows)


@kernel
def _sweep(scores: Array, stay: Array, move: Array, summed: bool) -> Array:
    models, states = stay.shape
    totals = np.empty(models)
    paths = np.empty(states)
    for model in range(models):
        first = model * states
        for state in range(states):
            paths[state] = -np.inf
        paths[0] = scores[0, first]
        for row in range(1, len(scores)):
            for state in range(min(row, states - 1), 0, -1):
                stayed, moved = paths[state] + stay[model, state], paths[state - 1] + move[model, state - 1]
                total = max(stayed, moved)
                if summed and abs(stayed - moved) < 20:
                    total += np.log1p(np.exp(-abs(stayed - moved)))
                paths[state] = total + scores[row, first + state]
            paths[0] += stay[model, 0] + scores[row, first]
        totals[model] = paths[states - 1] + move[model, states - 1]
    return totals


@kernel
def _align(scores: Array, stay: Array, move: Array) -> Array:
    rows, states = scores.shape
    paths = np.empty(states)
    came = np.empty((rows, states), np.bool_)
    for state in range(states):
        paths[state] = -np.inf
    paths[0] = scores[0, 0]
    for row in range(1, rows):
        for state in range(states - 1, 0, -1):
            stayed, moved = paths[state] + stay[state], paths[state - 1] + move[state - 1]
            came[row, state] = moved > stayed
            paths[state] = max(stayed, moved) + scores[row, state]
        paths[0] += stay[0] + scores[row, 0]
    path = np.empty(rows, np.int64)
    state = states - 1
    for row in range(rows - 1, -1, -1):
        path[row] = state
        if row and state and came[row, state]:
            state -= 1
    return path
