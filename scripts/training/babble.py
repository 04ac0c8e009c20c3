"""Random speech-like sound whose voicing, pitch and formants are known at every moment."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d
from scipy.signal import butter, lfilter

from sonant.nodes.sources.synthesis import (
    Glottis,
    Shape,
    excitation,
    resonate,
    spread,
    usual_bandwidths,
    with_higher_formants,
)
from sonant.nodes.sources.voices import TARGETS
from sonant.protocol import Array

RATE = 16_000
SHAPES: tuple[Shape, ...] = ("lf", "lf", "rosenberg", "polynomial")

# Rough figures for a man, for the corners of the vowel space that American English leaves empty.
_OTHER_VOWELS: list[Sequence[float]] = [
    (260, 2250, 3100, 3700),  # i
    (270, 1850, 2200, 3300),  # y
    (370, 1550, 2250, 3300),  # ø
    (500, 1450, 2350, 3400),  # œ
    (290, 1600, 2400, 3400),  # ɨ
    (310, 1300, 2350, 3400),  # ɯ
    (450, 1200, 2500, 3500),  # ɤ
    (280, 650, 2300, 3300),  # u
    (310, 850, 2250, 3300),  # u
    (370, 720, 2450, 3300),  # o
    (540, 850, 2500, 3350),  # ɔ
    (700, 1080, 2500, 3450),  # ɑ
    (800, 1350, 2500, 3600),  # a
    (700, 1650, 2450, 3500),  # æ
    (360, 2100, 2650, 3500),  # e
    (380, 1100, 1550, 3100),  # ɹ
    (520, 1150, 1700, 3200),  # ɹ
    (640, 1250, 1850, 3200),  # ɑ˞
    (480, 900, 1900, 3100),  # ɔ˞
    (360, 1050, 2750, 3400),  # l
]
_LOCI = np.array([(250, 900, 2200, 3300), (260, 1700, 2650, 3500), (250, 1950, 2350, 3300)], float)
_VOWELS = np.array(
    2 * _OTHER_VOWELS
    + [
        [hertz / size for hertz in target.formants]
        for targets, size in ((TARGETS["man"], 1.0), (TARGETS["woman"], 1.16), (TARGETS["child"], 1.25))
        for target in targets.values()
    ]
)


class Manner(NamedTuple):
    """A kind of sound: how common it is, and ranges of its length in ms and its sources' levels in dB."""

    weight: float
    length: tuple[int, int]
    voice: tuple[int, int] | None = None
    hum: tuple[int, int] | None = None
    """Voice heard through the closed tract or the nose."""
    breath: tuple[int, int] | None = None
    hiss: tuple[int, int] | None = None


_VOWEL = Manner(0, (40, 240), voice=(-10, 0))
_RELEASES = (Manner(0, (5, 25), hiss=(-30, -8)), Manner(0, (10, 60), breath=(-28, -12)))
_BREATH = Manner(1, (40, 200), breath=(-34, -8))
_CONSONANTS = (
    Manner(2, (40, 100), voice=(-16, -4)),
    Manner(2, (40, 110), voice=(-32, -20), hum=(-14, -3)),
    Manner(1.5, (40, 100), voice=(-34, -18), hum=(-24, -10), hiss=(-30, -10)),
    Manner(1.5, (30, 90), hum=(-28, -12)),
    Manner(2.5, (60, 150), hiss=(-34, -6)),
    _BREATH,
    Manner(3, (30, 100)),
    Manner(1, (100, 400)),
)


class Babble(NamedTuple):
    """Sound at 16 kHz, and the truth about it in each 10 ms."""

    sound: Array
    f0: Array
    """Zero where there is no voice."""
    formants: Array
    """F1 to F4, NaN where there is no voice or a murmur hides F1, and zero where the mouth is shut."""
    widths: Array
    """Their bandwidths."""


def log_uniform(random: Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def wander(random: Generator, length: int, period: float) -> Array:
    """A smooth random curve of about unit size that turns every `period` points."""
    return np.asarray(gaussian_filter1d(spread(random.normal(size=int(length / period) + 2), length), 3))


def random_glottis(random: Generator) -> Glottis:
    return Glottis(
        shape=SHAPES[random.integers(len(SHAPES))],
        open_quotient=random.uniform(0.3, 0.9),
        asymmetry=random.uniform(0.6, 0.85),
        return_quotient=log_uniform(random, 0.003, 0.08),
        vibrato=random.uniform(0, 0.06) * (random.random() < 0.3),
        vibrato_hz=random.uniform(4, 7),
        jitter=log_uniform(random, 0.001, 0.02) * (random.random() < 0.85),
        shimmer=log_uniform(random, 0.005, 0.1),
        breath=log_uniform(random, 0.003, 0.4),
    )


def _random_vowel(random: Generator) -> Array:
    """Now and then any shape at all, so that a clear peak is believed even where no usual vowel has one."""
    unusual = random.random() < 0.15
    while True:
        first, second = _VOWELS[random.integers(len(_VOWELS), size=2)]
        vowel = first + random.random() ** 3 / 2 * (second - first)
        if unusual:
            vowel = random.uniform((230, 600, 1500, 2800), (850, 2400, 3200, 4100))
        vowel *= np.exp(random.normal(0, (0.08, 0.06, 0.045, 0.05)))
        if (np.diff(vowel) > (230, 230, 380)).all():
            return np.asarray(vowel)


def _close_back_vowel(random: Generator) -> Array:
    """An u or o whose first two formants may make a single peak."""
    first = random.uniform(250, 480)
    upper = random.lognormal(np.log((2450, 3300)), 0.045)
    return np.array([first, first + random.uniform(190, 400), upper[0], max(upper[1], upper[0] + 380)])


def _score(random: Generator, length: int, sustained: bool, blurred: bool, held: bool) -> tuple[Array, Array]:
    """The four sources' amplitudes and a man's formants, in each millisecond."""
    weights = np.array([manner.weight for manner in _CONSONANTS])
    manners = [Manner(0, (20, 400))] if random.random() < 0.7 else []
    if random.random() < 0.25:
        manners.append(_BREATH)
    if held:
        manners.append(_VOWEL._replace(length=(length * 2 // 3, 2 * length)))
    while len(manners) < 40:
        manners.append(_VOWEL._replace(length=(200, 1200)) if sustained else _VOWEL)
        for choice in random.choice(len(weights), random.choice([0, 1, 1, 1, 2]), p=weights / weights.sum()):
            manners.append(_CONSONANTS[choice])
            if manners[-1].length[0] == 30:
                manners += _RELEASES[: random.integers(3)]
    levels, tract, now = np.zeros((length, 4)), np.zeros((length, 4)), 0
    for manner in manners:
        if now >= length:
            break
        part = slice(now, now := now + int(random.integers(*manner.length)))
        levels[part] = [10 ** (random.uniform(*span) / 20) if span else 0 for span in manner[2:]]
        closed = manner.hum or manner.hiss or not any(manner[2:])
        vowel = _close_back_vowel if blurred and random.random() < 0.08 else _random_vowel
        tract[part] = vowel(random)
        if closed:
            tract[part] += 0.7 * (_LOCI[random.integers(len(_LOCI))] - tract[part])
    tract[now:] = tract[min(now, length) - 1]
    return levels, gaussian_filter1d(tract, random.uniform(12, 28), axis=0)


def _runs(flags: Array) -> Array:
    """The start and end of each run of true flags."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def _swell(random: Generator, voiced: Array, f0: Array) -> tuple[Array, Array]:
    """Let each run of voice grow and die away, with the bends of pitch that consonants cause."""
    envelope, f0 = np.zeros(len(voiced)), f0.copy()
    for start, end in _runs(voiced):
        since = np.arange(end - start) + (1000 if start == 0 else 0)
        until = np.arange(end - start)[::-1] + (1000 if end == len(voiced) else 0)
        fall = random.uniform(0, 34) * np.exp(-since / log_uniform(random, 3, 30))
        fall += random.uniform(6, 34) * np.exp(-until / log_uniform(random, 6, 50))
        envelope[start:end] = 10 ** (-fall / 20)
        f0[start:end] *= np.exp(random.normal(0.04, 0.07) * np.exp(-since / 18))
        f0[start:end] *= np.exp(random.normal(-0.03, 0.08) * np.exp(-until / 25))
    return envelope, f0


def _touching(voiced: Array, strength: Array, f0: Array) -> Array:
    """Voice as a laryngograph sees it: whole cycles between closures, not the faint flutter around them."""
    touching = voiced & (strength > 0.1)
    for start, end in _runs(voiced):
        if start:
            touching[start : start + round(1 + 600 / f0[start])] = False
        if end < len(voiced):
            touching[max(start, end - round(900 / f0[end - 1] - 2)) : end] = False
    return np.asarray(touching)


def _unit(sound: Array) -> Array:
    return np.asarray(sound / (sound.std() + 1e-12))


def _tract(random: Generator, formants: Array) -> tuple[Array, Array]:
    """Every resonance and its bandwidth. Some tracts, like simple synthesisers, stop at four or five."""
    hertz = with_higher_formants(formants, RATE)
    hertz[:, 4:] *= np.exp(random.normal(0, 0.03, hertz.shape[1] - 4))
    if random.random() < 0.25:
        hertz = hertz[:, : random.integers(4, 7)]
    spreads = np.where(np.arange(hertz.shape[1]) < 3, 0.3, 0.45)
    return hertz, usual_bandwidths(hertz) * np.exp(random.normal(random.normal(0.1, 0.25), spreads))


def root_pair(hertz: float, width: float) -> Array:
    """Filter coefficients of one resonance, or of one antiresonance."""
    return np.asarray(np.poly(np.exp((np.array([2j, -2j]) * hertz - width) * np.pi / RATE)).real)


def _nasalise(random: Generator, sound: Array, size: float) -> Array:
    """Add a pole and a zero, as the nose or the trachea does."""
    pole = size * random.choice([280, 600, 950, 1500, 2100]) * random.uniform(0.85, 1.15)
    pairs = [(pole * random.uniform(0.85, 1.25), random.uniform(120, 350)), (pole, random.uniform(100, 300))]
    zeros, poles = (root_pair(f, b) for f, b in pairs)
    return np.asarray(lfilter(zeros, poles, sound))


def babble(
    random: Generator,
    f0: float,
    size: float,
    seconds: float,
    *,
    sustained: bool,
    blurred: bool = False,
    disordered: bool = False,
) -> Babble:
    """Speech about a pitch of `f0`, from a tract whose formants are `size` times a man's.

    If `blurred`, some formants merge or are heavily damped. A `disordered` voice holds a rough or breathy
    vowel.
    """
    length = round(1000 * seconds)
    levels, formants = _score(random, length, sustained, blurred, disordered)
    formants = np.minimum(size * formants, 7000)
    voiced = levels[:, :2].sum(axis=1) > 0
    liveliness = random.uniform(0, 0.08 if sustained else 0.2) * (random.random() if disordered else 1)
    tune = f0 * np.exp(
        liveliness * wander(random, length, 180) + 0.05 * liveliness * wander(random, length, 20)
    )
    envelope, tune = _swell(random, voiced, tune)
    tune = np.clip(tune, 35, 2400)

    glottis = random_glottis(random)
    if f0 < 95 and random.random() < 0.4:
        glottis = Glottis(
            open_quotient=random.uniform(0.2, 0.4), jitter=random.uniform(0.02, 0.06), shimmer=0.2
        )
    if disordered:
        rough = {"jitter": log_uniform(random, 0.001, 0.06), "shimmer": log_uniform(random, 0.03, 0.35)}
        glottis = replace(glottis, breath=log_uniform(random, 0.02, 1.6), **rough)
    samples = length * RATE // 1000
    pulses, pitch = excitation(spread(tune, samples), RATE, glottis, random)
    if random.random() < 0.15:
        pulses *= 1 + random.uniform(0, 0.25) * np.sin(np.pi * np.cumsum(pitch) / RATE)
    if disordered and random.random() < 0.6:
        # Subharmonics come and go, as the folds fall into a pattern of two or three cycles.
        depth = random.uniform(0.1, 1) * np.clip(spread(wander(random, length, 300), samples) + 0.3, 0, 1)
        cycles = random.choice([2, 2, 2, 3, random.uniform(2, 6)])
        pulses *= 1 + depth * np.sin(2 * np.pi * (np.cumsum(pitch) / RATE / cycles + random.random()))
    # A weak voice closes softly, and so is duller.
    dull = _unit(lfilter(*butter(1, min(2 * f0, 900), fs=RATE), pulses))
    sharpness = spread(envelope ** random.uniform(0, 1), samples) * random.choice([1, 1, 1, 0.4, 0.15])
    pulses = (sharpness * pulses + (1 - sharpness) * dull) * spread(envelope, samples)

    voice, hum, breath, hiss = (
        spread(gaussian_filter1d(levels[:, k], width), samples)
        for k, width in enumerate((random.uniform(3, 10), 6, 4, random.uniform(1, 8)))
    )
    hertz, widths = _tract(random, formants[::2])
    if blurred and random.random() < 0.25:
        widths[:, random.choice([0, 0, 1, 2, 3])] *= random.uniform(1.5, 4)
    noise = random.standard_normal(samples)
    sound = resonate(voice * pulses, hertz, widths, RATE)
    sound *= np.sqrt(np.mean((voice * pulses) ** 2)) / (sound.std() + 1e-12)
    if random.random() < 0.3:
        sound = _nasalise(random, sound, size)
    sound += hum * lfilter(*butter(2, max(1.3 * f0, random.uniform(200, 400)), fs=RATE), pulses)
    aspiration = np.diff(noise, prepend=0) + random.random() * noise
    sound += breath * _unit(resonate(aspiration, hertz, widths + log_uniform(random, 5, 200), RATE))
    edge = log_uniform(random, 300, 4000)
    sound += hiss * _unit(
        lfilter(*butter(2, (edge, min(7800, edge * random.uniform(1.5, 6))), "band", fs=RATE), noise)
    )

    touching = _touching(voiced, envelope * np.minimum(1, 1.5 * levels[:, 0] + 2.5 * levels[:, 1]), tune)
    formants[levels[:, 1] > 0, 0] = np.nan
    formants[levels[:, 0] == 0] = 0
    formants[~touching] = np.nan
    return Babble(
        sound,
        np.where(touching, pitch[:: RATE // 1000], 0)[::10],
        formants[::10],
        widths[::5, :4],
    )
