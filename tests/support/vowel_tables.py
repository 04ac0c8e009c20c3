"""Annotated recordings of vowels whose formants are known."""

import numpy as np
import soundfile
from praatio import textgrid

from sonant.nodes.sources.synthesis import synthesise

RATE = 16000
FORMANTS = {"i": (290, 2290, 3010, 3700), "a": (730, 1090, 2440, 3400), "u": (320, 870, 2240, 3400)}


def say(vowel, f0=120):
    return synthesise(f0, FORMANTS[vowel], seconds=0.25)


def write_take(path, sounds, rate=RATE, word="h{}d"):
    """Each (label, samples) between pauses, with a TextGrid. Returns their spans."""
    pause, spans, parts = np.zeros(rate // 5), [], []
    for _, samples in sounds:
        start = sum(map(len, parts)) + len(pause)
        spans.append((start / rate, (start + len(samples)) / rate))
        parts += [pause, samples]
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, sound := np.concatenate([*parts, pause]), rate)
    labelled, grid = list(zip(spans, (label for label, _ in sounds), strict=True)), textgrid.Textgrid()
    words = [(start - 0.08, end + 0.08, word.format(label)) for (start, end), label in labelled]
    for name, intervals in (("words", words), ("phones", [(*span, label) for span, label in labelled])):
        grid.addTier(textgrid.IntervalTier(name, intervals, 0, len(sound) / rate))
    grid.save(str(path.with_suffix(".TextGrid")), "short_textgrid", includeBlankSpaces=True)
    return spans
