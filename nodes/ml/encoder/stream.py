"""Feeds a stream to a network that needs context on both sides."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sonant.nodes.dsp.resampling import resample
from sonant.nodes.ml.encoder.network import HOP
from sonant.nodes.ml.encoder.spectrum import RATE
from sonant.protocol import Array, AudioSpec


class Window(NamedTuple):
    """Each window gives the rows of `step_ms` of sound, and hears some more before and after it."""

    before_ms: float
    step_ms: float
    after_ms: float


class WindowedStream:
    """Windows are placed by sample index, so how the stream is cut into blocks changes nothing.

    `network` maps sound at 16 kHz to a row for every `network_hop` samples.
    """

    def __init__(
        self, network: Callable[[Array], Array], network_hop: int, audio: AudioSpec, window: Window
    ) -> None:
        self._network = network
        self.hop = audio.samples(1000 * network_hop / RATE)
        """In samples of the stream."""
        # A rate that holds no whole number of hops is taken for the nearest one that does.
        self._rate = self.hop * RATE // network_hop
        unit = self.hop * HOP // network_hop
        self._before, step, self._after = (unit * round(ms * RATE / 1000 / HOP) for ms in window)
        self._step = max(step, unit)
        self._blocks = [np.empty(0, np.float32)]  # The sound that a window may still need.
        self._first = 0  # The sample that it starts at.
        self._seen = 0
        self._given = 0  # The sample at which the next window's rows start.

    @property
    def lookahead_ms(self) -> float:
        return 1000 * (self._step + self._after) / self._rate

    def push(self, samples: Array) -> list[Array]:
        """The rows of each window that is now whole."""
        self._blocks.append(samples)
        self._seen += len(samples)
        return self._windows(self._seen - self._step - self._after)

    def drain(self) -> list[Array]:
        return self._windows(self._seen - 1)

    def _windows(self, latest: int) -> list[Array]:
        if self._given > latest:
            return []
        sound, found = np.concatenate(self._blocks), []
        while self._given <= latest:
            start = max(0, self._given - self._before)
            heard = sound[start - self._first : self._given + self._step + self._after - self._first]
            heard = np.pad(heard, (0, -len(heard) % self.hop), "edge")
            # An offset would become a step at each end of the resampled sound.
            rows = self._network(resample(heard - heard[0], self._rate, RATE))
            skipped = (self._given - start) // self.hop
            found.append(rows[skipped : min(skipped + self._step // self.hop, len(heard) // self.hop)])
            self._given += self._step
        spent = max(0, min(self._given, self._seen) - self._before) - self._first
        self._blocks, self._first = [sound[spent:].copy()], self._first + spent
        return found
