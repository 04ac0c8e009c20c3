"""The `words` graph: one teacher and strangers, rejection, music, and deciding promptly."""

import numpy as np
import pytest
import soundfile
import soxr

import sonant
from sonant.corpus import read_corpus
from sonant.graphs import check
from sonant.nodes.dsp.music import music, not_speech
from sonant.nodes.recognisers.segments import Example
from sonant.nodes.recognisers.words.node import _spread_evenly
from sonant.protocol import SonantError
from support.corpus import with_parameter
from support.sounds import utterance

TAUGHT = list("0123467")
TEACHER = "R2S4"


@pytest.fixture(scope="module")
def recordings(corpora):
    return read_corpus(corpora / "gujarati")


@pytest.fixture(scope="module")
def model(recordings):
    own = [each for each in recordings if each.speaker == TEACHER and each.labels[0] in TAUGHT]
    return sonant.train("words", [each for each in own if int(each.columns["take"]) <= 3]).model


@pytest.fixture(scope="module")
def unheard(recordings):
    """The teacher's fourth take of each taught word, at 16 kHz."""
    own = [each for each in recordings if each.speaker == TEACHER and each.columns["take"] == "4"]
    sounds = {each.labels[0]: soundfile.read(each.clip.path, always_2d=True) for each in own}
    return [soxr.resample(sounds[label][0].mean(axis=1), sounds[label][1], 16000) for label in TAUGHT]


def test_three_takes_serve_the_teacher_and_strangers_and_confidence_is_a_probability(model, recordings):
    def share(outcomes, taught):
        some = [each for each in outcomes if (each.truth in TAUGHT) == taught]
        return np.mean([each.accepted and (each.right or not taught) for each in some])

    own = [each for each in recordings if each.speaker == TEACHER and int(each.columns["take"]) > 3]
    others = [each for each in recordings if each.speaker != TEACHER and each.columns["take"] in "12"]
    own, others = (sonant.evaluate(model, some).outcomes for some in (own, others))
    assert share(own, True) >= 0.93 and share(own, False) <= 0.1
    assert share(others, True) >= 0.8 and share(others, False) <= 0.1
    assert all(each.confidence < 0.5 for each in others if not each.accepted)
    right, confidence = np.array([(each.right, each.confidence) for each in others]).T
    assert abs(right.mean() - confidence.mean()) < 0.1 and np.mean((right - confidence) ** 2) < 0.07


@pytest.mark.parametrize(("rate", "gain", "offset"), [(16000, 1, 0), (48000, 0.01, 0.001), (8000, 1, 0)])
def test_a_stream_gives_the_same_words_at_any_rate_and_level(model, unheard, rate, gain, offset):
    stream = soxr.resample(utterance(*unheard), 16000, rate) * gain + offset
    heard = sonant.run(model, stream, rate=rate)
    assert list(heard["best"]) == TAUGHT and np.count_nonzero(heard["label"]) >= 5


def test_words_are_found_over_music(model, unheard):
    stream, found = utterance(*unheard), 0
    for seed in range(6):
        under = (
            music(len(stream), np.random.default_rng(seed)) * np.median([each.std() for each in unheard]) / 10
        )
        labels = list(filter(None, sonant.run(model, stream + under, rate=16000)["label"]))
        assert labels == [label for label in TAUGHT if label in labels]
        found += len(labels)
    assert found >= 0.85 * 6 * len(TAUGHT)


@pytest.mark.filterwarnings("error")
def test_other_sounds_are_heard_but_rejected_unless_leniency_says_otherwise(model):
    stream = utterance(*(0.1 * not_speech(8000, np.random.default_rng(seed)) for seed in range(12)))
    strict, lenient = (sonant.run(model, stream, rate=16000, settings={"word.leniency": n}) for n in (0, 100))
    assert len(strict["label"]) >= 10 and not any(strict["label"]) and all(lenient["label"])


def test_a_word_is_decided_within_400_ms_of_its_end(model, unheard):
    sound, stream = utterance(unheard[1]), sonant.Stream(model, 16000)
    last_loud = np.flatnonzero(np.abs(sound) > np.abs(sound).max() / 30)[-1]
    blocks = ((at, stream.push(sound[at - 160 : at])) for at in range(160, len(sound), 160))
    at, rows = next((at, rows) for at, rows in blocks if len(rows["label"]))
    assert list(rows["label"]) == ["1"] and (at - last_loud) / 16000 < 0.4


def test_every_damaged_array_is_refused(model):
    for name, value in model.state["word"].parameters.items():
        if name != "labels":
            with pytest.raises(SonantError, match="damaged"):
                check(with_parameter(model, "word", name, np.nan if np.isscalar(value) else value[:1]))


def test_a_large_corpus_keeps_takes_of_every_speaker_and_originals_first():
    said = [Example(None, "a", speaker, copy=copy) for speaker in "xxxxxy" for copy in (0, 1)]
    kept = _spread_evenly([*said, Example(None, "b", "x", copy=1), Example(None, "b", "x")], 3)
    assert [(each.label, each.speaker, each.copy) for each in kept] == [
        ("a", "x", 0),
        ("a", "y", 0),
        ("b", "x", 0),
        ("a", "x", 0),
        ("b", "x", 1),
    ]
