"""Finding speech in plain audio, trimming given spans, and running events."""

import itertools

import numpy as np
import pytest
import scipy.signal
import soundfile

from sonant.corpus import read_corpus
from sonant.nodes.signal.endpoint import Endpoint
from sonant.nodes.signal.frame import Frame
from sonant.protocol import Item, Span
from support.corpus import vowel
from support.sounds import buzz
from support.streams import frames_of, joined, through

pytestmark = pytest.mark.filterwarnings("error")

RATE = 16000


def found(audio, rate=RATE, spans=None, **settings):
    item = Item(spans=spans and tuple(Span(*span) for span in spans))
    events = through(audio, rate, Frame(), Endpoint(**settings), item=item)[1]
    return np.array([(event.start / rate, event.end / rate) for event in events]).reshape(-1, 2)


def placed(seconds, *sounds, rate=RATE):
    """Digital silence with each (time, sound) added in."""
    audio = np.zeros(round(seconds * rate))
    for at, sound in sounds:
        audio[round(at * rate) :][: len(sound)] += sound
    return audio


def noise(seconds, level, pole=0.0, rate=RATE):
    sound = scipy.signal.lfilter([1], [1, -pole], np.random.default_rng(0).normal(size=round(seconds * rate)))
    return sound * level / sound.std()


def assert_times(times, expected):
    np.testing.assert_allclose(times, np.reshape(expected, (-1, 2)), atol=0.035)


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
@pytest.mark.parametrize(("gain", "offset"), [(1, 0), (0.01, 0), (1, 0.2)])
@pytest.mark.parametrize("snr_db", [np.inf, 10])
def test_words_are_found_at_any_rate_level_and_offset(rate, gain, offset, snr_db):
    sound = vowel("a", rate=rate)
    audio = placed(3, (0.7, sound), (1.8, sound), rate=rate)
    audio += noise(3, sound.std() / 10 ** (snr_db / 20), rate=rate)
    assert_times(found(gain * audio + offset, rate), [(0.7, 1), (1.8, 2.1)])


@pytest.mark.parametrize(
    "audio",
    [
        np.zeros(RATE),
        np.full(RATE, 0.3),
        np.ones(5),
        noise(20, 0.1),
        noise(20, 0.1, pole=0.99),
        np.r_[np.zeros(RATE), noise(5, 0.01)],
        np.r_[noise(3, 0.001), noise(6, 0.02)],
        noise(2, 0.001) + placed(2, (1, [0.5])),
    ],
    ids=["silence", "offset", "tiny", "hiss", "rumble", "late start", "fan switched on", "click"],
)
def test_nothing_is_found_where_nobody_speaks(audio):
    assert not len(found(audio))


@pytest.mark.parametrize("f0", [85, 220, 700])
def test_speech_may_fill_a_file_or_start_it(f0):
    assert_times(found(buzz(f0, 0.3)), (0, 0.3))
    assert_times(found(placed(2, (0, buzz(f0, 0.6))) + noise(2, 0.002)), (0, 0.6))


@pytest.mark.parametrize("label", "aiu")
def test_a_held_vowel_in_noise_is_split_only_at_the_longest_length(label):
    sound = vowel(label, seconds=12)
    audio = placed(14, (1, sound)) + noise(14, sound.std() / 10**0.5)
    assert_times(found(audio), (1, 13))
    assert_times(found(audio, longest_s=5), [(1, 6), (6, 11), (11, 13)])


def test_words_are_found_over_mains_hum():
    hum = 0.03 * buzz(100, 5, formants=(200,)) + noise(5, 1e-4)
    assert_times(found(hum + placed(5, (1, vowel("a")), (3, vowel("i")))), [(1, 1.3), (3, 3.3)])


def test_a_whispered_word_may_start_a_file():
    assert_times(found(placed(2, (0, noise(0.4, 0.1, pole=0.9))) + noise(2, 0.001)), (0, 0.4))


def test_a_faint_breath_after_a_word_is_no_second_word():
    audio = placed(3, (1, vowel("a")), (1.7, noise(0.2, 5e-4))) + noise(3, 2e-5)
    assert_times(found(audio), (1, 1.3))


def test_chunking_never_changes_events_in_a_changeable_scene():
    random = np.random.default_rng(0)
    makers = [lambda s: np.zeros(round(s * RATE)), lambda s: noise(s, 0.1), lambda s: buzz(130, s)]
    parts = [makers[random.integers(3)](random.uniform(0.02, 0.7)) for _ in range(80)]
    spec, frames = frames_of(np.concatenate([part * 0.003 ** random.random() for part in parts]), RATE)
    endpoint, runs = Endpoint(margin_ms=150, longest_s=1), []
    endpoint.configure(spec)
    for pieces in (1, len(frames)):
        endpoint.start(Item(live=True))
        blocks = [*map(endpoint.process, np.array_split(frames, pieces)), endpoint.finish()]
        assert all(e.start >= one.horizon for one, after in itertools.pairwise(blocks) for e in after.events)
        runs.append(joined(blocks))
    assert runs[0] == runs[1]
    assert sum(event.final for event in runs[0]) > 10


def test_margins_never_overlap():
    audio = placed(3, (1, vowel("a")), (1.6, vowel("i"))) + noise(3, 0.001)
    assert_times(found(audio, margin_ms=200), [(0.8, 1.5), (1.5, 2.1)])


def test_each_span_gets_one_trimmed_event():
    audio = placed(4, (1, vowel("a", seconds=1)))
    audio[: 3 * RATE] += noise(3, 0.002)
    spans = [(0, 0.5), (0.2, 2.8), (1.2, 1.3), (1.25, 1.27), (1.5, np.inf), (3.2, 3.8), (5, 6)]
    times = found(audio, spans=spans)
    assert_times(times, [(0, 0.5), (1, 2), (1.2, 1.3), (1.25, 1.27), (1.5, 2), (3.2, 3.2), (4, 4)])
    assert times[2:4].tolist() == [[1.2, 1.3], [1.25, 1.27]]
    assert (times[5:, 0] == times[5:, 1]).all()


def test_live_events_come_promptly_and_the_horizon_is_true():
    spec, frames = frames_of(placed(6, (1, vowel("a", seconds=1))) + noise(6, 0.002), RATE)
    endpoint = Endpoint()
    endpoint.configure(spec)
    endpoint.start(Item(live=True))
    horizon, running, final = 0, [], []
    for row in range(len(frames)):
        block = endpoint.process(frames[row : row + 1])
        for event in block.events:
            assert event.start >= horizon
            (final if event.final else running).append(row / 100)
        assert block.horizon >= horizon
        horizon = block.horizon
    assert running[0] <= 1.1
    np.testing.assert_allclose(np.diff(running), 0.05)
    assert running[-1] > 1.95
    assert final == [pytest.approx(2.25, abs=0.02)]
    assert horizon > 5.7 * RATE


def test_real_trimmed_words_are_each_found_once(corpora):
    recordings = read_corpus(corpora / "fsdd/ten-takes.csv")[::3]
    counts = [len(found(*soundfile.read(recording.clip.path))) for recording in recordings]
    assert counts.count(1) >= 0.98 * len(counts)
