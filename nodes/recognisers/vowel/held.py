"""Names a vowel by the sound that is held."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from sonant.nodes.ml.mlp import Mlp
from sonant.nodes.ml.vectors import Scaler
from sonant.nodes.recognisers.vowel.augment import (
    machine_sounds,
    with_filled_valleys,
    with_microphones,
    with_other_voices,
    with_tracking_errors,
)
from sonant.nodes.recognisers.vowel.features import NEUTRAL, Nuclei, cepstra, mean_formants, sizes
from sonant.protocol import Array, Parameters

HELD_PARTS = np.array([0.1, 0.4, 0.42, 0.08])
"""How much each part of a nucleus says of the vowel aimed at. The ends are on their way to and from it."""
HELD_CEPSTRA, HELD_DEPTH_DB = 20, 48
SPARSE_F0 = (230, 290)
"""Formants fade in between these. Below, harmonics show the envelope well, and a tracker adds only slips."""
BATCH = 5000
MACHINE_SOUNDS = 600
"""In each batch."""
RAISED = 0.3
"""Share of each batch that is moved to a high pitch."""


def steadied(nuclei: Nuclei, weights: Array) -> Nuclei:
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
    network: Mlp

    @classmethod
    def fit(cls, nuclei: Nuclei, targets: Array, classes: int, batches: int) -> Self:
        random = np.random.default_rng(0)

        def draw() -> tuple[Array, Array]:
            chosen = random.integers(len(targets), size=BATCH)
            vowels = steadied(nuclei.chosen(chosen), random.dirichlet(3 * HELD_PARTS, BATCH))
            vowels = with_other_voices(
                with_microphones(with_filled_valleys(vowels, random), random, 1), random, RAISED
            )
            vowels = with_tracking_errors(vowels, random)
            others = with_microphones(machine_sounds(MACHINE_SOUNDS, random), random, 0.15)
            answers = np.concatenate([targets[chosen], np.full(MACHINE_SOUNDS, classes)])
            return _held_features(Nuclei.joined([vowels, others])), answers

        scaler = Scaler.fit(draw()[0][:BATCH])
        # Scaling the cepstra only half way to unit variance keeps fine detail from counting as much as shape.
        gains = scaler.gain[:HELD_CEPSTRA]
        gains[:] = np.sqrt(gains / np.mean(1 / gains))

        def noisy_batches() -> Iterator[tuple[Array, Array]]:
            for _ in range(batches):
                features, answers = draw()
                yield scaler(features) + 0.15 * random.standard_normal(features.shape, np.float32), answers

        return cls(
            scaler,
            Mlp.fit(noisy_batches(), classes + 1, hidden=(128, 128), batch_size=270, rate=5e-3, decay=0.04),
        )

    def log_probabilities(self, nucleus: Nuclei) -> Array:
        return self.network.log_probabilities(self.scaler(_held_features(steadied(nucleus, HELD_PARTS))[0]))

    def store(self) -> Parameters:
        return {**self.scaler.store("held"), **self.network.store("held")}

    @classmethod
    def restore(cls, parameters: Parameters, classes: int) -> Self:
        width = HELD_CEPSTRA + 2 * len(NEUTRAL) + 1
        return cls(
            Scaler.restore(parameters, "held", width=width),
            Mlp.restore(parameters, width, classes + 1, "held"),
        )
