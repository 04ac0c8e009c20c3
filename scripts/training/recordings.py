"""The real recordings that the trackers are trained and scored on, and which are for which."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
import soxr

from scripts import CORPORA
from scripts.training.babble import RATE
from sonant.protocol import Array


class Token(NamedTuple):
    """One of Hillenbrand's words, with the authors' measurements."""

    path: Path
    speaker: str
    times: Array
    """Seconds at 20, 50 and 80% of the vowel, and where it is steadiest."""
    formants: Array
    """F1 to F4 at each of those times, NaN where they were not measured."""

    @property
    def held_out(self) -> bool:
        """One speaker in three is kept from all training."""
        return int(self.speaker[1:]) % 3 == 0


def load(path: Path) -> Array:
    """A mono recording at 16 kHz."""
    sound, rate = soundfile.read(path, dtype="float32")
    return np.asarray(soxr.resample(sound, rate, RATE) if rate != RATE else sound)


def _table(name: str) -> dict[str, Array]:
    rows = (line.split() for line in (CORPORA / "hillenbrand" / name).read_text().splitlines())
    return {row[0]: np.array(row[1:], float) for row in rows if row and row[0][1:3].isdigit()}


def hillenbrand() -> list[Token]:
    measured, timed = _table("vowdata.dat"), _table("timedata.dat")
    tokens = []
    for path in sorted((CORPORA / "hillenbrand").glob("*/*.wav")):
        start, end, steady, _ = timed[path.stem] / 1000
        formants = np.zeros((4, 4))
        formants[:3, :3], formants[3] = measured[path.stem][6:].reshape(3, 3), measured[path.stem][2:6]
        times = np.append(start + np.array([0.2, 0.5, 0.8]) * (end - start), steady)
        tokens.append(Token(path, path.stem[:3], times, np.where(formants > 0, formants, np.nan)))
    return tokens
