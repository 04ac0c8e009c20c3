"""Support vector machines, fitted by scikit-learn and kept as plain arrays. Classes count from zero."""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from sonant.nodes.ml.stored import Stored, stored
from sonant.nodes.ml.vectors import log_softmax
from sonant.protocol import Array

# The grid that cross-validation searches. The usual value comes first, so that it wins a tie.
_COSTS = (10.0, 1.0, 100.0)
_WIDTHS = (1.0, 3.0, 10.0, 0.3)
_SLOPES = (4.0, 1.0, 2.0, 3.0, 6.0, 8.0, 12.0)
_FOLDS = 3
_TUNED_ON = 1500
"""The most examples that the search uses, since libsvm's time grows with their square."""


def squared_distances(some: Array, others: Array) -> Array:
    """Between each row of one array and each row of another."""
    distances: Array = np.square(some).sum(axis=1)[:, None] + np.square(others).sum(axis=1)
    distances -= 2 * some @ others.T
    return distances.clip(0, None, out=distances)


@dataclass(frozen=True)
class Svm(Stored):
    """One machine for each pair of classes, on a Gaussian kernel, in libsvm's layout."""

    key = "machine"
    support: Array = stored("vectors", "width")
    """The support vectors, class by class."""
    counts: Array = stored("classes", below=2**31)
    """How many each class has."""
    duals: Array = stored("rivals", "vectors", dtype=np.float64)
    intercepts: Array = stored("pairs", dtype=np.float64)
    gamma: float = stored(dtype=np.float64, within=(0, 1e6))
    slope: float = stored(dtype=np.float64, within=(0, 1e6))
    """Log odds for each unit of margin."""

    @classmethod
    def fit(
        cls, vectors: Array, targets: Array, *, cost: float = 10.0, width: float = 1.0, slope: float = 4.0
    ) -> Self:
        """Fit to standardised vectors, with every class present. Gamma is 1 / (`width` × their length)."""
        from sklearn.svm import SVC

        gamma = 1 / (width * vectors.shape[1])
        library = SVC(C=cost, gamma=gamma).fit(vectors, targets)
        # With two classes the library turns libsvm's signs round.
        sign = -1 if len(library.classes_) == 2 else 1
        support, counts = library.support_vectors_.astype(np.float32), library.n_support_.astype(np.int64)
        return cls(support, counts, sign * library.dual_coef_, sign * library.intercept_, gamma, slope)

    @classmethod
    def tuned(cls, vectors: Array, targets: Array, groups: Array) -> Self:
        """Choose cost, width and slope by cross-validation in which each group stays whole, then fit.

        With too few groups to hold out some of every class, it takes the defaults of `fit`.
        """
        folds = _held_out(targets, groups)
        if not folds:
            return cls.fit(vectors, targets)
        truth = np.concatenate([targets[test] for _, test in folds])
        losses = {}
        for cost, width in product(_COSTS, _WIDTHS):
            margins = np.concatenate(
                [
                    cls.fit(vectors[train], targets[train], cost=cost, width=width).margins(vectors[test])
                    for train, test in folds
                ]
            )
            for slope in _SLOPES:
                losses[cost, width, slope] = -_coupled(margins, slope)[np.arange(len(truth)), truth].mean()
        cost, width, slope = min(losses, key=losses.__getitem__)
        return cls.fit(vectors, targets, cost=cost, width=width, slope=slope)

    def margins(self, vectors: Array) -> Array:
        """By how much class i beats class j, shaped (vectors, i, j)."""
        similarity = np.exp(-self.gamma * squared_distances(vectors, self.support).astype(np.float64))
        ends = np.cumsum(self.counts)
        owned = [slice(end - count, end) for count, end in zip(self.counts, ends, strict=True)]
        sums = np.stack([similarity[:, own] @ self.duals[:, own].T for own in owned], axis=1)
        first, second = np.triu_indices(len(self.counts), 1)
        margins = np.zeros((len(vectors), len(self.counts), len(self.counts)))
        margins[:, first, second] = sums[:, first, second - 1] + sums[:, second, first] + self.intercepts
        return margins - margins.transpose(0, 2, 1)

    def decide(self, vector: Array) -> tuple[int, float]:
        """The class that wins most pairs, as the library would choose, and its probability."""
        margins = self.margins(vector[None])
        best = int((margins[0] > 0).sum(axis=1).argmax())
        return best, float(np.exp(_coupled(margins, self.slope)[0, best]))

    def fault(self) -> str:
        classes = len(self.counts)
        sizes = self.counts.sum(), len(self.duals), len(self.intercepts)
        fits = sizes == (len(self.support), classes - 1, classes * (classes - 1) // 2)
        return "" if fits else "has sizes that do not agree with its classes"


@dataclass(frozen=True)
class OneVersusRestSvm(Stored):
    """One machine for each class against the rest, on a kernel that the caller computes."""

    key = "machines"
    duals: Array = stored("examples", "classes", dtype=np.float64)
    intercepts: Array = stored("classes", dtype=np.float64)

    @classmethod
    def fit(cls, gram: Array, targets: Array, *, cost: float = 10.0) -> Self:
        """Fit to the kernel between every pair of examples, with every class present."""
        from sklearn.svm import SVC

        classes = int(targets.max()) + 1
        duals, intercepts = np.zeros((len(gram), classes)), np.zeros(classes)
        for target in range(classes):
            library = SVC(C=cost, kernel="precomputed").fit(gram, targets == target)
            duals[library.support_, target] = library.dual_coef_[0]
            intercepts[target] = library.intercept_[0]
        return cls(duals, intercepts)

    def margins(self, similarities: Array) -> Array:
        """Each class's margin, given the kernel between a sound, or many, and every training example."""
        margins: Array = similarities @ self.duals + self.intercepts
        return margins

    def decide(self, similarities: Array) -> tuple[int, float]:
        """The class with the widest margin, and its share of a softmax over the margins."""
        margins = self.margins(similarities)
        return int(margins.argmax()), float(np.exp(log_softmax(3 * margins).max()))


def _coupled(margins: Array, slope: float) -> Array:
    """Log probabilities of classes from margins in pairs: p(i) is in proportion to 1 / Σ odds(j : i)."""
    return log_softmax(-np.logaddexp.reduce(-slope * margins, axis=-1))


def _held_out(targets: Array, groups: Array) -> list[tuple[Array, Array]]:
    """Indices to train and test on, from a sample of the examples if there are many."""
    names, group = np.unique(groups, return_inverse=True)
    rank = np.random.default_rng(0).permutation(len(names))[group]
    sample = np.random.default_rng(0).permutation(len(targets))[:_TUNED_ON]
    # Dealing the groups out class by class gives each fold some of every class.
    dealt = dict.fromkeys(rank[np.lexsort((rank, targets))].tolist())
    fold = np.argsort(list(dealt))[rank[sample]] % _FOLDS
    folds = [(sample[fold != held], sample[fold == held]) for held in range(_FOLDS)]
    return [(train, test) for train, test in folds if len(test) and set(targets[train]) == set(targets)]
