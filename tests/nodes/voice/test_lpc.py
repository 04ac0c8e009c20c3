import librosa
import numpy as np
import pytest
import scipy.linalg
import soundfile

from sonant.nodes.dsp.prediction import lowest_resonances
from sonant.nodes.signal.frame import Frame
from sonant.nodes.sources.synthesis import synthesise
from sonant.nodes.voice.lpc import Lpc, emphasised
from sonant.protocol import SonantError
from support.streams import frames_of, through


@pytest.fixture(scope="module")
def speech(corpora):
    return soundfile.read(corpora / "hillenbrand/men/m01ae.wav")


def tapered(audio, rate):
    _, frames = frames_of(audio, rate)
    return emphasised(frames, np.exp(-2 * np.pi * 50 / rate)) * np.hamming(frames.shape[1])


def test_burg_agrees_with_librosa(speech):
    _, track = through(*speech, Frame(), Lpc(method="burg", coefficients=True))
    np.testing.assert_allclose(track[:, 4:], librosa.lpc(tapered(*speech), order=16)[:, 1:], atol=1e-5)


def test_autocorrelation_method_solves_the_normal_equations(speech):
    _, track = through(*speech, Frame(), Lpc(coefficients=True))
    for row, signal in zip(track, tapered(*speech), strict=True):
        lags = np.correlate(signal, signal, "full")[len(signal) - 1 :]
        np.testing.assert_allclose(row[4:], -scipy.linalg.solve_toeplitz(lags[:16], lags[1:17]), atol=1e-5)


@pytest.mark.parametrize("order", [8, 15, 48])
def test_poles_agree_with_numpy(speech, order):
    predictors = librosa.lpc(tapered(*speech), order=order)
    for found, predictor in zip(lowest_resonances(predictors, 16000, 3)[0], predictors, strict=True):
        roots = np.roots(predictor)
        expected = np.sort(np.angle(roots[roots.imag > 1e-4]))[:3] * 8000 / np.pi
        np.testing.assert_allclose(found[: len(expected)], expected, atol=0.01)


def test_finds_the_formants_of_a_low_voice():
    formants = (600, 1200, 2500, 3500)
    _, track = through(synthesise(100, formants), 16000, Frame(), Lpc())
    np.testing.assert_allclose(np.median(track, axis=0), formants, rtol=0.03)


@pytest.mark.parametrize("method", ["autocorrelation", "burg"])
@pytest.mark.parametrize("level", [0, 0.3])
def test_silence_has_no_poles(method, level):
    _, track = through(np.full(2000, level), 16000, Frame(), Lpc(method=method))
    assert np.isnan(track).all()


def test_refuses_an_order_longer_than_the_frame():
    with pytest.raises(SonantError, match="order 64"):
        through(np.zeros(100), 8000, Frame(window_ms=5), Lpc(order=64))
