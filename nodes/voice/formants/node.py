"""Formants."""

import numpy as np

from sonant.nodes.ml.mlp import Mlp, MlpStream
from sonant.nodes.ml.vectors import sigmoid
from sonant.nodes.voice import WEIGHTS
from sonant.nodes.voice.formants.guides import ENVELOPE, FORMANTS, Envelopes, Smoother
from sonant.nodes.voice.formants.poles import FITS, POLES, WIDE, PoleFinder
from sonant.nodes.voice.formants.refinement import SCALE, blend, gather_clues
from sonant.protocol import Array, FramesSpec, Item, Node, Share, SonantError, TrackSpec, node

VOICED = 0.2
"""The probability of voice from which a frame is analysed. It is low so as to take in creak and breath."""
_SHORTEST_MS = 20
_LARGEST_BLOCK = 512
_MERGED = 1.05


@node("formants")
class Formants(Node):
    """Track F1 to F4 wherever there is voice, with no ceiling or order to set for sex or age.

    Each frame gets seven all-pole fits, five of them weighted toward the closed phase of the glottal cycle so
    that harmonics do not pull them. A small network reads the envelope and F0 and says roughly where each
    formant lies; that belief is smoothed over time; and a second network blends the nearest pole of each fit
    and says how far to trust the result. Both were trained on synthetic speech and on two thirds of the
    speakers of Hillenbrand et al. (1995).

    Give it frames of 35 ms or more, and the track of a `pitch` node. Frames down to 20 ms work, less well.

    Columns: `f1` to `f4` in Hz, and `f1_confidence` to `f4_confidence`, the probability that the formant
    shows in the sound and that the value is within 10% of it. All are empty without voice or in a pure tone.
    A formant is also empty when it is lost in noise, or lies above 5.7 kHz or the top of the recording.
    """

    threshold: Share = 0.2
    """The confidence from which a formant is given."""

    def configure(self, frames: FramesSpec, pitch: TrackSpec) -> TrackSpec:
        if frames.window < frames.samples(_SHORTEST_MS):
            raise SonantError(f"it needs frames of {_SHORTEST_MS} ms at least. Set window_ms to 40.")
        self._f0, self._voicing = pitch.index("f0"), pitch.index("voicing")
        self._rate, self._find_poles = frames.rate, PoleFinder(frames)
        self._hop_ms = frames.hop_ms
        self.lookahead_ms = Smoother(frames.hop_ms).lag * frames.hop_ms
        names = [f"f{k + 1}" for k in range(FORMANTS)]
        return frames.track(*names, *(f"{name}_confidence" for name in names))

    def start(self, item: Item) -> None:
        self._top = 0.475 * min(WIDE, self._rate, item.source_rate or WIDE)
        self._find_poles.restart()
        self._describe = Envelopes()
        self._locate, self._judge = (
            MlpStream(Mlp.bundled(WEIGHTS / f"{name}.npz")) for name in ("guides", "refinement")
        )
        self._smoother = Smoother(self._hop_ms)
        self._poles, self._envelopes = np.empty((0, 2, FITS, POLES)), np.empty((0, ENVELOPE), np.float32)

    def process(self, frames: Array, pitch: Array) -> Array:
        parts = (slice(k, k + _LARGEST_BLOCK) for k in range(0, max(1, len(frames)), _LARGEST_BLOCK))
        return np.concatenate([self._take(frames[part], pitch[part]) for part in parts])

    def finish(self) -> Array:
        return self._settle(*self._smoother.drain())

    def _take(self, frames: Array, pitch: Array) -> Array:
        voiced = pitch[:, self._voicing] >= VOICED
        predictors, poles = self._find_poles(frames[voiced])
        envelopes = self._describe(predictors, np.clip(pitch[voiced, self._f0], 40, 1500))
        self._poles = np.concatenate([self._poles, poles])
        self._envelopes = np.concatenate([self._envelopes, envelopes])
        return self._settle(*self._smoother.push(voiced, self._locate(envelopes)))

    def _settle(self, voiced: Array, guides: Array) -> Array:
        rows = np.full((len(voiced), 2 * FORMANTS), np.nan, np.float32)
        rows[voiced] = self._measure(guides, gather_clues(guides, self._poles, self._envelopes))
        rows[np.flatnonzero(voiced)[np.isnan(self._poles[: len(guides), 0, 0, 0])]] = np.nan
        self._poles, self._envelopes = self._poles[len(guides) :], self._envelopes[len(guides) :]
        return rows

    def _measure(self, guides: Array, clues: Array) -> Array:
        verdicts = self._judge(clues)
        offsets, _ = blend(verdicts, clues)
        hertz = np.sort(np.exp(guides[..., 0] + offsets.reshape(-1, FORMANTS) / SCALE), axis=1)
        confidence = np.where(hertz < self._top, sigmoid(verdicts[:, -1]).reshape(-1, FORMANTS), 0)
        # Two formants on one peak are seldom both right.
        merged = hertz[:, 1:] < _MERGED * hertz[:, :-1]
        confidence[:, 1:][merged] *= 0.5
        confidence[:, :-1][merged] *= 0.5
        return np.hstack(
            [np.where((confidence >= self.threshold) & (hertz < self._top), hertz, np.nan), confidence]
        )
