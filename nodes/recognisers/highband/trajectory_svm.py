"""Recognition from the trajectory of the high band."""

import functools
from collections.abc import Sequence
from typing import Annotated

import msgspec
import numpy as np

from sonant.nodes.ml.stored import stored_floats
from sonant.nodes.ml.svm import Svm
from sonant.nodes.ml.vectors import Scaler
from sonant.nodes.recognisers.highband.features import as_vector, describe, emphasis
from sonant.nodes.recognisers.segments import Example, Guess, SegmentRecogniser
from sonant.nodes.voice.envelope_pitch import PULSE_COLUMNS
from sonant.protocol import Array, Parameters, Share, SonantError, TrackSpec, node

_VOICE_COLUMNS = ("f0", "periodicity", *PULSE_COLUMNS)
_SLOPE = 2.5
"""Log odds for each unit of margin. It sets the confidence, never the decision."""
_FAR = 4.0
"""Standard deviations, past which a measure is strange."""
_MOST_GAIN = 5.0
"""Keeps one measure that happens to part a small training set from outweighing the rest."""
_REMEMBERED_ROWS = 150
"""Longer segments are not cached, which bounds the cache's memory."""


def _groups(rows: Array) -> dict[str, Array]:
    """Of rows that hold the voice columns and then the bands."""
    voice, bands = np.split(rows.astype(np.float64), [len(_VOICE_COLUMNS)], axis=1)
    return describe(bands, voice[:, 0], voice[:, 1], voice[:, 2:])


@functools.lru_cache(maxsize=2048)
def _summary(rows: bytes, columns: int) -> Array:
    """Remembered, since every fold of a cross-validation asks about the same segments."""
    return as_vector(_groups(np.frombuffer(rows, np.float32).reshape(-1, columns)))


def separation(vectors: Array, targets: Array) -> Array:
    """For each standardised measure, how many times more it varies in all than within a class."""
    means = np.array([vectors[targets == target].mean(axis=0) for target in range(targets.max() + 1)])
    within = np.square(vectors - means[targets]).sum(axis=0) / max(1, len(vectors) - len(means))
    return np.asarray(1 / within.clip(1 / _MOST_GAIN, 1))


@node("trajectory-svm")
class TrajectorySvm(SegmentRecogniser):
    """Name a syllable from its high band, with support vector machines on its aligned trajectory.

    It takes `fbank` joined with `envelope-pitch`, at a hop of 10 ms. Where `svm` cuts a segment into equal
    stretches, this finds the voiced nucleus and describes its pitch, length and spectrum, how its cepstra
    move, and how the sounds before and after it differ. Each measure is weighed by how well it parts the
    training labels. None depends on the level of the recording.
    """

    cost: Annotated[float, msgspec.Meta(gt=0, le=1e6)] = 3.0
    """The machines' penalty for a training segment on the wrong side of the margin."""
    width: Annotated[float, msgspec.Meta(ge=0.01, le=100)] = 1.4
    """The squared distance at which the kernel is 1/e, in total variances of the training vectors."""
    strange: Share = 0.1
    """A sound is rejected if more than this share of its measures lie 4 deviations from the training mean."""

    def prepare(self, track: TrackSpec) -> None:
        if not track.bands or not set(_VOICE_COLUMNS) <= set(track.columns):
            raise SonantError("its track must join an 'fbank' node and an 'envelope-pitch' node.")
        self._columns = [track.index(column) for column in (*_VOICE_COLUMNS, *track.bands)]

    @functools.cached_property
    def _emphasis(self) -> Array:
        return emphasis(_groups(np.ones((1, len(self._columns)))))

    def learn(self, examples: Sequence[Example]) -> Parameters:
        kept = [(vector, each) for each in examples if (vector := self._vector(each.rows)) is not None]
        if unheard := set(self.labels) - {each.label for _, each in kept}:
            raise SonantError(f"no take of '{min(unheard)}' has any sound in the band.")
        vectors = np.array([vector for vector, _ in kept])
        targets = np.array([self.labels.index(each.label) for _, each in kept])
        scaler = Scaler.fit(vectors)
        weights = self._emphasis * separation(scaler(vectors), targets)
        weights = (weights / np.sqrt(np.mean(weights**2))).astype(np.float32)
        machine = Svm.fit(scaler(vectors) * weights, targets, cost=self.cost, width=self.width, slope=_SLOPE)
        return scaler.store() | machine.store() | {"weights": weights}

    def adopt(self, parameters: Parameters) -> None:
        width = len(self._emphasis)
        self._scaler = Scaler.restore(parameters, width=width)
        self._weights = stored_floats(parameters, "weights", width, within=(0, 100))
        self._svm = Svm.restore(parameters, width=width, classes=len(self.labels))

    def guess(self, rows: Array) -> Guess:
        if (vector := self._vector(rows)) is None:
            return Guess()
        scaled = self._scaler(vector)
        target, confidence = self._svm.decide(scaled * self._weights)
        return Guess(self.labels[target], confidence, bool(np.mean(np.abs(scaled) > _FAR) <= self.strange))

    def _vector(self, rows: Array) -> Array | None:
        rows = np.ascontiguousarray(rows[:, self._columns], np.float32)
        rows = rows[np.isfinite(rows).all(axis=1)]
        if not len(rows):
            return None
        summarise = _summary if len(rows) <= _REMEMBERED_ROWS else _summary.__wrapped__
        return summarise(rows.tobytes(), rows.shape[1])
