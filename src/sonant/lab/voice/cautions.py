"""When a measure of a recording means little. These judge the measurement, never the speaker's health."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from sonant.io.mixing import FULL_SCALE, count_clipped
from sonant.lab.voice.measures import MEASURES, Track, voiced_rows
from sonant.protocol import Array

MOST_JITTER = 5.0
"""In per cent. Above it cycles cannot be told apart dependably (Titze 1995)."""
LEAST_HNR_DB = 7.0
LEAST_PERIODIC = 0.75
"""Of the loud part of a recording."""
LOUD_DB = 10
"""Under the level of the voice."""
LEAST_SNR_DB = 30.0
"""The least at which perturbation is still valid (Deliyski, Shaw and Evans 2005)."""
MOST_CLIPPED = 1e-4
"""Of the samples."""
SHORTEST_S = 0.5
STEADY_ST, STEADY_BREAKS_PERCENT = 2.0, 15.0
MOST_PAUSE_DB = 1.0
"""How far pauses may lower CPPS unremarked."""

_CYCLES = ("hnr", "jitter", "shimmer")
_QUALITY = ("cpps", *_CYCLES, "cpps_voiced")
_PITCH = tuple(name for name in MEASURES if name.startswith("f0_"))


class Caution(NamedTuple):
    text: str
    measures: tuple[str, ...] = ()
    """Those that it makes unreliable."""


def count_flattened(samples: Array) -> int:
    """How many more of (samples, channels) lie at the top than smooth peaks would put there.

    A held vowel that was normalised reaches full scale in many cycles without clipping. A smooth peak spends
    as long within some distance of its top as it does between that and four times as far. Five leaves a
    margin.
    """
    depth = 1 - np.abs(samples)
    shoulders = np.count_nonzero((depth > 1 - FULL_SCALE) & (depth < 5 * (1 - FULL_SCALE)), axis=0)
    return max(count_clipped(samples[:, [n]]) - int(count) for n, count in enumerate(shoulders))


def find_cautions(row: Mapping[str, float], track: Track, hop_s: float, clipped: float) -> Iterator[Caution]:
    """`row` is the summary of `track`, and `clipped` is the share of the recording's samples that clipped."""
    if clipped > MOST_CLIPPED:
        text = "The recording is clipped. Turn the microphone down and record again."
        yield Caution(text, (*_QUALITY, "level"))
    if not row["voiced"]:
        yield Caution("No pitch was found: there is no voice, or it is too irregular to have one.", _CYCLES)
        return
    if row["snr"] < LEAST_SNR_DB:
        text = f"The recording is too noisy: the voice is only {row['snr']:.0f} dB above its pauses"
        yield Caution(f"{text}, and {LEAST_SNR_DB:.0f} dB is needed.", _QUALITY)
    if row["voiced"] < SHORTEST_S:
        yield Caution(f"There is under {SHORTEST_S} s of voice, which is too short.", _QUALITY)
    periodic = np.mean(voiced_rows(track, hop_s)[track["energy"] > row["level"] - LOUD_DB])
    if not (row["jitter"] <= MOST_JITTER and row["hnr"] >= LEAST_HNR_DB and periodic >= LEAST_PERIODIC):
        text = "The voice is too irregular, or lies in too much noise, for its cycles to be told apart."
        yield Caution(text, ("jitter", "shimmer", *_PITCH, "voice_breaks", "voice_breaks_percent"))
    elif row["f0_sd_st"] > STEADY_ST or row["voice_breaks_percent"] > STEADY_BREAKS_PERCENT:
        yield Caution(
            "This is not one steady vowel, so pauses count as breaks and glides as jitter.", _CYCLES
        )
    if row["cpps_voiced"] - row["cpps"] > MOST_PAUSE_DB:
        yield Caution("CPPS includes the pauses, as in Praat. That of the voiced part leaves them out.")
