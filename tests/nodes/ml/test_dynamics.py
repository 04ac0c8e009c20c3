import numpy as np
import pytest

from sonant.nodes.ml.kds import KernelTable, identify, trace_kernels
from sonant.nodes.recognisers.highband.kds import Kds
from sonant.nodes.recognisers.segments import Example
from sonant.protocol import SonantError, TrackSpec


def orbit(speed, seed=0, rows=60):
    """Points that go round a circle. Two orbits of opposite speed differ only in their order."""
    angle = speed * np.arange(rows)
    noise = 0.05 * np.random.default_rng(seed).standard_normal((rows, 2))
    return (np.column_stack([np.cos(angle), np.sin(angle)]) + noise).astype(np.float32)


def gaussian(one, other):
    return np.exp(-np.square(one[:, None].astype(float) - other).sum(axis=2))


@pytest.mark.parametrize("decay", [0.5, 0.9])
def test_the_closed_form_equals_the_truncated_series(decay):
    one, other = identify(orbit(0.3), 4), identify(orbit(0.2, seed=1, rows=45), 4)
    products = one.weights.T @ gaussian(one.frames, other.frames) @ other.weights
    moment, total = np.outer(one.initial, other.initial), 0.0
    for step in range(400):
        total += decay**step * np.sum(products * moment)
        moment = one.transition @ moment @ other.transition.T + one.noise @ other.noise.T
    assert trace_kernels([(one, other)], decay)[0] == pytest.approx(total, rel=1e-5)


def test_the_states_are_kernel_principal_components():
    from sklearn.decomposition import KernelPCA

    frames = orbit(0.3)
    system = identify(frames, 3)
    gram = gaussian(frames, frames)
    states = (gram - gram.mean(axis=0)) @ system.weights[:, 1:]
    expected = KernelPCA(3, kernel="rbf", gamma=1).fit_transform(frames.astype(float))
    np.testing.assert_allclose(np.abs(states), np.abs(expected), atol=1e-4)
    turn = np.abs(np.angle(np.linalg.eigvals(system.transition))).max()
    assert turn == pytest.approx(0.3, abs=0.03)


def test_the_kernel_is_positive_and_remembering_it_changes_nothing():
    systems = [identify(orbit(0.1 * n, seed=n, rows=1 + 7 * n), 3) for n in range(8)]
    gram = KernelTable(0.9, 100).between(systems, systems)
    assert np.linalg.eigvalsh(gram).min() > 0
    small = KernelTable(0.9, 3)
    for row in reversed(range(8)):
        for column in range(8):
            assert small.between([systems[row]], [systems[column]])[0, 0] == gram[row, column]


def fitted(examples):
    recogniser = Kds()
    recogniser.configure(TrackSpec(16000, 48, ("x", "y")))
    recogniser.labels = ("back", "forth")
    return recogniser, recogniser.learn(examples)


EXAMPLES = [Example(orbit((-1) ** n * 0.3, seed=n), ("forth", "back")[n % 2]) for n in range(10)]


def test_it_tells_motions_apart_that_visit_the_same_places():
    recogniser, learnt = fitted(EXAMPLES)
    recogniser.adopt(learnt)
    assert [recogniser.guess(orbit(speed, seed=99)).best for speed in (0.28, -0.32)] == ["forth", "back"]


def test_a_fold_learns_the_same_whatever_was_seen_before():
    _, first = fitted(EXAMPLES[:8])
    fitted([*EXAMPLES, Example(9 * orbit(1), "back")])
    for name, value in fitted(EXAMPLES[:8])[1].items():
        np.testing.assert_array_equal(value, first[name])


@pytest.mark.parametrize("name", ["lengths", "transitions"])
def test_a_damaged_model_is_refused(name):
    recogniser, learnt = fitted(EXAMPLES)
    with pytest.raises(SonantError, match="damaged"):
        recogniser.adopt(learnt | {name: 2 * learnt[name]})
