"""Short resampling filters, which let the voice trackers work at one rate with a millisecond's delay."""

import math

import numpy as np

from sonant.nodes.kernel import fast_kernel
from sonant.protocol import Array

_PHASES = 96


@fast_kernel
def _filter_rows(signals: Array, taps: Array, first: int, stride: int, unit: int, outputs: Array) -> None:
    """Output `m` takes the samples from `(first + m * stride) / unit` on."""
    whole, part, phases = stride // unit, stride % unit, _PHASES / unit
    for row in range(len(signals)):
        start, remainder = first // unit, first % unit
        for m in range(outputs.shape[1]):
            phase, total = np.uint64(remainder * phases + 1e-9), np.float32(0)
            for k in range(taps.shape[1]):
                total += taps[phase, k] * signals[row, np.uint64(start + k)]
            outputs[row, m] = total
            start, remainder = start + whole, remainder + part
            if remainder >= unit:
                start, remainder = start + 1, remainder - unit


class Resampler:
    """A windowed sinc that reaches one millisecond each way and is at half strength at `cutoff` Hz."""

    def __init__(self, rate: int, new_rate: int, cutoff: float) -> None:
        self._rate, self._new_rate = rate, new_rate
        self.reach = math.ceil(rate / 1000)
        offsets = np.arange(1 - self.reach, self.reach + 1) - np.arange(_PHASES)[:, None] / _PHASES
        window = np.i0(5 * np.sqrt(1 - (offsets / self.reach) ** 2))
        taps = np.sinc(2 * min(cutoff / rate, 0.46) * offsets) * window
        self._taps = (taps / taps.sum(axis=1, keepdims=True)).astype(np.float32)

    def available(self, last: int) -> int:
        """How many new samples, from number zero, can be made from old ones up to number `last`."""
        return max(0, -(-(last - self.reach + 1) * self._new_rate // self._rate))

    def first_needed(self, wanted: int) -> int:
        """The earliest old sample that goes into new sample number `wanted`."""
        return wanted * self._rate // self._new_rate + 1 - self.reach

    def __call__(self, signals: Array, origin: int, wanted: range) -> Array:
        """The new samples numbered `wanted`, for rows in which old sample number zero is at `origin`."""
        outputs = np.empty((len(signals), len(wanted)), np.float32)
        first = wanted.start * self._rate + (origin + 1 - self.reach) * self._new_rate
        _filter_rows(signals, self._taps, first, self._rate, self._new_rate, outputs)
        return outputs


class ResampledStream:
    """Resamples a stream that arrives in blocks, less its first sample so that an offset makes no step."""

    def __init__(self, resampler: Resampler) -> None:
        self._resampler = resampler
        self._held = np.zeros(resampler.reach, np.float32)
        self._origin = resampler.reach
        self._made = 0
        self._offset: Array | None = None

    def push(self, samples: Array) -> Array:
        if self._offset is None and len(samples):
            self._offset = samples[:1].copy()
        held = np.concatenate([self._held, samples if self._offset is None else samples - self._offset])
        available = self._resampler.available(len(held) - 1 - self._origin)
        made: Array = self._resampler(held[None], self._origin, range(self._made, available))[0]
        spent = self._origin + self._resampler.first_needed(available)
        self._held, self._origin, self._made = held[spent:].copy(), self._origin - spent, available
        return made
