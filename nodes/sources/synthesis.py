"""Source-filter synthesis of vowels whose pitch and formants are known exactly."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from sonant.nodes.dsp.kernel import kernel
from sonant.protocol import Array

Shape = Literal["lf", "rosenberg", "polynomial"]
Contour = float | Array
"""One value, or several spread evenly over the sound and joined by straight lines."""

_TABLE = 4096
_LOWEST_RATE = 16_000
_STEP = 16


@dataclass(frozen=True, kw_only=True)
class Glottis:
    """How the vocal folds move. The default is a steady, modal voice."""

    shape: Shape = "lf"
    """Liljencrants-Fant, Rosenberg's trigonometric pulse, or the cubic of KLGLOTT88."""
    open_quotient: float = 0.6
    """Share of a cycle for which the glottis is open."""
    asymmetry: float = 0.7
    """Share of the open phase spent opening, from 0.55 to 0.9. The cubic fixes it at two thirds."""
    return_quotient: float = 0.015
    """Time constant of the closure, as a share of a cycle, for the LF shape. Larger is softer."""
    vibrato: float = 0.0
    """Peak swing of F0, as a share of it."""
    vibrato_hz: float = 5.5
    jitter: float = 0.0
    """Standard deviation of a cycle's length, as a share of it."""
    shimmer: float = 0.0
    """Standard deviation of a cycle's strength, as a share of it."""
    breath: float = 0.0
    """Amplitude of aspiration noise against that of the pulses."""


MODAL = Glottis()


def pulse(glottis: Glottis) -> Array:
    """One cycle of the glottal flow's derivative, which is what the lips radiate."""
    t = np.arange(_TABLE) / _TABLE
    closure = glottis.open_quotient
    peak = glottis.asymmetry * closure
    if glottis.shape == "polynomial":
        return np.where(t < closure, 2 * t / closure - 3 * (t / closure) ** 2, 0)
    if glottis.shape == "rosenberg":
        opening = np.sin(np.pi * t / peak) / peak
        closing = -np.sin(np.pi / 2 * (t - peak) / (closure - peak)) / (closure - peak)
        return np.where(t < peak, opening, np.where(t < closure, closing, 0))
    opened, closed = t[t < closure] - closure, t[t >= closure] - closure
    tail = np.exp(-closed / glottis.return_quotient)
    tail = (tail[-1] - tail) / (1 - tail[-1])
    swing = -np.sin(np.pi * (opened + closure) / peak) / np.sin(np.pi * closure / peak)
    # Bisect for the growth rate at which as much air is stopped as was let through.
    low, high = -20.0, 200.0
    for _ in range(16):
        growth = (low + high) / 2
        low, high = (growth, high) if swing @ np.exp(growth * opened) + tail.sum() > 0 else (low, growth)
    return np.concatenate([swing * np.exp(growth * opened), tail])


def spread(contour: Contour, length: int) -> Array:
    """A contour's value at each of `length` evenly spaced points."""
    knots = np.atleast_1d(contour)
    return np.asarray(np.interp(np.linspace(0, len(knots) - 1, length), np.arange(len(knots)), knots))


def excitation(f0: Array, rate: int, glottis: Glottis, random: np.random.Generator) -> tuple[Array, Array]:
    """Glottal pulses of unit power for an F0 given at every sample, and that F0 with its vibrato.

    The pulse is cut to the harmonics that stay under half the rate, so nothing aliases.
    """
    time = np.arange(len(f0)) / rate
    f0 = f0 * (1 + glottis.vibrato * np.sin(2 * np.pi * (glottis.vibrato_hz * time + random.random())))
    even = np.cumsum(f0) / rate
    lengths = np.clip(1 + glottis.jitter * random.standard_normal(2 * int(even[-1]) + 3), 0.5, 1.5)
    cycles = np.arange(len(lengths) + 1)
    phase = np.interp(even, np.concatenate([[0], np.cumsum(lengths)]), cycles)

    harmonics = np.fft.rfft(pulse(glottis))
    harmonics[0] = harmonics[max(2, int(0.5 * rate * lengths.min() / f0.max()) + 1) :] = 0
    table = np.fft.irfft(harmonics)
    table = np.append(table, table[0]) / table.std()
    place = phase % 1 * _TABLE
    index = place.astype(np.intp)
    pulses = table[index] + (place - index) * (table[index + 1] - table[index])
    pulses *= np.interp(phase, cycles, 1 + glottis.shimmer * random.standard_normal(len(cycles)))
    airflow = np.where(place < glottis.open_quotient * _TABLE, 1.0, 0.5)
    return pulses + glottis.breath * airflow * random.standard_normal(len(f0)), f0


@kernel
def _cascade(signal: Array, first: Array, second: Array) -> None:
    count = first.shape[1]
    last, earlier = np.zeros(count), np.zeros(count)
    for n in range(len(signal)):
        value = signal[n]
        for k in range(count):
            a, b = first[n // _STEP, k], second[n // _STEP, k]
            value = (1 - a - b) * value + a * last[k] + b * earlier[k]
            earlier[k], last[k] = last[k], value
        signal[n] = value


def resonate(source: Array, formants: Array, bandwidths: Array, rate: int) -> Array:
    """Pass a source through resonators in cascade (Klatt 1980). Each row is a point on their contours."""
    steps = len(source) // _STEP + 1
    hertz, widths = (
        np.stack([spread(column, steps) for column in np.atleast_2d(rows).T], axis=1)
        for rows in (formants, bandwidths)
    )
    radius = np.where(hertz.max(axis=0) < rate / 2, np.exp(-np.pi * widths / rate), 0)
    signal = np.array(source, np.float64)
    _cascade(signal, 2 * radius * np.cos(2 * np.pi * hertz / rate), -(radius**2))
    return signal


def with_higher_formants(formants: Array, rate: int) -> Array:
    """Continue the formants up to half the rate, spaced as in a uniform tube."""
    formants = np.atleast_2d(formants)
    spacing = formants[:, -1].mean() / (formants.shape[1] - 0.5)
    higher = np.arange(formants[:, -1].max() + spacing, (rate - spacing / 2) / 2, spacing)
    return np.hstack([formants, np.tile(higher, (len(formants), 1))])


def usual_bandwidths(formants: Array) -> Array:
    """Bandwidths that widen with frequency, from about 65 Hz for a low F1 to 200 Hz at 3.5 kHz."""
    return np.asarray(55 + 0.025 * formants + 5e-6 * formants**2)


def synthesise(
    f0: Contour,
    formants: Array | tuple[float, ...],
    *,
    bandwidths: Array | tuple[float, ...] = (),
    seconds: float = 0.4,
    rate: int = 16_000,
    glottis: Glottis = MODAL,
    fade_ms: float = 20,
    seed: int = 0,
) -> Array:
    """A vowel as float32 samples that peak at 0.5.

    `formants` is F1 upward in Hz, three at least, or rows of them for a vowel that glides. Higher formants,
    and any bandwidths not given, take usual values.
    """
    import soxr

    inner = max(rate, _LOWEST_RATE)
    hertz = with_higher_formants(np.asarray(formants, np.float64), inner)
    widths = usual_bandwidths(hertz)
    widths[:, : np.shape(bandwidths)[-1]] = bandwidths
    length = max(2, round(seconds * inner))
    source, _ = excitation(spread(f0, length), inner, glottis, np.random.default_rng(seed))
    from_edge = np.minimum(np.arange(length), np.arange(length)[::-1]) + 1
    source *= np.sin(np.pi / 2 * np.minimum(1, from_edge / max(1, fade_ms * inner / 1000))) ** 2
    sound = resonate(source, hertz, widths, inner)
    if inner != rate:
        sound = soxr.resample(sound, inner, rate)
    return np.asarray(0.5 * sound / np.abs(sound).max(initial=1e-30), np.float32)
