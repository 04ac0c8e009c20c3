"""The default vowel recogniser."""

from collections.abc import Sequence

import numpy as np

from sonant.nodes.recognisers.base import Learnt
from sonant.nodes.recognisers.nuclei import Nuclei, find_nucleus
from sonant.nodes.recognisers.segments import Example, Guess, SegmentRecogniser
from sonant.nodes.recognisers.vectors import log_softmax
from sonant.nodes.recognisers.vowel_experts import GlideExpert, HeldExpert
from sonant.nodes.voice.envelope import COLUMNS
from sonant.protocol import Array, SonantError, TrackSpec, node

LONGEST_GLIDE_S = 0.6
RUNNING_MS = 200
LEAST_VOICED = 0.3
LEAST_VOICED_S = 0.03
GLIDE_WEIGHT, HELD_WEIGHT, STILL_ODDS = 0.5, 0.5, 0.0


@node("vowel")
class Vowel(SegmentRecogniser):
    """Name a vowel."""

    def prepare(self, track: TrackSpec) -> None:
        self._columns = [track.index(column) for column in ("f0", "envelope_level", *COLUMNS)]

    def _nucleus(self, rows: Array) -> Nuclei | None:
        rows = rows[:, self._columns]
        return find_nucleus(rows[:, 0], rows[:, 1], rows[:, 2:], self.track.hop_ms / 1000)

    def learn(self, examples: Sequence[Example]) -> Learnt:
        found = [(example, self._nucleus(example.rows)) for example in examples]
        voiced = [(example, nucleus) for example, nucleus in found if nucleus and nucleus.voiced[0] > 0]
        if unvoiced := set(self.labels) - {example.label for example, _ in voiced}:
            raise SonantError(
                f"no take of '{min(unvoiced)}' is voiced. This recogniser learns vowels: for other sounds, "
                "train the words graph."
            )
        nuclei = Nuclei.joined([nucleus for _, nucleus in voiced])
        targets = np.array([self.labels.index(example.label) for example, _ in voiced])
        originals = np.array([example.copy == 0 for example, _ in voiced])
        origins = np.array([example.origin for example, _ in voiced])
        return self.teach(nuclei, targets, originals, origins)

    def teach(self, nuclei: Nuclei, targets: Array, originals: Array, origins: Array) -> Learnt:
        classes = len(self.labels)
        brief = np.isin(origins, origins[originals & (nuclei.seconds <= LONGEST_GLIDE_S)])
        if np.bincount(targets[brief & originals], minlength=classes).min() < 10:
            brief[:] = True
        takes = max(1, int((brief & originals).sum()) // classes)
        glide = GlideExpert.fit(nuclei.chosen(brief), targets[brief], classes, takes)
        held = HeldExpert.fit(nuclei, targets, classes, int(np.clip(originals.sum() // 30, 15, 120)))
        return {**held.store(), **glide.store()}

    def adopt(self, learnt: Learnt) -> None:
        self._held = HeldExpert.restore(learnt, len(self.labels))
        self._glide = GlideExpert.restore(learnt, len(self.labels))

    def guess(self, rows: Array) -> Guess:
        return self._name(rows, whole=True)

    def running_guess(self, rows: Array) -> Guess:
        return self._name(rows[-max(1, self.track.rows(RUNNING_MS)) :], whole=False)

    def _name(self, rows: Array, *, whole: bool) -> Guess:
        if (nucleus := self._nucleus(rows)) is None:
            return Guess()
        held = self._held.log_probabilities(nucleus)
        chances = np.exp(log_softmax(held[:-1]))
        if whole:
            chances = combined(held[:-1], self._glide.log_likelihoods(nucleus))
        best = int(chances.argmax())
        voiced = (
            nucleus.voiced[0] >= LEAST_VOICED and nucleus.voiced[0] * nucleus.seconds[0] >= LEAST_VOICED_S
        )
        return Guess(self.labels[best], chances[best], bool(voiced and held[-1] < np.log(0.5)))


def combined(held: Array, glide: Array) -> Array:
    """Each vowel's probability: from both experts if it moves as in the corpus, else from its sound alone."""
    moving = np.logaddexp.reduce(glide[:-1]) - np.log(len(held))
    either = np.exp(log_softmax(GLIDE_WEIGHT * np.array([moving, glide[-1] + STILL_ODDS])))
    chances: Array = either @ np.exp(
        log_softmax(np.array([GLIDE_WEIGHT * glide[:-1] + HELD_WEIGHT * held, held]))
    )
    return chances
