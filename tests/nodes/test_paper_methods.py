"""The nodes and options that are there to be the papers' own methods."""

import librosa
import numpy as np
import pytest
import soundfile
from scipy.fft import dct
from sklearn.kernel_ridge import KernelRidge

import sonant
from sonant.graphs import Graph, check
from sonant.graphs.study import load_study
from sonant.nodes.recognisers.highband.kds import leave_one_out_accuracy
from sonant.nodes.voice import psc
from support.sounds import buzz


def track(kind, sound, rate, window_ms, hop_ms, **parameters):
    nodes = {
        "audio": {"type": "capture", "rate": rate},
        "frames": {"type": "frame", "input": "audio", "window_ms": window_ms, "hop_ms": hop_ms},
        "subject": {"type": kind, "input": "frames", **parameters},
        "log": {"type": "log", "input": "subject"},
    }
    return sonant.run(Graph.from_table({"nodes": nodes}, kind), sound, rate=rate)


@pytest.mark.parametrize("rate", [16000, 32000])
@pytest.mark.parametrize("f0", [95, 133, 247, 410, 650])
def test_the_spectral_estimator_finds_the_pitch(f0, rate):
    found = track("spectral-pitch", buzz(f0, rate=rate), rate, 32, 16)["f0"][3:-3]
    np.testing.assert_allclose(found, f0, rtol=0.01)


def test_the_spectral_estimator_follows_a_laryngograph(corpora):
    errors = []
    for reference in sorted((corpora / "fda").rglob("*.f0ref"))[::5]:
        sound, rate = soundfile.read(
            next(p for p in reference.parent.glob(f"{reference.stem}.*") if p != reference)
        )
        pairs = zip(track("spectral-pitch", sound, rate, 32, 15)["f0"], np.loadtxt(reference), strict=False)
        errors += [abs(found / true - 1) for found, true in pairs if true]
    assert np.mean(np.array(errors) < 0.2) > 0.95


def test_slaneys_cepstra_agree_with_librosas_slaney_filters():
    sound = buzz(rate=32000) + 0.01 * np.random.default_rng(0).standard_normal(16000).astype(np.float32)
    found = track("slaney-mfcc", sound, 32000, 32, 16, coefficients=16, c0=False)
    lifted = librosa.effects.preemphasis(sound, coef=0.97)
    bands = librosa.feature.melspectrogram(
        y=lifted,
        sr=32000,
        n_fft=1024,
        hop_length=512,
        window="hamming",
        power=1,
        n_mels=40,
        fmin=400 / 3,
        fmax=6855.5,
    )
    expected = dct(np.log10(bands), axis=0, norm="ortho")[1:17, 3:28]
    np.testing.assert_allclose([found[f"mfcc{k}"][3:28] for k in range(1, 17)], expected, atol=0.03)


def test_the_whole_band_finds_a_cluster_above_4_khz():
    time = np.arange(1024) / 32000
    frame = sum(np.cos(2 * np.pi * hertz * time) for hertz in (600, 900, 8700, 9000)).astype(np.float32)
    narrow, whole = (
        psc.psc_features(frame[None], np.array([300.0]), 32000, top)[0, 3] for top in (4000.0, 16000.0)
    )
    assert narrow < 4000 and whole == pytest.approx(8850, abs=100)


@pytest.mark.parametrize("ripple", [0, 0.25])
def test_the_papers_detector_counts_each_period_once_and_its_raw_peaks(ripple):
    # A damped 500 Hz ring, 125 times a second, with or without a ripple at 6 kHz that `period` would remove.
    time = np.arange(11025) / 22050 % 0.008
    sound = (
        np.exp(-500 * time) * np.sin(2 * np.pi * 500 * time) * (1 + ripple * np.sin(2 * np.pi * 6000 * time))
    )
    found = track("raw-period", 0.5 * sound, 22050, 40, 2.5)
    kept = np.isfinite(found["peaks"]) & (found["time"] > 0.05) & (found["time"] <= 0.45)
    assert kept.sum() == pytest.approx(50, abs=1)
    assert np.median(found["lobe_ms"][kept]) == pytest.approx(1, abs=0.1)
    assert (np.median(found["lobe_peaks"][kept]) > 4) == bool(ripple)


def test_the_closed_form_equals_leaving_each_out_in_turn():
    random = np.random.default_rng(0)
    targets = np.arange(45) % 3
    points = random.standard_normal((45, 2)) + 2 * targets[:, None]
    gram, signs = np.exp(-np.square(points[:, None] - points).sum(axis=2)), 2 * np.eye(3)[targets] - 1
    right = []
    for left in range(45):
        rest = np.arange(45) != left
        machine = KernelRidge(0.1, kernel="precomputed").fit(1 + gram[np.ix_(rest, rest)], signs[rest])
        right.append(machine.predict(1 + gram[[left]][:, rest]).argmax() == targets[left])
    assert 0.4 < leave_one_out_accuracy(gram, targets, 10) == np.mean(right) < 1


def test_tuning_rescues_a_kernel_that_is_too_narrow(corpora):
    graph, manifest = load_study("highband").cells[0].graph, corpora / "vocobox/manifest.csv"
    tuned, fixed = (
        sonant.evaluate(
            graph, manifest, folds=3, settings={"recogniser.width": 0.03, "recogniser.tune": tune}
        ).accuracy
        for tune in (True, False)
    )
    assert tuned > fixed + 0.1


def test_the_phone_grammar_hears_a_phone_between_silences(corpora):
    cells = {cell.recogniser: cell.graph for cell in load_study("phones").cells if cell.features == "mfcc-12"}
    folder = corpora / "timit-sample/dr1-fvmh0"
    heard = {}
    for name, graph in cells.items():
        recogniser = check(sonant.train(graph, folder).model).recognisers[0].node
        vowel, pause = (3 * recogniser.labels.index(label) for label in ("iy", "sil"))
        # Eight rows of silence on each side of six of the vowel. Alone, a model has to explain them all.
        scores = np.full((22, 3 * len(recogniser.labels)), -30, np.float32)
        scores[:8, pause : pause + 3] = scores[14:, pause : pause + 3] = scores[8:14, vowel : vowel + 3] = 0
        heard[name] = recogniser.labels[recogniser.span_likelihoods(scores).argmax()]
    assert heard == {"paper": "iy", "hmm": "sil"}
