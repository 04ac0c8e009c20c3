"""Pre-emphasis, energy, deltas and running normalisation."""

import librosa
import numpy as np
import pandas as pd
import scipy.signal

from sonant.nodes.signal.delta import Delta
from sonant.nodes.signal.energy import Energy
from sonant.nodes.signal.frame import Frame
from sonant.nodes.signal.normalise import Normalise
from sonant.nodes.signal.preemphasis import Preemphasis
from sonant.protocol import Item, TrackSpec
from support.streams import joined, through

ROWS = np.random.default_rng(0).normal(5, 2, size=(400, 2)).astype(np.float32)


def shaped(node, rows):
    spec = node.configure(TrackSpec(16000, 160, ("a", "b")))
    node.start(Item())
    return spec, joined([node.process(np.asarray(rows, np.float32)), node.finish()])


def test_preemphasis_is_the_customary_filter_at_16_khz():
    found = through(ROWS[:, 0], 16000, Preemphasis())[1]
    np.testing.assert_allclose(found[1:], scipy.signal.lfilter([1, -0.97], 1, ROWS[:, 0])[1:], atol=1e-3)


def test_energy_of_a_sine_ignores_an_offset():
    sine = 0.1 * np.sin(np.arange(8000) * 2 * np.pi * 400 / 16000)
    np.testing.assert_allclose(through(sine + 0.3, 16000, Frame(), Energy())[1][2:-2], -23.01, atol=0.01)
    np.testing.assert_allclose(through(sine * 0 + 0.3, 16000, Frame(), Energy())[1], -150, atol=0.01)


def test_deltas_agree_with_librosa():
    expected = librosa.feature.delta(ROWS, width=5, axis=0, mode="nearest")
    np.testing.assert_allclose(shaped(Delta(), ROWS)[1], np.hstack([ROWS, expected]), atol=1e-5)


def test_second_differences_of_a_parabola_are_constant():
    time = np.arange(30)
    spec, rows = shaped(Delta(order=2), np.column_stack([time**2, 3 * time]))
    assert spec.columns == ("a", "b", "d_a", "d_b", "dd_a", "dd_b")
    np.testing.assert_allclose(rows[4:-4, 2:], [[2 * t, 3, 2, 0] for t in time[4:-4]], atol=1e-4)


def test_normalise_uses_only_the_past_and_skips_empty_values():
    rows = ROWS[:300].copy()
    rows[50:60, 0] = np.nan
    past = pd.DataFrame(rows).expanding()
    expected = ((rows - past.mean()) / past.std(ddof=0)).to_numpy()
    np.testing.assert_allclose(shaped(Normalise(variance=True), rows)[1][1:], expected[1:], atol=1e-4)


def test_normalise_forgets_at_its_time_constant():
    step = np.repeat([[0, 7], [1, 7]], 200, axis=0)
    rows = shaped(Normalise(memory_ms=1000), step)[1]
    np.testing.assert_allclose(rows[299], [np.exp(-1), 0], atol=0.01)
