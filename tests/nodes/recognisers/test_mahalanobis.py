import numpy as np
import pytest
from scipy.spatial.distance import mahalanobis

from sonant.nodes.recognisers.classic.mahalanobis import Mahalanobis, squared_distances, whitener
from sonant.protocol import Item, SonantError, Span, Take, TrackSpec

TRACK = TrackSpec(16000, 160, ("x", "y"))


def fitted(vectors, **parameters):
    node = Mahalanobis(**parameters)
    node.configure(TRACK)
    takes = [
        Take(Item(spans=(Span(),)), (np.tile(np.float32(vector), (6, 1)),), (label,))
        for label, some in vectors.items()
        for vector in some
    ]
    learnt = node.fit(takes)
    node.load(learnt)
    return node, learnt


def test_the_distance_is_scipys():
    vectors = np.random.default_rng(0).standard_normal((50, 3)) @ [[1, 2, 0], [0, 1, 0], [3, 0, 1]]
    mean, point = vectors.mean(axis=0), np.array([1.0, -2, 4])
    ours = squared_distances(point, mean[None], whitener(vectors, np.zeros(3), full=True)[None])
    assert ours[0] == pytest.approx(mahalanobis(point, mean, np.linalg.inv(np.cov(vectors.T, ddof=0))) ** 2)


def test_only_a_full_covariance_follows_a_slanted_class():
    along = np.linspace(-3, 3, 60)
    vectors = {"low": np.c_[along, along], "high": np.c_[along, along + 1.5]}
    far_up_the_low_line = np.array([[2.5, 2.5]])
    assert fitted(vectors, covariance="full")[0].guess(far_up_the_low_line).best == "low"
    assert fitted(vectors)[0].guess(far_up_the_low_line).best == "high"


@pytest.mark.parametrize("covariance", ["diagonal", "full"])
def test_one_take_a_class_is_enough(covariance):
    node, _ = fitted({"a": [(0, 5)], "b": [(1, 5)]}, covariance=covariance)
    assert node.guess(np.array([[0.9, 5.0]])).best == "b"


def test_stray_and_empty_rows_are_outvoted_and_far_sounds_rejected():
    spread = np.random.default_rng(0).standard_normal((30, 2))
    node, _ = fitted({"a": spread, "b": spread + 10})
    assert node.guess(np.array([[0, 0], [500, 500], [1, 0], [np.nan, 9]]))[::2] == ("a", True)
    assert node.guess(np.array([[40.0, 40]]))[::2] == ("b", False)
    assert node.guess(np.full((3, 2), np.nan)).best == ""
    assert node.running_guess(np.r_[np.zeros((100, 2)), np.full((20, 2), 10)]).best == "b"


def test_a_class_with_no_complete_row_and_a_damaged_model_are_refused():
    with pytest.raises(SonantError, match="no take of 'b'"):
        fitted({"a": [(0, 1)], "b": [(np.nan, 1)]})
    node, learnt = fitted({"a": [(0, 1)], "b": [(1, 2)]})
    with pytest.raises(SonantError, match="damaged"):
        node.load({**learnt, "means": learnt["means"][:1]})
