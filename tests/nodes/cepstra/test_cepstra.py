"""The front ends, each against an independent implementation or an analytic answer."""

import gammatone.filters
import kaldi_native_fbank as knf
import numpy as np
import pytest
import scipy.fft
import scipy.linalg
import scipy.signal
import soundfile

from sonant.nodes.cepstra.cochleagram import Cochleagram, centre_frequencies
from sonant.nodes.cepstra.fbank import Fbank
from sonant.nodes.cepstra.gfcc import Gfcc
from sonant.nodes.cepstra.lpcc import Lpcc
from sonant.nodes.cepstra.mfcc import Mfcc
from sonant.nodes.cepstra.plp import Plp
from sonant.nodes.signal.delta import Delta
from sonant.nodes.signal.frame import Frame
from sonant.protocol import SonantError
from support.streams import frames_of, through

RATE = 16000
FRONT_ENDS = [Mfcc, Lpcc, Plp, Gfcc]


@pytest.fixture(scope="module")
def speech(corpora):
    return soundfile.read(corpora / "timit-sample/dr1-fvmh0/sa1.wav", dtype="float32")[0]


def analyse(front_end, audio, rate=RATE):
    chain = [front_end] if isinstance(front_end, Cochleagram) else [Frame(), front_end]
    return through(audio, rate, *chain)[1]


def kaldi(options, computer, audio, rate, taper):
    options.frame_opts.samp_freq, options.frame_opts.dither = rate, 0
    options.frame_opts.window_type = taper
    options.mel_opts.num_bins = 24
    options.use_energy = False
    online = computer(options)
    # Kaldi's frames start where ours are centred.
    online.accept_waveform(rate, np.pad(audio, (rate // 80, 0), "edge") * 32768)
    online.input_finished()
    return np.array([online.get_frame(row) for row in range(online.num_frames_ready)])


def cepstra_by_fft(lags, count):
    """The cepstrum of an all-pole model from its log spectrum, with neither of the node's recursions."""
    predictor = np.r_[1, -scipy.linalg.solve_toeplitz(lags[:-1], lags[1:])]
    return np.fft.irfft(np.log(predictor @ lags / np.abs(np.fft.rfft(predictor, 1 << 14)) ** 2))[:count]


@pytest.mark.parametrize(("rate", "taper"), [(16000, "hamming"), (8000, "povey")])
def test_mfcc_and_fbank_agree_with_kaldi(speech, rate, taper):
    audio = scipy.signal.resample_poly(speech, rate, RATE)
    cepstra = kaldi(knf.MfccOptions(), knf.OnlineMfcc, audio, rate, taper)
    bands = kaldi(knf.FbankOptions(), knf.OnlineFbank, audio, rate, taper)
    assert len(bands) > 300
    np.testing.assert_allclose(analyse(Mfcc(taper=taper), audio, rate)[: len(bands)], cepstra, atol=2e-3)
    np.testing.assert_allclose(analyse(Fbank(taper=taper), audio, rate)[: len(bands)], bands, atol=1e-3)


def test_lpcc_is_the_liftered_cepstrum_of_the_all_pole_spectrum(speech):
    expected = []
    for frame in frames_of(speech, RATE)[1][::10].astype(float):
        frame -= frame.mean()
        frame = (frame - 0.97 * np.r_[frame[0], frame[:-1]]) * np.hamming(400)
        expected.append(cepstra_by_fft(np.correlate(frame, frame, "full")[399:412], 17)[1:])
    lifter = 1 + 8 * np.sin(np.pi * np.arange(1, 17) / 16)
    np.testing.assert_allclose(analyse(Lpcc(coefficients=16), speech)[::10], expected * lifter, atol=1e-3)


def test_lpcc_finds_a_known_pole():
    audio = scipy.signal.lfilter([0.01], [1, -0.6], np.random.default_rng(0).normal(size=4 * RATE))
    found = analyse(Lpcc(preemphasis=0, lifter=False), audio).mean(axis=0)
    np.testing.assert_allclose(found, 0.6 ** np.arange(1, 13) / np.arange(1, 13), atol=0.015)


def test_plp_follows_hermansky_step_by_step(speech):
    barks = 6 * np.arcsinh(np.fft.rfftfreq(512, 1 / RATE) / 600)
    weights = []
    for centre in np.linspace(0, barks[-1], 24):
        z, w = centre - barks, 1200 * np.pi * np.sinh(centre / 6)
        parts = [z < -1.3, z < -0.5, z < 0.5, z <= 2.5]
        masking = np.select(parts, [0, 10 ** (2.5 * (z + 0.5)), 1, 10 ** (0.5 - z)], 0)
        weights.append(masking * (w**2 + 56.8e6) * w**4 / ((w**2 + 6.3e6) ** 2 * (w**2 + 0.38e9)))
    expected = []
    for frame in frames_of(speech, RATE)[1][::10].astype(float) * 32768:
        loudness = np.cbrt(weights @ np.abs(np.fft.rfft((frame - frame.mean()) * np.hamming(400), 512)) ** 2)
        loudness[[0, -1]] = loudness[[1, -2]]
        expected.append(cepstra_by_fft(np.fft.irfft(loudness)[:13], 13))
    np.testing.assert_allclose(analyse(Plp(lifter=0), speech)[::10], expected, atol=1e-4)


def test_cochleagram_agrees_with_slaneys_filters(speech):
    filters = gammatone.filters.make_erb_filters(RATE, centre_frequencies(32, 80, 5000))
    power = gammatone.filters.erb_filterbank(speech.astype(float) * 32768, filters).T ** 2
    expected = np.log([power[at - 160 : at + 160].mean(axis=0) for at in range(1600, len(speech) - 160, 160)])
    error_db = np.abs(analyse(Cochleagram(), speech)[10:][: len(expected)] - expected) * 10 / np.log(10)
    assert np.median(error_db) < 0.1
    assert np.percentile(error_db, 99) < 1.5


@pytest.mark.parametrize(("rate", "channels"), [(8000, 32), (96000, 40)])
def test_cochleagram_is_convolution_with_a_gammatone(rate, channels):
    audio = np.random.default_rng(0).normal(size=rate // 2) * 0.1
    audio[: rate // 50] = 0
    found = analyse(Cochleagram(channels=channels), audio, rate)[40]
    time = np.arange(1, rate // 4) / rate
    for channel, hz in enumerate(centre_frequencies(channels, 80, min(5000, 0.475 * rate))):
        envelope = time**3 * np.exp(-2 * np.pi * 1.019 * (24.7 + 0.107939 * hz) * time)
        response = envelope * np.cos(2 * np.pi * hz * (time - time[0]))
        response /= abs(response @ np.exp(-2j * np.pi * hz * time))
        output = scipy.signal.fftconvolve(audio * 32768, response)[39 * rate // 100 : 41 * rate // 100]
        assert found[channel] == pytest.approx(np.log(np.mean(output**2)), abs=1e-3)


def test_gfcc_with_deltas_is_the_papers_58_values_on_the_grid_of_frames(speech):
    spec, rows = through(speech, RATE, Gfcc(), Delta())
    assert rows.shape == (len(frames_of(speech, RATE)[1]), 58)
    assert spec.columns[28:30] == ("gfcc28", "d_gfcc0")
    expected = scipy.fft.dct(analyse(Cochleagram(), speech), norm="ortho")[:, :29]
    np.testing.assert_allclose(rows[:, :29], expected, atol=1e-4)


@pytest.mark.parametrize("front_end", [Mfcc(c0=False), Lpcc(), Plp(c0=False), Gfcc(c0=False)])
def test_level_and_offset_change_nothing_but_c0(speech, front_end):
    plain = analyse(front_end, speech)
    np.testing.assert_allclose(analyse(front_end, speech / 100), plain, atol=0.02)
    np.testing.assert_allclose(analyse(front_end, speech + 0.2), plain, atol=0.02)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rate", [8000, 22050, 96000])
@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_awkward_signals_give_finite_rows(front_end, rate):
    tone = np.sin(np.arange(rate // 5) * 2 * np.pi * 1000 / rate)
    for audio in (tone, np.sign(tone), tone * 0, tone * 0 + 0.5, tone[:3], np.r_[tone, np.zeros(rate)]):
        rows = analyse(front_end(), audio, rate)
        assert len(rows) == -(-len(audio) // round(rate / 100))
        assert np.isfinite(rows).all()


def test_no_mel_band_is_empty_however_many_are_asked_for():
    noise = np.random.default_rng(0).normal(size=8000) * 0.1
    assert analyse(Fbank(bands=200), noise, 8000).mean(axis=0).min() > 5


@pytest.mark.parametrize(
    ("front_end", "cause"),
    [(Mfcc(coefficients=30), "at most 24"), (Fbank(low_hz=9000), "low_hz"), (Plp(order=30), "32 bands")],
)
def test_settings_that_cannot_work_are_refused(front_end, cause):
    with pytest.raises(SonantError, match=cause):
        analyse(front_end, np.zeros(100))
