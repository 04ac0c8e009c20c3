"""Real speech with other formants, at another pitch or from another speaker size. Its truth stays known."""

from typing import NamedTuple

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from scipy.fft import irfft, rfft
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

from scripts.training.babble import RATE, random_glottis, wander
from scripts.training.consensus import Labels
from sonant.nodes.dsp.prediction import autocorrelations, levinson_predictors
from sonant.nodes.sources.synthesis import excitation, spread
from sonant.protocol import Array

HOP = RATE // 100
_FFT = 6 * HOP
_DELAY = np.exp(-2j * np.pi * np.arange(_FFT // 2 + 1) / _FFT).astype(np.complex64)
_ENVELOPE_ORDER = 26
_LEAST_GAPS_HZ = (200, 180, 300)


class Speech(NamedTuple):
    sound: Array
    labels: Labels

    def rows(self, first: int, stop: int) -> "Speech":
        return Speech(
            self.sound[first * HOP : stop * HOP], Labels(*(each[first:stop] for each in self.labels))
        )


def _frames(sound: Array, rows: int, length: int) -> Array:
    padded = np.pad(sound, (length // 2, length + max(0, rows * HOP - len(sound))))
    return np.asarray(
        sliding_window_view(padded, length)[::HOP][:rows] * np.hanning(length + 1)[:-1], np.float32
    )


def _filtered(sound: Array, responses: Array) -> Array:
    """Through a filter that changes every 10 ms, by overlap and add."""
    pieces = irfft(rfft(_frames(sound, len(responses), 2 * HOP), _FFT) * responses).reshape(
        len(responses), -1, HOP
    )
    whole = np.zeros((len(responses) + pieces.shape[1], HOP), np.float32)
    for k in range(pieces.shape[1]):
        whole[k : k + len(responses)] += pieces[:, k]
    return np.asarray(whole.ravel()[HOP:][: len(sound)])


def _antiresonances(hertz: Array, widths: Array) -> Array:
    """The inverse of a cascade of resonances, with a gain of one at 0 Hz, for each row."""
    response = np.ones((len(hertz), len(_DELAY)), np.complex64)
    for centre, width in zip(hertz.T, widths.T, strict=True):
        radius = np.exp(-np.pi * width / RATE)[:, None].astype(np.float32)
        first = -2 * radius * np.cos(2 * np.pi * centre / RATE)[:, None].astype(np.float32)
        response *= (1 + _DELAY * (first + radius**2 * _DELAY)) / (1 + first + radius**2)
    return response


def _filled(values: Array) -> Array:
    """With each gap bridged, and smoothed a little."""
    rows, known = np.arange(len(values)), np.isfinite(values[:, 0])
    bridged = np.column_stack([np.interp(rows, rows[known], column[known]) for column in values.T])
    return np.asarray(gaussian_filter1d(bridged, 0.7, axis=0))


def with_moved_formants(random: Generator, speech: Speech) -> Speech:
    """Other vowels in the same voice, such as the close back ones that English lacks, and some with F1
    damped.
    """
    sound, labels = speech
    old, widths = _filled(labels.tracks), _filled(labels.widths).clip(60, 500)
    moves = np.column_stack([wander(random, len(old), 25) for _ in range(4)]) * (0.17, 0.28, 0.11, 0.04)
    new = old * np.exp(moves + np.array([0, -0.08, 0, 0]))
    new[:, 0] = new[:, 0].clip(230, 1200)
    for k, gap in enumerate(_LEAST_GAPS_HZ):
        new[:, k + 1] = np.clip(new[:, k + 1], new[:, k] + gap, (3400, 4200, 6000)[k] + new[:, k] / 10)
    damped = widths.copy()
    damped[:, 0] = np.minimum(
        widths[:, 0] * np.exp(wander(random, len(old), 25).clip(0) * random.choice([0, 0.9])), 500
    )
    response = _antiresonances(old, widths) / _antiresonances(new, damped)
    # The fixed resonances above F4 are not there to make up the slope, so part of its change is undone.
    slope = np.log(np.prod(new / old, axis=1) ** 2)[:, None] * np.linspace(0, 2.5, len(_DELAY)).clip(0, 1)
    moved = _filtered(sound, response * np.exp(-random.uniform(0.2, 0.8) * slope, dtype=np.float32))
    # A formant that was not found where it really lay has been left behind.
    sure = np.isfinite(labels.formants[:, :3]).all(axis=1, keepdims=True) & np.isfinite(labels.formants)
    return Speech(moved, labels._replace(formants=np.where(sure, new, np.nan), tracks=new, widths=damped))


def at_pitch(random: Generator, speech: Speech, f0: float) -> Speech:
    """The same envelope, on new glottal pulses about `f0`. Only a low voice shows its envelope well."""
    sound, labels = speech
    tune = _filled(np.where(labels.f0 > 0, labels.f0, np.nan)[:, None])[:, 0]
    tune = f0 * (tune / np.median(tune)).clip(0.6, 1.6) ** random.random()
    frames = _frames(np.diff(sound, prepend=0) + 0.03 * sound, len(tune), 3 * HOP)
    predictors, errors = levinson_predictors(
        autocorrelations(frames, _ENVELOPE_ORDER) * np.exp(-0.5 * (np.arange(_ENVELOPE_ORDER + 1) / 80) ** 2)
    )
    pulses, _ = excitation(spread(tune, len(sound)), RATE, random_glottis(random), random)
    flat = np.diff(pulses, prepend=0) + 0.03 * pulses
    voiced = spread(gaussian_filter1d((labels.voiced != 0) * 1.0, 0.5), len(sound))
    source = voiced * flat / flat.std() + (1 - voiced) * random.standard_normal(len(sound))
    made = _filtered(source, (np.sqrt(errors)[:, None] / rfft(predictors, _FFT)).astype(np.complex64))
    return Speech(
        lfilter([1], [1, -0.97], made), labels._replace(f0=np.where(labels.f0 > 0, tune, labels.f0))
    )


def at_speed(speech: Speech, speed: float) -> Speech:
    """Faster is smaller: pitch and formants rise together."""
    sound = soxr.resample(speech.sound.astype(np.float32), RATE * speed, RATE, "MQ")
    rows = np.round(np.arange(len(sound) // HOP) * speed).astype(int).clip(0, len(speech.labels.f0) - 1)
    f0, voiced, *frequencies = (each[rows] for each in speech.labels)
    return Speech(
        sound[: len(rows) * HOP], Labels(speed * f0, voiced, *(speed * each for each in frequencies))
    )


def excerpt(random: Generator, speech: Speech, seconds: float) -> Speech:
    rows = min(round(100 * seconds), len(speech.sound) // HOP)
    first = int(random.integers(len(speech.sound) // HOP - rows + 1))
    return speech.rows(first, first + rows)
