import numpy as np
import pytest

from sonant.nodes.sources.synthesis import synthesise
from sonant.nodes.voice import psc
from sonant.protocol import FramesSpec, Item
from support.streams import frames_of


def harmonics(f0, decibels, rate=16000, ms=32):
    time = np.arange(round(rate * ms / 1000)) / rate
    phases = np.random.default_rng(0).uniform(0, 2 * np.pi, len(decibels))
    waves = np.cos(2 * np.pi * f0 * np.arange(1, len(decibels) + 1)[:, None] * time + phases[:, None])
    return (0.1 * 10 ** (np.array(decibels) / 20) @ waves).astype(np.float32)


def clusters_of(envelope, f0=300.0):
    envelope = np.array(envelope, float)
    borders = np.empty((len(envelope), 2), np.int64)
    return borders[: psc.merge(envelope, borders, psc.grow(envelope, borders), f0)].tolist()


@pytest.mark.parametrize("size", [64, 75])
def test_the_spectrum_is_the_odd_dft_under_a_root_hann_window(size):
    frame = np.random.default_rng(0).standard_normal(size).astype(np.float32)
    frame -= frame.mean()
    n, k = np.arange(size), np.arange((size + 1) // 2)[:, None]
    window = np.sqrt(0.5 - 0.5 * np.cos(2 * np.pi * (n + 0.5) / size))
    expected = np.abs((window * frame * np.exp(-2j * np.pi * (k + 0.5) * n / size)).sum(axis=1)) ** 2
    np.testing.assert_allclose(psc.odft_power(frame) * (2 * size) ** 2, expected, rtol=1e-3)


def test_a_cluster_grows_while_partials_are_within_8_db_of_its_running_average():
    # -9 is too far below the peak, but not once -7 has lowered the average to -3.5.
    assert clusters_of([-30, -9, 0, -7, -14, -40]) == [[1, 3]]
    assert clusters_of([-30, -9, 0, -9, -14, -40]) == [[2, 2]]


def test_abutting_clusters_merge_only_when_within_8_db():
    assert clusters_of([-30, 0, -6, -4, -30]) == [[1, 3]]
    assert clusters_of([-30, 0, -14, -10, -30]) == [[1, 1], [2, 3]]


def test_clusters_with_a_gap_merge_only_when_close():
    assert clusters_of([-30, 0, -20, -3, -30], f0=120.0) == [[1, 3]]
    assert clusters_of([-30, 0, -20, -3, -30], f0=300.0) == [[1, 1], [3, 3]]


def test_features_of_two_known_clusters():
    frame = harmonics(300, [-6, 0, -6, -36, -50, -50, -26, -20, -26, -50, -55, -60, -65])
    f0, cog1, pscr, cog2, difdb = psc.psc_features(frame[None], np.array([300.0]), 16000)[0]
    assert (f0, pscr) == (300, 900)
    assert (cog1, cog2, difdb) == (
        pytest.approx(600, abs=15),
        pytest.approx(2400, abs=15),
        pytest.approx(20, abs=3),
    )

    drawn = psc.find_clusters(frame, 300, 16000)
    one, two = drawn.strongest
    assert drawn.frequencies[drawn.borders[one, 1]] == pscr
    assert drawn.levels_db[one] - drawn.levels_db[two] == pytest.approx(difdb, abs=1e-4)


def test_normalising_takes_out_the_papers_slopes():
    normalised = psc.normalise_by_f0(np.array([[200, 800, 1000, 2500, 10]], np.float32))
    np.testing.assert_allclose(normalised, [[800 - 234, 1000, 2500 - 874, 10]], rtol=1e-6)


@pytest.mark.parametrize(("rate", "gain", "offset"), [(8000, 1, 0), (44100, 1, 0), (16000, 0.01, 0.2)])
def test_rate_level_and_offset_change_nothing(rate, gain, offset):
    def measured(rate, gain, offset):
        _, frames = frames_of(gain * synthesise(250, (400, 2400, 3000), rate=rate) + offset, rate, 32, 16)
        return np.median(psc.psc_features(frames[4:-4], np.full(len(frames) - 8, 250.0), rate), axis=0)

    np.testing.assert_allclose(measured(rate, gain, offset), measured(16000, 1, 0), rtol=0.03, atol=1.5)


def test_frames_without_a_usable_f0_are_empty():
    frames = FramesSpec(16000, 256, 512)
    node = psc.Psc(normalise=True)
    assert node.configure(frames, frames.track("f0")).columns == ("cog1", "pscr", "cog2", "difdb")
    node.start(Item())
    f0 = np.array([[np.nan], [0], [-5], [1e-9], [np.inf], [200]], np.float32)
    rows = node.process(np.tile(harmonics(200, [0, -3, -20]), (6, 1)), f0)
    assert np.isnan(rows[:5]).all() and np.isfinite(rows[5]).all()
    assert psc.find_clusters(np.zeros(512), np.nan, 16000) is None
