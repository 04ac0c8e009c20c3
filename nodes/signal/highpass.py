"""A steep linear-phase high-pass filter."""

import functools
import math
from typing import Annotated

import msgspec
import numpy as np

from sonant.protocol import Array, AudioSpec, Hertz, Item, Needs, Node, SonantError, node

NARROWEST_TRANSITION_HZ = 20
NARROWEST_BAND_HZ = 250
"""Less than this above the cut-off holds too few harmonics to be called a band."""

# Nearer to half the rate, what is heard depends on the recorder's or resampler's own filter.
_FLAT_SHARE = 0.47
_STEP_MS = 40
_FADE_MS = 10
# Kaiser's formulas are approximate, and fall some decibels short at such depths.
_DESIGN_MARGIN_DB = 6


@functools.lru_cache(maxsize=8)
def highpass_taps(rate: int, stop_hz: float, pass_hz: float, attenuation_db: float) -> Array:
    """A symmetric filter of odd length: a unit impulse less a Kaiser-windowed sinc (Kaiser 1974)."""
    depth = attenuation_db + _DESIGN_MARGIN_DB
    half = math.ceil((depth - 7.95) * rate / (14.36 * (pass_hz - stop_hz)) / 2)
    lowpass = np.sinc((stop_hz + pass_hz) / rate * np.arange(-half, half + 1))
    lowpass *= np.kaiser(len(lowpass), 0.1102 * (depth - 8.7))
    taps: Array = -lowpass / lowpass.sum()
    taps[half] += 1
    return taps


def fade_in(length: int) -> Array:
    """A rise from 0 to 1 so smooth that over 10 ms it spreads a tone by only 500 Hz, to 120 dB down."""
    slope = np.kaiser(length, 14)
    return np.asarray(np.cumsum(slope) / slope.sum())


def fft_size(least: int) -> int:
    """A length, not far above `least`, that transforms quickly."""
    return min(odd << (-(-least // odd) - 1).bit_length() for odd in (1, 3, 5, 9, 15))


@node("highpass")
class Highpass(Node):
    """Remove everything below a cut-off, with no delay or phase distortion in what is left.

    The defaults are the specification of the high-band paper's filter for children: 120 dB down at 3.4 kHz
    and within 1 dB from 3.5 kHz. That filter is equiripple; this one is a windowed sinc, which is longer but
    flat, and can be designed at any rate.

    A recording is faded in and out over 10 ms, since cutting a loud low sound short would splash it into the
    pass band. Where no more is left than the stop band lets through, the output is digital silence, because
    later nodes work at any level and would hear it. A recording sampled too low to hold anything above the
    cut-off is refused. `mfcc`, `fbank`, `endpoint` and `envelope-pitch` follow the cut-off by themselves.
    """

    stop_hz: Hertz = 3400
    """Top of the stop band."""
    pass_hz: Hertz = 3500
    """Foot of the pass band. The look-ahead grows as it nears `stop_hz`."""
    attenuation_db: Annotated[float, msgspec.Meta(ge=50, le=140)] = 120
    """How far down the stop band is."""

    def configure(self, audio: AudioSpec) -> AudioSpec:
        if self.pass_hz - self.stop_hz < NARROWEST_TRANSITION_HZ:
            raise SonantError(f"pass_hz must be at least {NARROWEST_TRANSITION_HZ} Hz above stop_hz.")
        least = 100 * math.ceil((self.pass_hz + NARROWEST_BAND_HZ) / _FLAT_SHARE / 100)
        why = (
            f"that leaves nothing to use above the cut-off at {self.pass_hz:g} Hz. "
            f"The high band needs sound sampled at {least:g} Hz or more."
        )
        if audio.rate < least:
            raise SonantError(f"its input is sampled at {audio.rate} Hz, but {why}")
        self.needs = Needs(least, why)
        self._step = audio.samples(_STEP_MS)
        self._fade = fade_in(audio.samples(_FADE_MS))
        taps = highpass_taps(audio.rate, self.stop_hz, self.pass_hz, self.attenuation_db)
        self._half = len(taps) // 2
        self._size = fft_size(self._step + 2 * self._half)
        self._response = np.fft.rfft(taps, self._size)
        self._leak = 10 ** (-self.attenuation_db / 20)
        self.lookahead_ms = 1000 * (self._step + self._half + len(self._fade)) / audio.rate
        return AudioSpec(audio.rate, (max(self.pass_hz, audio.band[0]), _FLAT_SHARE * audio.rate))

    def start(self, item: Item) -> None:
        self._held = np.zeros(self._half)
        self._seen = 0
        self._offset = 0.0

    def process(self, audio: Array) -> Array:
        if not self._seen and len(audio):
            self._offset = float(audio[0])
        fresh = audio.astype(np.float64) - self._offset
        rise = self._fade[self._seen : self._seen + len(fresh)]
        fresh[: len(rise)] *= rise
        self._seen += len(fresh)
        self._held = np.concatenate([self._held, fresh])
        # The newest samples wait, in case they are the last and must be faded out.
        return self._filter(max(0, len(self._held) - len(self._fade) - 2 * self._half) // self._step)

    def finish(self) -> Array:
        owed = len(self._held) - self._half
        fall = self._fade[:owed][::-1]
        self._held[len(self._held) - len(fall) :] *= fall
        return self._filter(-(-owed // self._step))[:owed]

    def _filter(self, steps: int) -> Array:
        """Overlap-save, in steps counted from the item's start, so that chunking cannot change a bit."""
        step, half = self._step, self._half
        out = np.zeros(steps * step, np.float32)
        for at in range(0, len(out), step):
            stretch = self._held[at : at + step + 2 * half]
            spectrum = np.fft.rfft(stretch, self._size) * self._response
            passed = np.fft.irfft(spectrum, self._size)[2 * half : 2 * half + step]
            if np.abs(passed).max() > self._leak * np.abs(stretch[half : half + step]).max():
                out[at : at + step] = passed
        self._held = self._held[len(out) :]
        return out
