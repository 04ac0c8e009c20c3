"""The harmonics-to-noise ratio."""

import numpy as np

from sonant.nodes.dsp.kernel import kernel
from sonant.nodes.voice.quality.correlation import MARGIN, correlate, highest_peak
from sonant.protocol import Array, FramesSpec, Node, SonantError, TrackSpec, node

FLOOR_HZ = 75
"""Praat's default. The window is about one period of it."""
LOWEST_HZ, HIGHEST_HZ = 50, 1000
LIMIT_DB = 60
"""Beyond this, rounding decides the ratio."""
SHORTEST_FRAME_MS = 50

_SLACK = 1.1


@kernel
def harmonicity(frames: Array, f0: Array, rate: int) -> Array:
    """Each frame's ratio in dB and its peak amplitude, as (frames, 2), from (frames, window) and F0 in Hz."""
    rows = np.full((len(frames), 2), np.nan, np.float32)
    usual, shortest = round(rate / FLOOR_HZ), max(1, rate // HIGHEST_HZ - MARGIN)
    centre, limit = frames.shape[1] // 2, 10 ** (-LIMIT_DB / 10)
    for row in range(len(frames)):
        width = longest = usual
        if f0[row] > 0:
            period = rate / min(max(f0[row], LOWEST_HZ), HIGHEST_HZ)
            # Part of a cycle would weigh the voice against the noise by where the pulses happen to fall.
            width, longest = round(period * max(1, round(usual / period))), max(usual, round(_SLACK * period))
        samples = frames[row, centre - width : centre + longest + MARGIN + 1].copy()
        rows[row, 1] = np.abs(samples[width // 2 : width // 2 + width] - samples.mean()).max()
        _, correlation = highest_peak(correlate(samples, 0, width, shortest, longest + MARGIN - shortest))
        if correlation > limit:
            rows[row, 0] = 10 * np.log10(correlation / max(1 - correlation, limit))
    return rows


@node("harmonicity")
class Harmonicity(Node):
    """The harmonics-to-noise ratio, by forward cross-correlation (Boersma 1993).

    If 13 ms of sound correlate by `r` with the sound a period later, the ratio is `r / (1 - r)`. These are
    the defaults of Praat's "To Harmonicity (cc)", except that the window holds whole cycles, and that a voice
    under 75 Hz is followed down.
    Inputs: frames of at least 50 ms, and `pitch`.

    Columns: `hnr` in dB, up to 60, for noise as well as voice; and `peak`, the largest amplitude there.
    """

    def configure(self, frames: FramesSpec, pitch: TrackSpec) -> TrackSpec:
        if frames.window < frames.samples(SHORTEST_FRAME_MS):
            raise SonantError(f"its frames need a window_ms of at least {SHORTEST_FRAME_MS}.")
        self._rate, self._f0 = frames.rate, pitch.index("f0")
        return frames.track("hnr", "peak")

    def process(self, frames: Array, pitch: Array) -> Array:
        return harmonicity(frames, pitch[:, self._f0].astype(float), self._rate)
