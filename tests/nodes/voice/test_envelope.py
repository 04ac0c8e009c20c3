import numpy as np
import pytest

from sonant.nodes.voice.envelope import FREQUENCIES, Envelope, harmonic_envelope
from sonant.protocol import FramesSpec, SonantError


def shape_db(hertz):
    return -hertz / 100 + 20 * np.exp(-(((hertz - 2000) / 600) ** 2))


def frame(f0, rate):
    hertz = np.arange(f0, 3900, f0)
    time = np.arange(rate // 25) / rate
    waves = np.cos(2 * np.pi * np.outer(hertz, time) + np.arange(len(hertz))[:, None] ** 2)
    return (0.1 * 10 ** (shape_db(hertz) / 20) @ waves).astype(np.float32)[None]


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
@pytest.mark.parametrize("f0", [110.0, 230.0, 410.0])
def test_it_follows_the_harmonics_at_any_pitch_and_rate(f0, rate):
    envelope = harmonic_envelope(frame(f0, rate) + 0.3, np.array([f0]), rate)[0, 1:]
    spanned = (f0 <= FREQUENCIES) & (3700 - f0 >= FREQUENCIES)
    # A cosine of amplitude 0.1 has a line of -26 dB.
    np.testing.assert_allclose(envelope[spanned], shape_db(FREQUENCIES[spanned]) - 26, atol=2.5)


def test_silence_is_empty_and_a_frame_needs_no_pitch():
    frames = np.vstack([np.zeros(640), np.full(640, 0.1), *[frame(200, 16000)] * 3]).astype(np.float32)
    rows = harmonic_envelope(frames, np.array([200, 200, np.nan, -1, 1e9]), 16000)
    assert np.isnan(rows[:2]).all() and np.isfinite(rows[2:]).all()


def test_a_rate_below_its_band_is_refused():
    frames = FramesSpec(6000, 60, 240)
    with pytest.raises(SonantError, match="7400 Hz"):
        Envelope().configure(frames, frames.track("f0"))
