"""Trains the two networks of the formant tracker."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import soxr
from numpy.random import Generator
from scipy.fft import rfft
from scipy.ndimage import uniform_filter1d

from scripts.training.babble import RATE, babble, log_uniform
from scripts.training.fitting import fit
from scripts.training.quirks import cheaply_recorded, ripples, with_side_branches
from scripts.training.recordings import Token, load
from scripts.training.rooms import background, rerecord
from sonant.nodes.ml.mlp import Layers, Mlp
from sonant.nodes.ml.vectors import sigmoid
from sonant.nodes.signal.frame import Frame
from sonant.nodes.voice.formants import guides, refinement
from sonant.nodes.voice.formants.node import VOICED
from sonant.nodes.voice.formants.poles import FITS, PoleFinder
from sonant.nodes.voice.pitch.node import Pitch
from sonant.protocol import Array, AudioSpec, Item, Node

_FRAME, _PITCH = Frame(window_ms=40), Pitch()
_FRAMES = _FRAME.configure(AudioSpec(RATE))
_PITCH.configure(_FRAMES)
_FIND_POLES = PoleFinder(_FRAMES)


class Example(NamedTuple):
    """The voiced frames of one sound."""

    envelopes: Array
    poles: Array
    truth: Array
    """Log frequencies, NaN where they are not known."""
    absent: Array
    """Formants that the sound does not hold, and that should get no confidence."""


def _whole(node: Node, block: Array) -> Array:
    node.start(Item())
    return np.concatenate([node.process(block), node.finish()])


def _buried(frames: Array, noise: Array, formants: Array) -> Array:
    """Which formants are weaker than the noise around them."""
    noises = _whole(_FRAME, noise.astype(np.float32))[: len(frames)]
    voice, hiss = (
        uniform_filter1d(np.abs(rfft(np.diff(part[:, 192:449]) * np.hanning(256))) ** 2, 5)
        for part in (frames - noises, noises)
    )
    bins = np.round(np.nan_to_num(formants) * 256 / RATE).clip(0, 128).astype(int)
    around = uniform_filter1d(voice, 3, axis=0) < 0.7 * hiss.mean(axis=0)
    return np.asarray(np.take_along_axis(around, bins, axis=1) & (formants > 0))


def example(sound: Array, formants: Array, noise: Array | None = None, top_hz: float = 8000) -> Example:
    """`formants` has a row in each 10 ms, in which zero says that there is none."""
    frames = _whole(_FRAME, sound.astype(np.float32))[: len(formants)]
    pitch, formants = _whole(_PITCH, frames), formants[: len(frames)]
    kept = (pitch[:, 1] >= VOICED) & ~np.isnan(formants).all(axis=1)
    absent = (formants == 0) | (formants > 0.97 * min(top_hz, 5800))
    if noise is not None:
        absent |= _buried(frames, noise, formants)
    _FIND_POLES.restart()
    predictors, poles = _FIND_POLES(frames[kept])
    return Example(
        guides.Envelopes()(predictors, pitch[kept, 0]).astype(np.float16),
        poles.astype(np.float16),
        np.log(np.where(formants > 0, formants, np.nan))[kept].astype(np.float32),
        absent[kept],
    )


def _heard(random: Generator, sound: Array, formants: Array) -> Example:
    if random.random() < 0.7:
        sound = cheaply_recorded(random, sound)
    top_hz = random.choice([8000, 5500, 4000, 3600], p=[0.77, 0.04, 0.15, 0.04])
    snr = random.uniform(8, 30) if random.random() < 0.3 else random.uniform(30, 80)
    if random.random() < 0.3:
        return example(sound / np.abs(sound).max(), formants)
    heard, noise = rerecord(random, sound, snr, top_hz)
    return example(heard, formants, noise, top_hz)


def _tone(random: Generator) -> Example:
    """A short tone in noise that starts and stops abruptly, and has no formants."""
    turns = log_uniform(random, 55, 4000) * np.arange(RATE // 8) / RATE + random.choice([0, random.random()])
    tone = np.pad(np.sin(2 * np.pi * turns), random.choice([0, int(random.integers(800))]))
    sound = 0.1 * (tone + log_uniform(random, 1e-3, 0.1) * background(random, len(tone)))
    return example(sound, np.zeros((len(tone) // 160 + 1, 4)))


def synthetic(random: Generator, count: int) -> Iterator[Example]:
    """Babble from tracts of every size at every pitch, and some pure tones."""
    for _ in range(count):
        if random.random() < 0.06:
            yield _tone(random)
        f0 = log_uniform(random, 75, 550) if random.random() < 0.85 else log_uniform(random, 58, 800)
        size = np.clip((min(f0, 420) / 120) ** 0.23 * random.lognormal(0, 0.09), 0.85, 1.7)
        speech = babble(random, f0, size, 1, sustained=random.random() < 0.3, blurred=True)
        if (speech.formants > 0).any():
            sound = with_side_branches(random, speech.sound, size) if random.random() < 0.7 else speech.sound
            yield _heard(random, sound, speech.formants)


def measured(random: Generator, tokens: list[Token], copies: int) -> Iterator[Example]:
    """Hillenbrand's words and the authors' measurements, played a little faster or slower in other rooms."""
    for token in tokens:
        sound, order = load(token.path), np.argsort(token.times)
        for copy in range(copies):
            speed = random.lognormal(0, 0.07) if copy else 1.0
            played = soxr.resample(sound, RATE * speed, RATE, "MQ")
            times = np.arange(len(played) * 100 // RATE) / 100 * speed
            formants = np.column_stack(
                [np.interp(times, token.times[order], column) for column in token.formants[order].T]
            )
            formants[:, 3] = np.where(np.abs(times - token.times[3]) < 0.04, token.formants[3, 3], np.nan)
            formants[np.abs(times[:, None] - token.times).min(axis=1) > 0.025] = np.nan
            formants[(times < token.times.min() - 0.01) | (times > token.times.max() + 0.01)] = np.nan
            yield _heard(random, played, speed * formants) if copy else example(sound, formants)


def train_guides(examples: list[Example], epochs: int) -> Layers:
    """The network that says in which bin each formant lies."""
    envelopes = np.concatenate([item.envelopes[::2] for item in examples])
    truth = np.concatenate([item.truth[::2] for item in examples])
    places = ((truth - guides.LOWEST) / guides.BIN_WIDTH).clip(0, guides.BINS - 1)
    known = ~np.isnan(places)
    # Each target is a narrow bell around the true place, looked up in tenths of a bin.
    bells = np.exp(-0.5 * ((np.arange(10 * guides.BINS)[:, None] / 10 - np.arange(guides.BINS)) / 0.6) ** 2)
    bells = (bells / bells.sum(axis=1, keepdims=True)).astype(np.float32)
    tenths = np.round(10 * np.nan_to_num(places)).astype(int)

    def slope(outputs: Array, rows: Array) -> Array:
        beliefs = guides.likelihoods(outputs)
        beliefs /= beliefs.sum(axis=2, keepdims=True)
        return np.asarray((beliefs - bells[tenths[rows]]) * known[rows, :, None]).reshape(len(rows), -1)

    widths = (256, 160, 128, guides.FORMANTS * guides.BINS)
    return fit(envelopes, widths, slope, epochs, decay=0.25, noise=ripples)


def _guided(random: Generator, item: Example, locate: Layers) -> tuple[Array, Array]:
    """Clues and true offsets. Guides are shaken, as they fit sounds they were trained on too well."""
    envelopes = item.envelopes.astype(np.float32)
    smoother = guides.Smoother(_FRAMES.hop_ms)
    _, early = smoother.push(np.ones(len(envelopes), bool), Mlp.of(locate)(envelopes + ripples(random, 1)))
    found = np.concatenate([early, smoother.drain()[1]])
    found[..., 0] += random.normal(0, 0.4 * guides.BIN_WIDTH, found.shape[:2])
    clues = refinement.gather_clues(found, item.poles.astype(np.float64), envelopes)
    offsets = np.where(item.absent, np.inf, refinement.SCALE * (item.truth - found[..., 0])).ravel()
    kept = ~np.isnan(offsets) & (random.random(len(offsets)) < 0.5)
    return clues[kept].astype(np.float16), offsets[kept].astype(np.float32)


def train_refinement(random: Generator, examples: list[Example], locate: Layers, epochs: int) -> Layers:
    """The network that blends poles into a measurement and says how far to trust it."""
    guided = [_guided(random, item, locate) for item in examples if len(item.truth)]
    clues, offsets = (np.concatenate(part) for part in zip(*guided, strict=True))

    def slope(outputs: Array, rows: Array) -> Array:
        offered = np.pad(clues[rows, :FITS].astype(np.float32), ((0, 0), (0, 1)))
        found, weights = refinement.blend(outputs, offered)
        error = found - offsets[rows]
        # Absolute error, rounded at zero, and giving up on a guide that is hopelessly far out.
        pull = np.where(np.abs(error) < 3, 3 * np.clip(error / 0.05, -1, 1), 0)[:, None]
        mean = (weights * offered).sum(axis=1, keepdims=True)
        trust = sigmoid(outputs[:, -1]) - (np.abs(error) < 0.1 * refinement.SCALE)
        return np.column_stack([pull * weights * (offered - mean), 0.1 * pull, trust])

    return fit(clues, (64, 48, refinement.VERDICTS), slope, epochs)
