"""Trains the two networks of the pitch tracker."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from scripts.training.babble import RATE, Babble, babble, log_uniform, wander
from scripts.training.fitting import fit, logistic
from scripts.training.rooms import background, rerecord
from sonant.nodes.dsp.resampling import ResampledStream, Resampler
from sonant.nodes.ml.mlp import Layers, Mlp
from sonant.nodes.voice.pitch import periodicity
from sonant.nodes.voice.pitch.contour import Contour
from sonant.nodes.voice.pitch.node import CUTOFF_HZ
from sonant.protocol import Array

_RESAMPLER = Resampler(RATE, periodicity.RATE, CUTOFF_HZ)


class Example(NamedTuple):
    evidence: Array
    levels: Array
    f0: Array
    """Zero where there is no voice."""


def example(sound: Array, f0: Array) -> Example:
    padded = np.pad(sound.astype(np.float32), (0, RATE // 15), "edge")
    evidence, levels = periodicity.Periodicity().push(ResampledStream(_RESAMPLER).push(padded))
    return Example(evidence.astype(np.float16), levels, f0[: len(levels)])


def _snr(random: Generator) -> float:
    return random.uniform(0, 20) if random.random() < 0.45 else random.uniform(20, 60)


def _talker(random: Generator, seconds: float) -> Babble:
    f0 = log_uniform(random, 80, 300) if random.random() < 0.55 else log_uniform(random, 58, 1050)
    size = np.clip((f0 / 120) ** 0.22 * random.lognormal(0, 0.08), 0.85, 1.7)
    return babble(random, f0, size, seconds, sustained=random.random() < 0.2)


def synthetic(random: Generator, count: int) -> Iterator[Example]:
    """Babble from creak to squeal, now and then changing talker, with some whistles and some bare noise."""
    for _ in range(count):
        kind = random.random()
        if kind < 0.04:
            yield example(background(random, 2 * RATE) * log_uniform(random, 1e-5, 0.1), np.zeros(200))
        elif kind < 0.07:
            tune = log_uniform(random, 60, 1000) * np.exp(
                random.choice([0, 0.05]) * wander(random, RATE, 4000)
            )
            turns = 2 * np.pi * np.cumsum(tune) / RATE
            tone = sum(np.sin(k * turns) / k for k in range(1, random.choice([2, 2, 4, 8])))
            noise = background(random, RATE) * log_uniform(random, 1e-5, 0.05)
            yield example(0.1 * (tone + noise), tune[:: RATE // 100])
        else:
            talkers = [_talker(random, 1), _talker(random, 1)] if kind < 0.25 else [_talker(random, 2)]
            sound = np.concatenate([talker.sound * log_uniform(random, 0.15, 1) for talker in talkers])
            sound, _ = rerecord(random, sound, _snr(random))
            f0 = np.concatenate([talker.f0 for talker in talkers])
            if random.random() < 0.1:
                sound[: np.argmax(f0 > 0) * RATE // 200] = 0
            yield example(sound, f0)


def follow(item: Example, periods: Layers) -> tuple[Array, Array]:
    """The F0 that the path search picks for each labelled step, and the cues to its voicing."""
    evidence = item.evidence.astype(np.float32)
    logits = Mlp.of(periods)(evidence.reshape(-1, periodicity.EVIDENCE)).reshape(len(evidence), -1)
    f0, cues = Contour().push(evidence, item.levels, logits)
    return f0[: len(item.f0)], cues[: len(item.f0)]


def _near(found: Array, truth: Array) -> Array:
    return np.asarray(np.abs(found - truth) < 0.1 * truth, np.float32)


def train(examples: list[Example], epochs: int) -> tuple[Layers, Layers]:
    """The network that scores periods and the one that judges voicing."""
    truth = np.concatenate([item.f0 for item in examples])
    evidence = np.concatenate([item.evidence[: len(item.f0)] for item in examples])
    offered = periodicity.to_hertz(evidence[..., periodicity.LOG_PERIOD].astype(np.float32))
    right = _near(offered, truth[:, None]).reshape(-1, 1)
    periods = fit(evidence.reshape(len(right), -1), (32, 24, 1), logistic(right), max(1, epochs // 3))

    f0, cues = (
        np.concatenate(part) for part in zip(*(follow(item, periods) for item in examples), strict=True)
    )
    targets = np.column_stack([np.sign(truth), np.where(truth > 0, _near(f0, truth), np.nan)])
    return periods, fit(cues, (64, 32, 2), logistic(targets), epochs)
