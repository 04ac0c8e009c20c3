"""A source that needs no microphone or file."""

from typing import Annotated

import msgspec
import numpy as np

from sonant.nodes.sources.synthesis import synthesise
from sonant.nodes.sources.voices import GLOTTISES, TARGETS, Voice
from sonant.protocol import Array, AudioSpec, Millis, SonantError, SoundSource, node, suggest

MAX_SECONDS = 120


@node("synth")
class Synth(SoundSource):
    """Synthesise vowels, each after a pause, in place of a microphone or file.

    Liljencrants-Fant glottal pulses, with a little jitter and breath, pass through formant resonators in
    cascade. Pitch, length and formants are the averages of Hillenbrand et al. (1995) for the voice.
    """

    rate: Annotated[int, msgspec.Meta(ge=8000, le=96_000)] = 16_000
    """Samples a second."""
    vowels: Annotated[tuple[str, ...], msgspec.Meta(min_length=1, max_length=256)] = ("i", "ɑ", "u")
    """What to say, from i ɪ e ɛ æ ɑ ɔ o ʊ u ʌ ɝ."""
    voice: Voice = "woman"
    """Who says it."""
    f0: Annotated[float, msgspec.Meta(ge=40, le=1500)] | None = None
    """Pitch in Hz. By default, the voice's own for each vowel."""
    duration_ms: Millis | None = None
    """Length of a vowel. By default, its usual length in a word."""
    pause_ms: Millis = 400
    """Silence before each vowel and after the last."""
    glide: bool = True
    """Whether formants move as they do in a word, or hold still."""
    seed: Annotated[int, msgspec.Meta(ge=0)] = 0
    """Settles the jitter and breath."""

    def configure(self) -> AudioSpec:
        known = TARGETS[self.voice]
        for vowel in self.vowels:
            if vowel not in known:
                raise SonantError(f"it cannot say '{vowel}'. {suggest(vowel, known)}")
        if self.spans()[-1][1] > MAX_SECONDS:
            raise SonantError(f"it makes at most {MAX_SECONDS} s of sound. Ask for fewer or shorter vowels.")
        return AudioSpec(self.rate)

    def spans(self) -> list[tuple[float, float]]:
        """When each vowel starts and ends, in seconds."""
        spans, end = [], 0.0
        for vowel in self.vowels:
            start = end + self.pause_ms / 1000
            end = start + (self.duration_ms or TARGETS[self.voice][vowel].duration_ms) / 1000
            spans.append((start, end))
        return spans

    def sound(self) -> Array:
        """The whole signal."""
        spans = self.spans()
        sound = np.zeros(round((spans[-1][1] + self.pause_ms / 1000) * self.rate) + 4, np.float32)
        for place, (vowel, (start, end)) in enumerate(zip(self.vowels, spans, strict=True)):
            target = TARGETS[self.voice][vowel]
            said = synthesise(
                self.f0 or target.f0,
                target.glide() if self.glide else target.formants,
                seconds=end - start,
                rate=self.rate,
                glottis=GLOTTISES[self.voice],
                seed=self.seed + place,
            )
            first = round(start * self.rate)
            sound[first : first + len(said)] = said
        return sound[:-4]
