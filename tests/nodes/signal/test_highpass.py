import numpy as np
import pytest

from sonant.nodes.cepstra.fbank import Fbank
from sonant.nodes.signal.frame import Frame
from sonant.nodes.signal.highpass import Highpass, highpass_taps
from sonant.nodes.voice.envelope_pitch import EnvelopePitch
from sonant.protocol import AudioSpec, SonantError
from support.streams import through


def tone(hz, rate=16000, seconds=0.5):
    return 0.5 * np.sin(2 * np.pi * hz * np.arange(round(seconds * rate)) / rate + 1)


@pytest.mark.parametrize("rate", [8000, 16000, 44100, 96000])
@pytest.mark.parametrize("stop_hz", [3000, 3100, 3400])
def test_the_response_meets_the_papers_specification(rate, stop_hz):
    impulse = np.zeros(rate // 4 | 1)
    impulse[len(impulse) // 2] = 1
    _, response = through(impulse, rate, Highpass(stop_hz=stop_hz, pass_hz=stop_hz + 100))
    gain_db = 20 * np.log10(np.abs(np.fft.rfft(response.astype(float), 2 * rate)) + 1e-30)
    hz = np.fft.rfftfreq(2 * rate, 1 / rate)
    assert gain_db[hz <= stop_hz].max() < -120
    assert np.abs(gain_db[hz >= stop_hz + 100]).max() < 0.01
    # Symmetry about the impulse is linear phase with no delay.
    np.testing.assert_allclose(response, response[::-1], atol=1e-7)


def test_it_is_a_plain_convolution_away_from_the_ends():
    noise = np.random.default_rng(0).standard_normal(8000).astype(np.float32)
    expected = np.convolve(noise, highpass_taps(16000, 3400, 3500, 120), "same")
    np.testing.assert_allclose(through(noise, 16000, Highpass())[1][900:-900], expected[900:-900], atol=1e-5)


@pytest.mark.parametrize("hz", [0, 120, 1000, 2800])
def test_a_low_sound_leaves_nothing_even_where_it_is_cut_short(hz):
    assert not through(tone(hz) + 0.2, 16000, Highpass())[1].any()


def test_a_faint_high_sound_survives_a_loud_low_one():
    faint = 1e-4 * tone(5000)
    _, passed = through(tone(700) + faint, 16000, Highpass())
    np.testing.assert_allclose(passed[900:-900], faint[900:-900], atol=5e-7)


@pytest.mark.parametrize(
    ("rate", "settings", "reason"),
    [(7000, {}, "nothing to use above the cut-off"), (16000, {"stop_hz": 3600}, "above stop_hz")],
)
def test_a_filter_that_cannot_work_is_refused(rate, settings, reason):
    with pytest.raises(SonantError, match=reason):
        Highpass(**settings).configure(AudioSpec(rate))


@pytest.mark.parametrize("rate", [8000, 16000, 96000])
def test_mel_bands_share_out_what_is_passed(rate):
    noise = np.random.default_rng(0).standard_normal(rate // 2)
    _, bands = through(noise, rate, Highpass(), Frame(), Fbank(high_hz=48000, preemphasis=0))
    assert np.ptp(bands.mean(axis=0)) < 4


@pytest.mark.parametrize("rate", [16000, 44100])
@pytest.mark.parametrize("f0", [80, 130, 250, 440, 700])
def test_the_envelope_gives_the_pitch_of_high_harmonics(rate, f0):
    phases = np.random.default_rng(0).uniform(0, 1, 200)
    time = np.arange(rate // 4) / rate
    voice = sum(np.cos(2 * np.pi * k * f0 * time + phases[k]) / k for k in range(1, 7500 // f0))
    _, track = through(voice, rate, Highpass(), Frame(window_ms=40), EnvelopePitch())
    np.testing.assert_allclose(track[3:-3, 0], f0, rtol=0.02)
    assert track[3:-3, 1].min() > 0.4


def test_pulsing_noise_has_a_pitch_and_steady_noise_has_not():
    noise = np.random.default_rng(0).standard_normal(8000)
    pulsing, steady = (
        np.median(through(sound, 16000, Highpass(), Frame(window_ms=40), EnvelopePitch())[1], axis=0)
        for sound in (noise * (1 + np.cos(2 * np.pi * np.arange(8000) / 100)) ** 2, noise)
    )
    assert pulsing[0] == pytest.approx(160, rel=0.03)
    assert steady[1] < 0.25 < 0.4 < pulsing[1]
