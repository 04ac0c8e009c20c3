"""Two views of a vowel: the sound that is held, and the way it moves."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from sonant.nodes.recognisers.base import Learnt
from sonant.nodes.recognisers.disguises import machine_sounds, recoloured, revoiced
from sonant.nodes.recognisers.mahalanobis import squared_distances
from sonant.nodes.recognisers.network import Network
from sonant.nodes.recognisers.nuclei import PARTS, Nuclei, cepstra, cosines
from sonant.nodes.recognisers.stored import stored_floats
from sonant.nodes.recognisers.vectors import Scaler
from sonant.protocol import Array

HELD_PARTS = np.array([1, 1, 0.7, 0.05], np.float32) / 2.75
"""How much each part of a nucleus says of the vowel aimed at. The last is on its way to what follows."""
HELD_CEPSTRA = 20
LESSON = 5000
HIDDEN, NOISE, DECAY, RAISED, MACHINES, HWARP = (128, 128), 0.15, 0.01, 0.3, 12, 0.15

GLIDE_CEPSTRA = 16
GLIDE_TERMS = 3
"""Each cepstrum's mean, slope and curvature."""
STATIC = 1 + GLIDE_CEPSTRA
GLIDE_WIDTH = 2 + GLIDE_TERMS * GLIDE_CEPSTRA
OWN, RIDGE, GDEPTH, GRAISED, GWARP, GDB, DRAWS = 150, 0.05, 0.25, 0.0, 0.3, 50, 30000
STILL = 1.0


def _held_features(nuclei: Nuclei) -> Array:
    return np.column_stack(
        [np.log(nuclei.f0), cepstra(nuclei, count=HELD_CEPSTRA, warp=HWARP, depth_db=60)[:, 0]]
    )


def _steadied(nuclei: Nuclei, weights: Array) -> Nuclei:
    return nuclei._replace(envelopes=weights.astype(np.float32)[..., None, :] @ nuclei.envelopes)


@dataclass(frozen=True)
class HeldExpert:
    """Names a vowel by one envelope and F0, whatever the microphone. Its last class is "no vowel"."""

    scaler: Scaler
    network: Network

    @classmethod
    def fit(cls, nuclei: Nuclei, targets: Array, classes: int, lessons: int) -> Self:
        random = np.random.default_rng(0)
        chances = 1 / (classes * np.bincount(targets)[targets])

        def draw() -> tuple[Array, Array]:
            chosen = random.choice(len(targets), LESSON, p=chances)
            vowels = _steadied(nuclei.chosen(chosen), random.dirichlet(3 * HELD_PARTS, LESSON))
            vowels = revoiced(recoloured(vowels, random, HDEPTH), random, RAISED)
            others = recoloured(machine_sounds(LESSON // MACHINES, random), random, 0.15)
            answers = np.concatenate([targets[chosen], np.full(len(others.f0), classes)])
            return _held_features(Nuclei.joined([vowels, others])), answers

        scaler = Scaler.fit(draw()[0][:LESSON])
        # Scaling the cepstra only half way to unit variance keeps fine detail from counting as much as shape.
        scaler.gain[1:] = np.sqrt(scaler.gain[1:] / np.mean(1 / scaler.gain[1:]))

        def teach() -> Iterator[tuple[Array, Array]]:
            for _ in range(lessons):
                features, answers = draw()
                yield scaler(features) + NOISE * random.standard_normal(features.shape, np.float32), answers

        return cls(
            scaler, Network.fit(teach(), classes + 1, hidden=HIDDEN, batch=250, rate=5e-3, decay=DECAY)
        )

    def log_probabilities(self, nucleus: Nuclei) -> Array:
        return self.network.log_probabilities(self.scaler(_held_features(_steadied(nucleus, HELD_PARTS))[0]))

    def store(self) -> Learnt:
        return {**self.scaler.store("held"), **self.network.store("held")}

    @classmethod
    def restore(cls, learnt: Learnt, classes: int) -> Self:
        width = 1 + HELD_CEPSTRA
        return cls(Scaler.restore(learnt, width, "held"), Network.restore(learnt, width, classes + 1, "held"))


HDEPTH = 1.0


def _glide_features(nuclei: Nuclei) -> Array:
    """Log F0, the cepstra's means, then their slopes and curvatures, and log duration."""
    terms = cosines(PARTS, GLIDE_TERMS).T @ cepstra(nuclei, count=GLIDE_CEPSTRA, warp=GWARP, depth_db=GDB)
    columns = [np.log(nuclei.f0), terms.reshape(len(terms), -1), np.log(nuclei.seconds)]
    return np.column_stack(columns).astype(np.float64)


@dataclass(frozen=True)
class GlideExpert:
    """A Gaussian for each vowel as the corpus says it, movement and length included.

    One more stands for any vowel held still for any time, and so tells when the others do not apply.
    """

    means: Array
    whiteners: Array
    offsets: Array

    @classmethod
    def fit(cls, nuclei: Nuclei, targets: Array, classes: int, takes: int) -> Self:
        """`takes` counts the recordings of a class, without their copies."""
        random = np.random.default_rng(0)
        chosen = np.resize(np.arange(len(targets)), max(len(targets), DRAWS))
        varied = recoloured(nuclei.chosen(chosen), random, GDEPTH)
        if GRAISED:
            varied = revoiced(varied, random, GRAISED)
        features = _glide_features(varied)
        features[:, 0] += random.normal(0, 0.05, len(features))
        groups = [features[targets[chosen] == target] for target in range(classes)]
        means = np.array([group.mean(axis=0) for group in groups])
        own = np.array([np.cov(group.T) for group in groups])
        pooled = own.mean(axis=0)
        share = takes / (takes + OWN)
        covariances = (
            share * own + (1 - share) * pooled + np.diag(RIDGE / share * 0.35 * pooled.diagonal() + 1e-3)
        )

        still = np.zeros_like(pooled)
        still[:STATIC, :STATIC] = np.cov(features[:, :STATIC].T)
        still[STATIC:-1, STATIC:-1] = STILL * pooled[STATIC:-1, STATIC:-1]
        still += np.diag(RIDGE / share * 0.35 * pooled.diagonal() + 1e-3)
        still[-1, -1] = 0.7**2
        centre = np.concatenate(
            [means[:, :STATIC].mean(axis=0), np.zeros(GLIDE_WIDTH - STATIC - 1), [np.log(0.5)]]
        )

        factors = np.linalg.cholesky(np.concatenate([covariances, still[None]]))
        offsets = -np.log(factors.diagonal(axis1=1, axis2=2)).sum(axis=1)
        return cls(np.vstack([means, centre]), np.linalg.inv(factors), offsets)

    def log_likelihoods(self, nucleus: Nuclei) -> Array:
        return self.offsets - squared_distances(_glide_features(nucleus)[0], self.means, self.whiteners) / 2

    def store(self) -> Learnt:
        return {f"glide.{name}": value.astype(np.float32) for name, value in vars(self).items()}

    @classmethod
    def restore(cls, learnt: Learnt, classes: int) -> Self:
        return cls(
            stored_floats(learnt, "glide.means", classes + 1, GLIDE_WIDTH, dtype=np.float64),
            stored_floats(learnt, "glide.whiteners", classes + 1, GLIDE_WIDTH, GLIDE_WIDTH, dtype=np.float64),
            stored_floats(learnt, "glide.offsets", classes + 1, dtype=np.float64),
        )
