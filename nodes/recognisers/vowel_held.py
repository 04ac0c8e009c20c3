"""Names a vowel by the sound that is held."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from sonant.nodes.recognisers.base import Learnt
from sonant.nodes.recognisers.disguises import machine_sounds, mistracked, muddied, recoloured, revoiced
from sonant.nodes.recognisers.network import Network
from sonant.nodes.recognisers.nuclei import NEUTRAL, Nuclei, cepstra, mean_formants, sizes
from sonant.nodes.recognisers.vectors import Scaler
from sonant.protocol import Array

HELD_PARTS = np.array([0.1, 0.4, 0.42, 0.08])
"""How much each part of a nucleus says of the vowel aimed at. The ends are on their way to and from it."""
HELD_CEPSTRA, HELD_DEPTH_DB = 20, 48
SPARSE_F0 = (230, 290)
"""Formants fade in between these. Below, harmonics show the envelope well, and a tracker adds only slips."""
LESSON = 5000
MACHINE_SOUNDS = 600
"""In each lesson."""
RAISED = 0.3
"""Share of each lesson that is moved to a high pitch."""


def _steadied(nuclei: Nuclei, weights: Array) -> Nuclei:
    formants, trust = mean_formants(nuclei.formants, weights[..., None] * nuclei.trust)
    envelopes = weights.astype(np.float32)[..., None, :] @ nuclei.envelopes
    return nuclei._replace(envelopes=envelopes, formants=formants[:, None], trust=trust[:, None])


def _held_features(nuclei: Nuclei) -> Array:
    """Cepstra, F1 to F3 faded toward neutral as they grow doubtful, that fading, and log F0."""
    sparse = np.interp(nuclei.f0, SPARSE_F0, (0, 1)).astype(np.float32)[:, None]
    sure = np.clip(2 * sparse * nuclei.trust[:, 0] - 0.4, 0, 1)
    formants = sure * (nuclei.formants[:, 0] - NEUTRAL - np.log(sizes(nuclei.f0))[:, None])
    return np.column_stack(
        [cepstra(nuclei, HELD_CEPSTRA, HELD_DEPTH_DB)[:, 0], formants, sure, np.log(nuclei.f0)]
    )


@dataclass(frozen=True)
class HeldExpert:
    """Names a vowel by one envelope, F0 and a high voice's formants. Its last class is "no vowel"."""

    scaler: Scaler
    network: Network

    @classmethod
    def fit(cls, nuclei: Nuclei, targets: Array, classes: int, lessons: int) -> Self:
        random = np.random.default_rng(0)

        def draw() -> tuple[Array, Array]:
            chosen = random.integers(len(targets), size=LESSON)
            vowels = _steadied(nuclei.chosen(chosen), random.dirichlet(3 * HELD_PARTS, LESSON))
            vowels = revoiced(recoloured(muddied(vowels, random), random, 1), random, RAISED)
            vowels = mistracked(vowels, random)
            others = recoloured(machine_sounds(MACHINE_SOUNDS, random), random, 0.15)
            answers = np.concatenate([targets[chosen], np.full(MACHINE_SOUNDS, classes)])
            return _held_features(Nuclei.joined([vowels, others])), answers

        scaler = Scaler.fit(draw()[0][:LESSON])
        # Scaling the cepstra only half way to unit variance keeps fine detail from counting as much as shape.
        gains = scaler.gain[:HELD_CEPSTRA]
        gains[:] = np.sqrt(gains / np.mean(1 / gains))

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
        width = HELD_CEPSTRA + 2 * len(NEUTRAL) + 1
        return cls(Scaler.restore(learnt, width, "held"), Network.restore(learnt, width, classes + 1, "held"))
