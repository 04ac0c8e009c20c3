"""Roughly where each formant lies, judged from the whole envelope and followed through time."""

import math

import numpy as np

from sonant.nodes.dsp.kernel import fast_kernel, kernel
from sonant.nodes.ml.mlp import Mlp, MlpStream
from sonant.nodes.voice.formants.poles import FINE_ORDER, ORDER, WIDE
from sonant.protocol import Array

FORMANTS = 4
BINS = 48
LOWEST = np.log([180.0, 480.0, 1250.0, 2400.0])
BIN_WIDTH = (np.log([1600.0, 4300.0, 5400.0, 6800.0]) - LOWEST) / (BINS - 1)
"""Each formant's range is cut into bins, evenly in log frequency."""

FINE_POINTS, WEIGHTED_POINTS = 72, 48
_POINTS = FINE_POINTS + WEIGHTED_POINTS
ENVELOPE = _POINTS + 2
_LAG_MS = 20
_LEAP = 0.01
_NEAR = 3


def _response_layer() -> Array:
    """Turns the two predictors into the real and imaginary parts of their responses on a mel-like scale."""
    layer = np.zeros((FINE_ORDER + ORDER + 2, _POINTS), np.complex64)
    for rows, columns in (
        (slice(FINE_ORDER + 1), slice(FINE_POINTS)),
        (slice(FINE_ORDER + 1, None), slice(FINE_POINTS, None)),
    ):
        delays, points = layer[rows, columns].shape
        hertz = np.geomspace(120 + 800, 5600 + 800, points) - 800
        layer[rows, columns] = np.exp(-2j * np.pi * np.outer(np.arange(delays), hertz) / WIDE)
    return np.hstack([layer.real, layer.imag])


_RESPONSE = Mlp((_response_layer(),), (np.zeros(2 * _POINTS),))


class Envelopes:
    """Describes a stream of frames by their two log envelopes and their pitch."""

    def __init__(self) -> None:
        self._respond = MlpStream(_RESPONSE)

    def __call__(self, predictors: Array, f0: Array) -> Array:
        parts = np.square(self._respond(predictors))
        envelopes = np.empty((len(f0), ENVELOPE), np.float32)
        envelopes[:, :_POINTS] = -0.25 * np.log(parts[:, :_POINTS] + parts[:, _POINTS:] + 1e-8)
        envelopes[:, -2] = unknown = np.isnan(f0)
        envelopes[:, -1] = np.where(unknown, 0, np.log(f0 / 200))
        return envelopes


def likelihoods(logits: Array) -> Array:
    """The network's outputs as (frame, formant, bin), scaled so that each formant's best bin is one."""
    bins = logits.reshape(-1, FORMANTS, BINS)
    return np.asarray(np.exp(np.maximum(bins - bins.max(axis=2, keepdims=True), -30)))


@fast_kernel
def _advance(belief: Array, likelihood: Array, spread: float, spare: Array) -> None:
    """Weigh a belief by one frame, then blur it by how far a formant moves in a hop, with room for a leap."""
    for k in range(FORMANTS):
        total = rising = falling = 0.0
        for b in range(BINS):
            spare[0, b] = value = belief[k, b] * likelihood[k, b]
            spare[1, b] = rising = spread * rising + value
            total += value
        scale = (1 - spread) / (1 + spread) / total
        for b in range(BINS - 1, -1, -1):
            belief[k, b] = (spare[1, b] + falling) * scale + _LEAP / BINS
            falling = spread * (falling + spare[0, b])


@kernel
def _follow(frames: Array, voiced: Array, lag: int, spread: float, past: Array, guides: Array) -> None:
    future, spare = np.empty((FORMANTS, BINS)), np.empty((2, BINS))
    row = 0
    for now in range(len(voiced) - lag):
        if not voiced[now]:
            past.fill(1.0)
            continue
        reach = 0
        while reach < lag and voiced[now + reach + 1]:
            reach += 1
        future.fill(1.0)
        for later in range(row + reach, row, -1):
            _advance(future, frames[later], spread, spare)
        for k in range(FORMANTS):
            total, top, best = 0.0, 0.0, 0
            for b in range(BINS):
                spare[0, b] = value = past[k, b] * future[k, b] * frames[row, k, b]
                total += value
                if value > top:
                    top, best = value, b
            near = mean = square = 0.0
            for b in range(max(0, best - _NEAR), min(BINS, best + _NEAR + 1)):
                near += spare[0, b]
                mean += spare[0, b] * b
                square += spare[0, b] * b * b
            mean /= near
            guides[row, k, 0] = LOWEST[k] + mean * BIN_WIDTH[k]
            guides[row, k, 1] = near / total
            guides[row, k, 2] = math.sqrt(max(square / near - mean * mean, 0.0))
        _advance(past, frames[row], spread, spare)
        row += 1


class Smoother:
    """Forward-backward smoothing of the belief about each formant, with a short lag, within runs of voice."""

    def __init__(self, hop_ms: float) -> None:
        self.lag = int(_LAG_MS / hop_ms + 0.01)
        # Frames overlap, so each is only partly new evidence.
        self._sharpness = np.float32(min(1.0, hop_ms / 20))
        self._spread = math.exp(-math.sqrt(10 / hop_ms))
        self._past = np.ones((FORMANTS, BINS))
        self._voiced = np.empty(0, bool)
        self._waiting = np.empty((0, FORMANTS, BINS), np.float32)

    def push(self, voiced: Array, logits: Array) -> tuple[Array, Array]:
        """Take flags for new frames and logits for the voiced; give flags and guides for settled frames.

        A guide is a log frequency, the share of belief near it, and how widely that share is spread.
        """
        voiced = np.concatenate([self._voiced, voiced])
        waiting = np.concatenate([self._waiting, likelihoods(self._sharpness * logits)])
        settled = voiced[: max(0, len(voiced) - self.lag)]
        guides = np.empty((int(settled.sum()), FORMANTS, 3))
        _follow(waiting, voiced, self.lag, self._spread, self._past, guides)
        self._voiced, self._waiting = voiced[len(settled) :], waiting[len(guides) :]
        return settled, guides

    def drain(self) -> tuple[Array, Array]:
        return self.push(np.zeros(self.lag, bool), self._waiting[:0])
