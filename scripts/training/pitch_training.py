"""Trains the two networks of the pitch tracker."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from scripts.training.babble import RATE, Babble, babble, log_uniform, wander
from scripts.training.fitting import fit, logistic
from scripts.training.resynthesis import HOP, Speech, at_speed, excerpt
from scripts.training.rooms import background, hum, knocks, rerecord
from sonant.nodes.dsp.augmentation import at_snr
from sonant.nodes.dsp.resampling import ResampledStream, Resampler
from sonant.nodes.ml.mlp import Mlp
from sonant.nodes.sources.synthesis import spread
from sonant.nodes.voice.pitch import periodicity
from sonant.nodes.voice.pitch.contour import Contour
from sonant.nodes.voice.pitch.node import CUTOFF_HZ
from sonant.protocol import Array

_RESAMPLER = Resampler(RATE, periodicity.RATE, CUTOFF_HZ)
_LOUDEST_HUM, _FAINTEST_TONE = 0.018, 0.04
"""Root mean squares. Level alone tells a hum from a steady note at the same pitch."""
_EXCERPT_S = 3.0


class Example(NamedTuple):
    evidence: Array
    levels: Array
    f0: Array
    """Zero where there is no voice, and NaN where it is not known."""
    voiced: Array
    """Likewise one, zero or NaN."""


def example(sound: Array, f0: Array, voiced: Array | None = None) -> Example:
    padded = np.pad((sound - sound[0]).astype(np.float32), (0, RATE // 15), "edge")
    evidence, levels = periodicity.Periodicity().push(ResampledStream(_RESAMPLER).push(padded))
    voiced = np.sign(f0) if voiced is None else voiced
    return Example(evidence.astype(np.float16), levels, f0[: len(levels)], voiced[: len(levels)])


def _heard(random: Generator, sound: Array) -> Array:
    """In some room, and now and then after a bang, or with faint music from the singer's headphones."""
    if random.random() < 0.08:
        sound = sound + sound.std() * knocks(random, len(sound), loudest=100)
    if random.random() < 0.2:
        notes = babble(
            random, log_uniform(random, 70, 500), 1.1, len(sound) / RATE + 0.01, sustained=True
        ).sound
        sound = sound + at_snr(notes[: len(sound)], sound, random.uniform(27, 45))
    return rerecord(
        random, sound, random.uniform(0, 20) if random.random() < 0.4 else random.uniform(20, 60)
    )[0]


def _talker(random: Generator, seconds: float) -> Babble:
    low, high = ((80, 300), (58, 1050), (1050, 2200), (38, 58))[random.choice(4, p=[0.55, 0.39, 0.04, 0.02])]
    f0 = log_uniform(random, low, high)
    size = np.clip((f0 / 120) ** 0.22 * random.lognormal(0, 0.08), 0.85, 1.7)
    return babble(random, f0, size, seconds, sustained=random.random() < 0.3 or not 58 < f0 < 1050)


def _note(random: Generator) -> Example:
    """A whistle or a buzz, steady or not, which may be at the very pitch of the mains."""
    pitch = (
        random.choice([60, 100, 120, 150, 180]) if random.random() < 0.35 else log_uniform(random, 42, 3000)
    )
    tune = pitch * np.exp(random.choice([0, 0, 0.05]) * spread(wander(random, 1000, 250), RATE))
    turns = 2 * np.pi * np.cumsum(tune) / RATE
    tone = sum(
        np.sin(k * turns) / k
        for k in range(1, 1 + min(random.choice([1, 1, 3, 7, 25]), int(7000 / tune.max())))
    )
    noise = background(random, RATE) * log_uniform(random, 1e-5, 0.05)
    return example(log_uniform(random, 1.5 * _FAINTEST_TONE, 1) * (tone + noise), tune[::HOP])


def _held_vowel(random: Generator) -> Example:
    """As in a clinic, where the recording may start in the middle of it."""
    f0 = random.choice([100, 120, 150, 180]) if random.random() < 0.2 else log_uniform(random, 75, 400)
    talker = babble(random, f0, (f0 / 120) ** 0.2, 4, sustained=True, disordered=True)
    sound, first = rerecord(random, talker.sound, random.uniform(12, 50))[0], random.choice([0, 70])
    return example(sound[first * HOP :], talker.f0[first:])


def synthetic(random: Generator, count: int) -> Iterator[Example]:
    """Babble from creak to squeal, now and then changing talker, with disordered vowels, notes, hum and
    noise.
    """
    for _ in range(count):
        kind = random.random()
        if kind < 0.03:
            yield example(background(random, 2 * RATE) * log_uniform(random, 1e-5, 0.1), np.zeros(200))
        elif kind < 0.08:
            sound = hum(random, 2 * RATE) + log_uniform(random, 0.01, 1) * background(random, 2 * RATE)
            yield example(sound * log_uniform(random, 1e-4, _LOUDEST_HUM) / sound.std(), np.zeros(200))
        elif kind < 0.13:
            yield _note(random)
        elif kind < 0.25:
            yield _held_vowel(random)
        else:
            talkers = [_talker(random, 1), _talker(random, 1)] if kind < 0.42 else [_talker(random, 2)]
            sound = _heard(
                random, np.concatenate([each.sound * log_uniform(random, 0.12, 1) for each in talkers])
            )
            f0 = np.concatenate([talker.f0 for talker in talkers])
            if random.random() < 0.1:
                sound[: np.argmax(f0 > 0) * RATE // 200] = 0
            yield example(sound, f0)


def spoken(random: Generator, speech: Speech, seconds: float) -> Iterator[Example]:
    """Excerpts of one labelled utterance, some much higher or lower, and most somewhere else."""
    for _ in range(random.poisson(seconds / _EXCERPT_S)):
        sound, labels = at_speed(excerpt(random, speech, _EXCERPT_S), random.lognormal(0, 0.17))
        if (labels.f0 > 0).any():
            yield example(
                _heard(random, sound) if random.random() < 0.75 else sound, labels.f0, labels.voiced
            )


def _follow(item: Example, periods: Mlp) -> tuple[Array, Array]:
    """The F0 that the path search picks for each labelled step, and the cues to its voicing."""
    evidence = item.evidence.astype(np.float32)
    logits = periods(evidence.reshape(-1, periodicity.EVIDENCE)).reshape(len(evidence), -1)
    f0, cues = Contour().push(evidence, item.levels, logits)
    return f0[: len(item.f0)], cues[: len(item.f0)].astype(np.float16)


def _near(found: Array, truth: Array, share: float) -> Array:
    return np.where(np.isnan(truth), np.nan, np.abs(found - truth) < share * truth).astype(np.float16)


def train(examples: list[Example], epochs: float) -> tuple[Mlp, Mlp]:
    """The network that scores periods and the one that judges voicing."""
    truth = np.concatenate([item.f0 for item in examples])
    voiced = np.concatenate([item.voiced for item in examples])
    evidence = np.concatenate([item.evidence[: len(item.f0)] for item in examples])
    offered = periodicity.to_hertz(evidence[..., periodicity.LOG_PERIOD].astype(np.float32))
    right = _near(offered, truth[:, None], 0.1).reshape(-1, 1)
    # Whether a period is a hum's is for the second network to say. The first would take its octave instead.
    evidence[..., periodicity.OF_HUM] = 0
    periods = fit(evidence.reshape(len(right), -1), (40, 24, 1), logistic(right), epochs / 4)
    periods.weights[0][list(periodicity.OF_HUM)] = 0
    f0, cues = (
        np.concatenate(part) for part in zip(*(_follow(item, periods) for item in examples), strict=True)
    )
    targets = np.column_stack([voiced, np.where(truth > 0, _near(f0, truth, 0.1), np.nan)])
    return periods, fit(cues, (80, 40, 2), logistic(targets), epochs)
