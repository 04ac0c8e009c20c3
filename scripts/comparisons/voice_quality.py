"""Compare `sonant.voice` with Praat on real voices, and with the truth on synthetic ones, in one run.

    python -m scripts.comparisons.voice_quality [real] [synthetic] [speed]

It needs the `test` extra and $SONANT_CORPORA.
"""

import sys
import time
from pathlib import Path

import numpy as np
import soundfile
from scipy.stats import spearmanr

import sonant
from scripts import CORPORA, ROOT

sys.path.append(str(ROOT / "tests"))

from support.phonation import phonation
from support.praat import praat_cpps, praat_cycles

SETS = {
    "`voiced`": "voiced/*.flac",
    "`rated` vowels": "rated/*vowel.flac",
    "`rated` sentences": "rated/*sentence.flac",
    "`rated`, all": "rated/*.flac",
}
CYCLES = ("hnr", "jitter", "shimmer")


def line(*cells: object) -> None:
    print("|", " | ".join(f"{c:.2f}" if isinstance(c, float) else str(c) for c in cells), "|", flush=True)


def heading(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    line(*columns)
    line(*["---"] * len(columns))


def from_praat(path: Path) -> dict[str, float]:
    sound, rate = soundfile.read(path)
    centred = praat_cycles(sound - sound.mean(), rate)
    return {
        "cpps": praat_cpps(sound, rate),
        "cpps to 0": praat_cpps(sound, rate, trend_to=0),
        **praat_cycles(sound, rate),
        **{f"{name} centred": value for name, value in centred.items()},
    }


def real() -> None:
    files = {name: sorted(CORPORA.glob(pattern)) for name, pattern in SETS.items()}
    theirs = {path: from_praat(path) for path in {path for paths in files.values() for path in paths}}
    ranked = [*CYCLES, *(f"{name} centred" for name in CYCLES)]
    heading("Mean absolute difference in dB, then Spearman", "", "Files", "cpps", "cpps to 0", *ranked)
    for name, paths in files.items():
        ours = sonant.voice(paths)
        praat = {key: np.array([theirs[path][key] for path in paths]) for key in theirs[paths[0]]}
        errors = [float(np.abs(ours["cpps"] - praat[key]).mean()) for key in ("cpps", "cpps to 0")]
        ranks = [spearmanr(ours[key.split()[0]], praat[key], nan_policy="omit")[0] for key in ranked]
        line(name, len(paths), *errors, *ranks)
        if missing := sum(np.isnan(ours[key] + praat[key]) for key in CYCLES).astype(bool).sum():
            print(f"  {missing} lacked a value from one side or the other.")
        itself = spearmanr(praat["shimmer"], praat["shimmer centred"], nan_policy="omit")[0]
        print(f"  Praat's shimmer against its own on centred sound: {itself:.2f}")


def synthetic() -> None:
    heading("Synthetic vowels: true / Sonant / Praat", "F0", "Cycles", "Jitter, %", "Shimmer, %", "HNR, dB")
    for overlap in (False, True):
        for f0 in (100, 220, 400):
            cells = []
            for name, amount in {"jitter": 1, "shimmer": 4, "hnr": 20}.items():
                made = phonation(f0, overlap=overlap, **{name: amount})
                found = sonant.voice(made.sound, rate=44100)[name][0], praat_cycles(made.sound, 44100)[name]
                cells.append(" / ".join(f"{each:.2f}" for each in (getattr(made, name, amount), *found)))
            line(f"{f0} Hz", "overlapping" if overlap else "apart", *cells)


def speed() -> None:
    paths = sorted(CORPORA.glob(SETS["`rated` vowels"]))
    sonant.voice(paths[0])
    began = time.process_time()
    table = sonant.voice(paths)
    ours, began = time.process_time() - began, time.process_time()
    for sound, rate in map(soundfile.read, paths):
        praat_cpps(sound, rate), praat_cycles(sound, rate)
    theirs = time.process_time() - began
    heading("Processor seconds", "Vowels", "Sound", "Sonant", "Praat", "Ratio")
    line(len(paths), float(table["duration"].sum()), ours, theirs, theirs / ours)


if __name__ == "__main__":
    for part in (real, synthetic, speed):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
