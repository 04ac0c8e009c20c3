"""Support vector machines, fitted by scikit-learn and kept as plain arrays. Classes count from zero."""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from sonant.nodes.recognisers.base import Learnt
from sonant.nodes.recognisers.stored import damaged, stored_floats, stored_integers
from sonant.nodes.recognisers.vectors import log_softmax
from sonant.protocol import Array

_COSTS = (10.0, 1.0, 100.0)
_WIDTHS = (1.0, 3.0, 10.0, 0.3)
_SLOPES = (4.0, 1.0, 2.0, 3.0, 6.0, 8.0, 12.0)
_FOLDS = 3
_TUNED_ON = 1500


def squared_distances(some: Array, others: Array) -> Array:
    """Between each row of one array and each row of another."""
    distances: Array = np.square(some).sum(axis=1)[:, None] + np.square(others).sum(axis=1)
    distances -= 2 * some @ others.T
    return distances.clip(0, None, out=distances)


@dataclass(frozen=True)
class RbfMachine:
    """One machine for each pair of classes, on a Gaussian kernel, in libsvm's layout."""

    support: Array
    """The support vectors, class by class."""
    counts: Array
    """How many each class has."""
    duals: Array
    intercepts: Array
    gamma: float
    slope: float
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

    def store(self, name: str = "machine") -> Learnt:
        return {f"{name}.{field}": value for field, value in vars(self).items()}

    @classmethod
    def restore(cls, learnt: Learnt, width: int, classes: int, name: str = "machine") -> Self:
        support = stored_floats(learnt, f"{name}.support", None, width)
        counts = stored_integers(learnt, f"{name}.counts", classes, below=len(support) + 1)
        if counts.sum() != len(support):
            raise damaged(f"{name}.counts", "does not add up to the number of support vectors")
        return cls(
            support,
            counts,
            stored_floats(learnt, f"{name}.duals", classes - 1, len(support), dtype=np.float64),
            stored_floats(learnt, f"{name}.intercepts", classes * (classes - 1) // 2, dtype=np.float64),
            float(stored_floats(learnt, f"{name}.gamma", dtype=np.float64, within=(0, 1e6))),
            float(stored_floats(learnt, f"{name}.slope", dtype=np.float64, within=(0, 1e6))),
        )


@dataclass(frozen=True)
class OneVersusAll:
    """One machine for each class against the rest, on a kernel that the caller computes."""

    duals: Array
    """Shaped (training examples, classes)."""
    intercepts: Array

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

    def store(self, name: str = "machines") -> Learnt:
        return {f"{name}.duals": self.duals, f"{name}.intercepts": self.intercepts}

    @classmethod
    def restore(cls, learnt: Learnt, examples: int, classes: int, name: str = "machines") -> Self:
        return cls(
            stored_floats(learnt, f"{name}.duals", examples, classes, dtype=np.float64),
            stored_floats(learnt, f"{name}.intercepts", classes, dtype=np.float64),
        )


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
