"""Paths through left-to-right hidden Markov models, which must start in the first state and leave the last.

`scores` are log likelihoods, shaped (rows, states), the states of one chain after those of another. A segment
with fewer rows than a chain has states is stretched to fit.
"""

import functools
from dataclasses import dataclass
from typing import Self

import numpy as np

from sonant.nodes.kernel import kernel
from sonant.nodes.recognisers.base import Learnt
from sonant.nodes.recognisers.stored import stored_floats
from sonant.nodes.recognisers.vectors import stretched
from sonant.protocol import Array


@dataclass(frozen=True)
class Chains:
    """Models of equal length in which each state either stays or moves on by one."""

    stay: Array
    """The probability of staying, shaped (chains, states), and neither 0 nor 1."""

    @functools.cached_property
    def log_odds(self) -> tuple[Array, Array]:
        """Log probabilities of staying and of moving on."""
        stay = np.array(self.stay, np.float64, order="C")
        return np.log(stay), np.log1p(-stay)

    def viterbi(self, scores: Array) -> Array:
        """The log likelihood of the best path through each chain."""
        return _sweep(self._checked(scores, self.stay.size), *self.log_odds, False)

    def forward(self, scores: Array) -> Array:
        """The log likelihood of all paths through each chain."""
        return _sweep(self._checked(scores, self.stay.size), *self.log_odds, True)

    def align(self, scores: Array, chain: int) -> Array:
        """Each row's state, from zero, on the best path through one chain. `scores` are that chain's only."""
        states = self.stay.shape[1]
        if len(scores) <= states:
            return even_states(len(scores), states)
        stay, move = self.log_odds
        return _align(self._checked(scores, states), stay[chain], move[chain])

    def _checked(self, scores: Array, width: int) -> Array:
        if not len(scores) or scores.shape[1:] != (width,):
            raise ValueError(f"expected one or more rows of {width} scores, not {scores.shape}")
        return np.require(stretched(scores, self.stay.shape[1]), np.float32, ["C", "W"])

    def store(self, name: str = "chains") -> Learnt:
        return {f"{name}.stay": self.stay}

    @classmethod
    def restore(cls, learnt: Learnt, chains: int, states: int | None = None, name: str = "chains") -> Self:
        return cls(stored_floats(learnt, f"{name}.stay", chains, states, within=(1e-6, 1 - 1e-6)))


def even_states(rows: int, states: int) -> Array:
    """Each row's state when the states share a segment equally: the flat start of training."""
    return (2 * np.arange(rows) + 1) * states // (2 * rows)


@kernel
def _sweep(scores: Array, stay: Array, move: Array, summed: bool) -> Array:
    chains, states = stay.shape
    totals = np.empty(chains)
    paths = np.empty(states)
    for chain in range(chains):
        first = chain * states
        for state in range(states):
            paths[state] = -np.inf
        paths[0] = scores[0, first]
        for row in range(1, len(scores)):
            for state in range(min(row, states - 1), 0, -1):
                stayed, moved = paths[state] + stay[chain, state], paths[state - 1] + move[chain, state - 1]
                total = max(stayed, moved)
                if summed and abs(stayed - moved) < 20:
                    total += np.log1p(np.exp(-abs(stayed - moved)))
                paths[state] = total + scores[row, first + state]
            paths[0] += stay[chain, 0] + scores[row, first]
        totals[chain] = paths[states - 1] + move[chain, states - 1]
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
