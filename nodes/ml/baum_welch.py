"""Training left-to-right GMM-HMMs with hmmlearn, guarded where the library is not.

hmmlearn lets a path end in any state. So a class's segments are joined into one sequence with a marker row
after each, which only an extra state can emit and only the last state leads to. Every path then runs the
whole chain, the last state learns when to leave, and the library is called once a class, not once a segment.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sonant.nodes.ml.gmm import Gmms
from sonant.nodes.ml.hmm import Hmms, even_states
from sonant.nodes.ml.vectors import stretched
from sonant.protocol import Array, SonantError

# Rows are standardised, so these variances are shares of the variance over all classes.
VARIANCE_FLOOR = 0.01
PRIOR_VARIANCE = 0.5
PRIOR_ROWS = 4.0
ROWS_PER_COMPONENT = 40
_STAY = (0.05, 0.98)


def train_hmms(
    classes: Sequence[Sequence[Array]], *, states: int, components: int, iterations: int
) -> tuple[Hmms, Gmms]:
    """A model for each class, from its standardised segments.

    Training starts flat, with one Gaussian a state. The heaviest are split, up to `components` and while the
    state has rows enough, and each size gets exactly `iterations` rounds: `converged` means nothing.
    """
    stays, mixtures = zip(*(_train(each, states, components, iterations) for each in classes), strict=True)
    arrays = [np.concatenate(part, dtype=np.float32) for part in zip(*mixtures, strict=True)]
    if not all(np.isfinite(array).all() for array in (*stays, *arrays)):
        raise SonantError("the hidden Markov models could not be trained. Try fewer states or components.")
    return Hmms(np.array(stays, np.float32)), Gmms(*arrays)


class _Emissions:
    """One chain's mixtures while they are trained."""

    def __init__(self, states: int, components: int, width: int) -> None:
        self.weights = np.zeros((states, components))
        self.means = np.zeros((states, components, width))
        self.variances = np.ones((states, components, width))

    def expect(self, powers: Array) -> tuple[Array, Array]:
        """From rows as [x, x², 1]: each state's log likelihood, and each component's share in it."""
        precisions = 1 / self.variances
        peaks = np.log(self.weights, out=np.full_like(self.weights, -1e30), where=self.weights > 0)
        peaks -= 0.5 * (np.log(2 * np.pi * self.variances) + self.means**2 * precisions).sum(axis=-1)
        each = np.concatenate([self.means * precisions, -0.5 * precisions, peaks[..., None]], -1) @ powers.T
        top = each.max(axis=1, keepdims=True)
        each = np.exp(np.maximum(each - top, -100))
        total = each.sum(axis=1, keepdims=True)
        return (top + np.log(total))[:, 0], each / total

    def maximise(self, moments: Array) -> None:
        """From each component's weighted sum of [x, x², 1]. One that has starved is dropped."""
        counts = moments[..., -1:]
        sums, squares = np.split(moments[..., :-1], 2, axis=-1)
        self.means = sums / np.maximum(counts, 1e-6)
        scatter = squares - sums * self.means + PRIOR_ROWS * PRIOR_VARIANCE
        self.variances = np.maximum(scatter / (counts + PRIOR_ROWS), VARIANCE_FLOOR)
        self.rows = np.where((counts >= 2) | (counts == counts.max(axis=1, keepdims=True)), counts, 0)[..., 0]
        self.weights = self.rows / self.rows.sum(axis=1, keepdims=True)

    def split(self) -> bool:
        """Halve the heaviest components into unused places. False if none could be."""
        grew = False
        for state, rows in enumerate(self.rows):
            heavy = [index for index in np.argsort(-rows) if rows[index] >= 2 * ROWS_PER_COMPONENT]
            weights, means, variances = self.weights[state], self.means[state], self.variances[state]
            for old, new in zip(heavy, np.flatnonzero(rows == 0), strict=False):
                # The halves of a Gaussian lie 0.8 deviations out. A timid step takes many rounds to grow.
                step = np.sqrt(variances[old]) * np.where(variances[old] == variances[old].max(), 0.8, 0.1)
                weights[[old, new]] = weights[old] / 2
                means[[old, new]] = means[old] + step, means[old] - step
                variances[new] = variances[old]
                grew = True
        return grew


def _train(
    segments: Sequence[Array], states: int, components: int, iterations: int
) -> tuple[Array, tuple[Array, Array, Array]]:
    segments = [stretched(rows, states) for rows in segments]
    width = segments[0].shape[1]
    flat = np.concatenate([np.append(even_states(len(rows), states), states) for rows in segments])
    marker = flat == states
    rows = np.concatenate(segments, dtype=np.float64)
    powers = np.zeros((len(flat), 2 * width + 1))
    powers[~marker] = np.column_stack([rows, rows**2, np.ones(len(rows))])

    emissions = _Emissions(states, components, width)
    moments = np.zeros((states, components, 2 * width + 1))
    moments[:, 0] = (flat == np.arange(states)[:, None]) @ powers
    emissions.maximise(moments)

    model = _library_model(emissions, marker, 1 - len(segments) / moments[:, 0, -1])
    for size in range(components.bit_length() + 1):
        if size and not emissions.split():
            break
        for _ in range(iterations):
            model.fit(powers)
    return model.transmat_.diagonal()[:states], (emissions.weights, emissions.means, emissions.variances)


def _transitions(stay: Array) -> Array:
    """A ring of the chain's states and the marker's. No row is all zero and no state a dead end."""
    stay = np.append(np.clip(stay, *_STAY), 0)
    return np.asarray(np.diag(stay) + np.roll(np.diag(1 - stay), 1, axis=1))


def _library_model(emissions: _Emissions, marker: Array, stay: Array) -> Any:
    from hmmlearn.base import BaseHMM

    class MarkedHmm(BaseHMM):  # type: ignore[misc]
        def _get_n_fit_scalars_per_param(self) -> None:
            """Silences a warning about scarce data, which the priors cope with."""

        def _compute_log_likelihood(self, powers: Array) -> Array:
            likelihoods, self.shares = emissions.expect(powers)
            return np.column_stack([np.where(marker, -np.inf, likelihoods).T, np.where(marker, 0, -np.inf)])

        def _accumulate_sufficient_statistics(
            self, stats: dict[str, Any], powers: Array, lattice: Array, posteriors: Array, *passes: Array
        ) -> None:
            super()._accumulate_sufficient_statistics(stats, powers, lattice, posteriors, *passes)
            stats["moments"] = (self.shares * np.maximum(posteriors.T[:-1, None], 1e-100)) @ powers

        def _do_mstep(self, stats: dict[str, Any]) -> None:
            super()._do_mstep(stats)
            self.transmat_: Array = _transitions(self.transmat_.diagonal()[:-1])
            emissions.maximise(stats["moments"])

    # One round a call, because the library logs a warning whenever a prior lowers the likelihood a little.
    model = MarkedHmm(len(stay) + 1, n_iter=1, params="t", init_params="")
    model.startprob_ = np.eye(len(stay) + 1)[0]
    model.transmat_ = _transitions(stay)
    return model
