"""The nearest class by Mahalanobis distance."""

from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec
import numpy as np

from sonant.nodes.ml.stored import stored_floats
from sonant.nodes.recognisers.segments import Example, Guess, SegmentRecogniser
from sonant.protocol import Array, Parameters, SonantError, node

RUNNING_MS = 150
SMALLEST_VARIANCE = 1e-12


def complete(rows: Array) -> Array:
    """The rows that have all their values."""
    return rows[np.isfinite(rows).all(axis=1)].astype(np.float64)


def whitener(vectors: Array, prior: Array, *, full: bool) -> Array:
    """The matrix `W` for which `|W (v - mean)|` is the Mahalanobis distance from `vectors`.

    `prior` holds a variance for each column and counts as one more vector, so one take is enough.
    """
    centred = vectors - vectors.mean(axis=0)
    scatter = centred.T @ centred if full else np.diag((centred**2).sum(axis=0))
    return np.linalg.inv(np.linalg.cholesky((scatter + np.diag(prior)) / len(vectors)))


def squared_distances(vector: Array, means: Array, whiteners: Array) -> Array:
    """Equation 6 of Ferreira (2008), to each class."""
    squared: Array = (np.einsum("cij,cj->ci", whiteners, vector - means) ** 2).sum(axis=1)
    return squared


@node("mahalanobis")
class Mahalanobis(SegmentRecogniser):
    """Name a steady sound by the class nearest in Mahalanobis distance, as in Ferreira (2008).

    Inputs: a track and, optionally, an endpointer. A segment is one vector, the median of its complete rows.
    The `psc` study also decides frame by frame, as the paper does. Each class has its own mean and
    covariance, steadied by the variance of all rows about their class means, which counts as one more take.
    Confidence is the best class's share of `exp(-distance² / 2)`.
    """

    covariance: Literal["diagonal", "full"] = "diagonal"
    """Whether to ignore the correlation between columns, or to model it."""
    reject_beyond: Annotated[float, msgspec.Meta(gt=0)] = 6.0
    """Reject a sound further than this from every class, in standard deviations, RMS over the columns."""

    def learn(self, examples: Sequence[Example]) -> Parameters:
        segments: dict[str, list[Array]] = {label: [] for label in self.labels}
        for example in examples:
            if len(rows := complete(example.rows)):
                segments[example.label].append(rows)
        if unheard := [label for label, found in segments.items() if not found]:
            raise SonantError(
                f"no take of '{unheard[0]}' has a frame with all of {', '.join(self.track.columns)}. "
                "Check that its recordings hold voiced sound."
            )
        classes = [np.array([np.median(rows, axis=0) for rows in found]) for found in segments.values()]
        means = np.array([vectors.mean(axis=0) for vectors in classes])
        offsets = [np.concatenate(found) - mean for found, mean in zip(segments.values(), means, strict=True)]
        prior = (np.concatenate(offsets) ** 2).mean(axis=0) + 1e-4 * means.var(axis=0) + SMALLEST_VARIANCE
        whiteners = [whitener(vectors, prior, full=self.covariance == "full") for vectors in classes]
        return {"means": means, "whiteners": np.array(whiteners)}

    def adopt(self, parameters: Parameters) -> None:
        classes, width = len(self.labels), len(self.track.columns)
        self._means = stored_floats(parameters, "means", classes, width, dtype=np.float64)
        self._whiteners = stored_floats(parameters, "whiteners", classes, width, width, dtype=np.float64)

    def guess(self, rows: Array) -> Guess:
        if not len(rows := complete(rows)):
            return Guess()
        squared = squared_distances(np.median(rows, axis=0), self._means, self._whiteners)
        best = int(squared.argmin())
        confidence = 1 / np.exp((squared[best] - squared) / 2).sum()
        return Guess(
            self.labels[best], confidence, bool(squared[best] <= self.reject_beyond**2 * rows.shape[1])
        )

    def running_guess(self, rows: Array) -> Guess:
        return self.guess(rows[-max(1, self.track.rows(RUNNING_MS)) :])
