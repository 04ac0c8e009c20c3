"""Two views of a vowel: the sound that is held, and the way it moves."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from sonant.nodes.recognisers.base import Learnt
from sonant.nodes.recognisers.disguises import machine_sounds, muddied, recoloured, revoiced
from sonant.nodes.recognisers.mahalanobis import squared_distances
from sonant.nodes.recognisers.network import Network
from sonant.nodes.recognisers.nuclei import PARTS, Nuclei, cepstra, cosines
from sonant.nodes.recognisers.stored import damaged, stored_floats
from sonant.nodes.recognisers.vectors import Scaler
from sonant.protocol import Array

HELD_PARTS = np.array([0.1, 0.4, 0.42, 0.08])
"""How much each part of a nucleus says of the vowel aimed at. The ends are on their way to and from it."""
HELD_CEPSTRA, HELD_DEPTH_DB = 20, 48
LESSON = 5000
MACHINE_SOUNDS = 400
"""In each lesson."""
RAISED = 0.3
"""Share of each lesson that is moved to a high pitch."""

GLIDE_CEPSTRA = 16
GLIDE_TERMS = 3
"""Each cepstrum's mean, slope and curvature."""
GLIDE_DEPTHS_DB = (26, 50)
"""One set of Gaussians sees only the peaks, and the other the valleys too. They err on different vowels."""
PRIOR_TAKES = 150
"""With this many takes, a vowel's own covariance counts as much as the one that all vowels share."""

_STATIC = 1 + GLIDE_CEPSTRA
_GLIDE_WIDTH = 2 + GLIDE_TERMS * GLIDE_CEPSTRA


def _steadied(nuclei: Nuclei, weights: Array) -> Nuclei:
    return nuclei._replace(envelopes=weights.astype(np.float32)[..., None, :] @ nuclei.envelopes)


def _held_features(nuclei: Nuclei) -> Array:
    return np.column_stack([np.log(nuclei.f0), cepstra(nuclei, HELD_CEPSTRA, HELD_DEPTH_DB)[:, 0]])


@dataclass(frozen=True)
class HeldExpert:
    """Names a vowel by one envelope and F0, whatever the microphone. Its last class is "no vowel"."""

    scaler: Scaler
    network: Network

    @classmethod
    def fit(cls, nuclei: Nuclei, targets: Array, classes: int, lessons: int) -> Self:
        random = np.random.default_rng(0)

        def draw() -> tuple[Array, Array]:
            chosen = random.integers(len(targets), size=LESSON)
            vowels = _steadied(nuclei.chosen(chosen), random.dirichlet(3 * HELD_PARTS, LESSON))
            vowels = revoiced(recoloured(muddied(vowels, random), random, 1), random, RAISED)
            others = recoloured(machine_sounds(MACHINE_SOUNDS, random), random, 0.15)
            answers = np.concatenate([targets[chosen], np.full(MACHINE_SOUNDS, classes)])
            return _held_features(Nuclei.joined([vowels, others])), answers

        scaler = Scaler.fit(draw()[0][:LESSON])
        # Scaling the cepstra only half way to unit variance keeps fine detail from counting as much as shape.
        scaler.gain[1:] = np.sqrt(scaler.gain[1:] / np.mean(1 / scaler.gain[1:]))

        def teach() -> Iterator[tuple[Array, Array]]:
            for _ in range(lessons):
                features, answers = draw()
                yield scaler(features) + 0.15 * random.standard_normal(features.shape, np.float32), answers

        return cls(
            scaler, Network.fit(teach(), classes + 1, hidden=(128, 128), batch=270, rate=5e-3, decay=0.04)
        )

    def log_probabilities(self, nucleus: Nuclei) -> Array:
        return self.network.log_probabilities(self.scaler(_held_features(_steadied(nucleus, HELD_PARTS))[0]))

    def store(self) -> Learnt:
        return {**self.scaler.store("held"), **self.network.store("held")}

    @classmethod
    def restore(cls, learnt: Learnt, classes: int) -> Self:
        width = 1 + HELD_CEPSTRA
        return cls(Scaler.restore(learnt, width, "held"), Network.restore(learnt, width, classes + 1, "held"))


def _glide_features(nuclei: Nuclei, depth_db: float) -> Array:
    """Log F0, the cepstra's means, then their slopes and curvatures, and log duration."""
    terms = cosines(PARTS, GLIDE_TERMS).T @ cepstra(nuclei, GLIDE_CEPSTRA, depth_db)
    columns = [np.log(nuclei.f0), terms.reshape(len(terms), -1), np.log(nuclei.seconds)]
    return np.column_stack(columns).astype(np.float64)


def _gaussians(features: Array, targets: Array, takes: float) -> tuple[Array, Array]:
    """Means and covariances: one for each vowel, then a narrow and a wide one for a vowel held still."""
    groups = [features[targets == target] for target in range(targets.max() + 1)]
    means = np.array([group.mean(axis=0) for group in groups])
    own = np.array([np.cov(group.T) for group in groups])
    pooled = own.mean(axis=0)
    trust = takes / (takes + PRIOR_TAKES)
    ridge = np.diag(0.018 / trust * pooled.diagonal() + 0.05**2)

    still = np.zeros_like(pooled)
    still[:_STATIC, :_STATIC] = np.cov(features[:, :_STATIC].T)
    still[_STATIC:-1, _STATIC:-1] = pooled[_STATIC:-1, _STATIC:-1]
    still[-1, -1] = np.log(2) ** 2
    centre = np.zeros(_GLIDE_WIDTH)
    centre[:_STATIC], centre[-1] = means[:, :_STATIC].mean(axis=0), np.log(0.5)
    covariances = np.concatenate([trust * own + (1 - trust) * pooled, [still, 2 * still]])
    return np.vstack([means, centre, centre]), covariances + ridge


@dataclass(frozen=True)
class GlideExpert:
    """A Gaussian for each vowel as the corpus says it, movement and length included.

    Its last class is any vowel held still for any time, and so tells when the others do not apply.
    """

    means: Array
    """Shaped (depths, Gaussians, features)."""
    whiteners: Array

    @classmethod
    def fit(cls, nuclei: Nuclei, targets: Array, takes: float) -> Self:
        """`takes` counts the recordings of a vowel, without their copies."""
        chosen = np.tile(np.arange(len(targets)), -(-2 * LESSON // len(targets)))
        varied = recoloured(nuclei.chosen(chosen), np.random.default_rng(0), 0.2)
        fits = [_gaussians(_glide_features(varied, db), targets[chosen], takes) for db in GLIDE_DEPTHS_DB]
        means, covariances = map(np.array, zip(*fits, strict=True))
        return cls(means, np.tril(np.linalg.inv(np.linalg.cholesky(covariances))))

    def log_likelihoods(self, nucleus: Nuclei) -> Array:
        squared = [
            squared_distances(_glide_features(nucleus, depth_db)[0], means, whiteners)
            for depth_db, means, whiteners in zip(GLIDE_DEPTHS_DB, self.means, self.whiteners, strict=True)
        ]
        volumes = np.log(self.whiteners.diagonal(axis1=2, axis2=3)).sum(axis=2)
        logs = (volumes - np.array(squared) / 2).mean(axis=0)
        return np.append(logs[:-2], np.logaddexp(*logs[-2:]))

    def store(self) -> Learnt:
        return {f"glide.{name}": value.astype(np.float32) for name, value in vars(self).items()}

    @classmethod
    def restore(cls, learnt: Learnt, classes: int) -> Self:
        shape = (len(GLIDE_DEPTHS_DB), classes + 2, _GLIDE_WIDTH)
        whiteners = stored_floats(learnt, "glide.whiteners", *shape, _GLIDE_WIDTH, dtype=np.float64)
        if whiteners.diagonal(axis1=2, axis2=3).min() <= 0:
            raise damaged("glide.whiteners", "has a diagonal that is not positive")
        return cls(stored_floats(learnt, "glide.means", *shape, dtype=np.float64), whiteners)
