"""Sonant and its peers behind one face: samples at 16 kHz in, values at given times out."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import parselmouth

import sonant
from scripts.training.babble import RATE
from sonant.protocol import Array

Tracker = Callable[[Array, Array], Array]
"""Gives F0, or a row of F1 to F3, for each time, with NaN where it has no value."""


def _at(times: Array, frame_times: Array, values: Array) -> Array:
    """Every tracker is read alike: linearly between two frames that have values, or else at the nearer."""
    places = np.interp(times, frame_times, np.arange(len(frame_times)))
    columns = np.where(values > 0, values, np.nan).reshape(len(values), -1)
    between = np.column_stack([np.interp(places, np.arange(len(values)), column) for column in columns.T])
    nearer = columns[np.round(places).astype(int)]
    return np.where(np.abs(between - nearer) < 0.1 * nearer, between, nearer).reshape(-1, *values.shape[1:])


def _sound(samples: Array) -> parselmouth.Sound:
    return parselmouth.Sound(samples.astype(float), RATE)


def sonant_pitch(samples: Array, times: Array) -> Array:
    track = sonant.run("pitch", samples, rate=RATE)
    return _at(times, track["time"], track["f0"])


def praat_pitch(samples: Array, times: Array) -> Array:
    pitch = _sound(samples).to_pitch(time_step=0.01)
    return _at(times, pitch.xs(), pitch.selected_array["frequency"])


def swift_pitch(samples: Array, times: Array) -> Array:
    found = _swift()(samples, RATE)
    return _at(times, found.timestamps, found.pitch_hz * (found.confidence > 0.5))


@functools.cache
def _swift() -> Callable[..., Any]:
    from swift_f0 import SwiftF0

    detect: Callable[..., Any] = SwiftF0(threads=1, spin=False).detect
    return detect


def sonant_formants(samples: Array, times: Array) -> Array:
    track = sonant.run("formants", samples, rate=RATE)
    return _at(times, track["time"], np.column_stack([track["f1"], track["f2"], track["f3"]]))


def sonant_confidences(samples: Array, times: Array) -> Array:
    """F1 and F2 however doubtful, and then their confidences."""
    track = sonant.run("formants", samples, rate=RATE, settings={"formants.threshold": 0})
    columns = ("f1", "f2", "f1_confidence", "f2_confidence")
    return _at(times, track["time"], np.column_stack([track[name] for name in columns]))


def praat_formants(samples: Array, times: Array, ceiling: float = 5500) -> Array:
    found = _sound(samples).to_formant_burg(maximum_formant=ceiling)
    return np.array([[found.get_value_at_time(k, time) for k in (1, 2, 3)] for time in times])


def fasttrack_formants(samples: Array, times: Array, span: tuple[float, float]) -> Array:
    """It picks the smoothest of twenty ceilings, and so must be told where the vowel is."""
    from fasttrackpy import CandidateTracks

    vowel = _sound(samples).extract_part(span[0] - 0.025, span[1] + 0.025, preserve_times=True)
    winner = CandidateTracks(vowel).winner
    return _at(times, winner.time_domain, winner.smoothed_formants[:3].T)
