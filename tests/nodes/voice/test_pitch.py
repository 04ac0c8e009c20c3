import numpy as np
import pytest
import soundfile
import soxr

from sonant.nodes.signal.frame import Frame
from sonant.nodes.sources.synthesis import Glottis, synthesise
from sonant.nodes.voice.pitch.node import Pitch
from sonant.protocol import AudioSpec, SonantError
from support.streams import through

RATE = 16000
AH, EE = (800, 1300, 2800, 3900), (420, 2900, 3600, 4500)


def f0_of(sound, rate=RATE, window_ms=40, hop_ms=10):
    return through(sound, rate, Frame(window_ms=window_ms, hop_ms=hop_ms), Pitch())[1][:, 0]


@pytest.fixture(scope="module")
def sentence(corpora):
    sound, rate = soundfile.read(corpora / "arctic-slt/arctic_a0001.flac")
    assert rate == RATE
    return sound


@pytest.mark.parametrize("f0", [60, 85, 130, 260, 415, 700, 1000])
def test_holds_from_creak_to_squeal(f0):
    tone = np.sin(2 * np.pi * f0 * np.arange(RATE // 2) / RATE)
    for sound in (tone, synthesise(f0, AH, glottis=Glottis(breath=0.1)), synthesise(f0, EE)):
        np.testing.assert_allclose(f0_of(sound)[6:-6], f0, rtol=0.01)


def test_follows_a_sweep_through_noise_without_a_jump():
    contour = np.geomspace(70, 950, 300)
    sound = synthesise(contour, AH, seconds=3)
    sound += np.random.default_rng(0).normal(0, sound.std() / 3, len(sound))
    np.testing.assert_allclose(f0_of(sound)[8:-5], contour[8:-5], rtol=0.04)


def test_a_child_after_a_man_keeps_her_own_pitch():
    found = f0_of(np.concatenate([synthesise(100, AH, seconds=1), synthesise(400, AH, seconds=0.3)]))
    np.testing.assert_allclose(found[105:-5], 400, rtol=0.01)


@pytest.mark.parametrize("f0", [200, 290, 440])
def test_follows_a_drop_of_an_octave(f0):
    found = f0_of(np.concatenate([synthesise(f0, AH, seconds=1.5), synthesise(f0 / 2, AH, seconds=0.5)]))
    np.testing.assert_allclose(found[158:-5], f0 / 2, rtol=0.01)


def test_a_long_held_vowel_stays_voiced():
    sound = synthesise(220, AH, seconds=12, glottis=Glottis(jitter=0.005, breath=0.1))
    sound += np.random.default_rng(0).normal(0, sound.std() / 10, len(sound))
    assert np.isfinite(f0_of(np.pad(sound, (RATE, 0)))[105:-5]).all()


@pytest.mark.parametrize("f0", [45, 50, 55, 1100, 1320, 2000])
def test_a_pitch_outside_the_range_is_left_empty(f0):
    tone = 0.3 * np.sin(2 * np.pi * f0 * np.arange(RATE) / RATE)
    for sound in (tone, synthesise(f0, AH if f0 < 100 else (1400, 2000, 3100, 4200), seconds=1)):
        assert np.isfinite(f0_of(sound)).mean() < 0.05


@pytest.mark.parametrize("f0", [100, 120, 150, 180])
def test_a_steady_i_at_a_harmonic_of_the_mains_is_exact(f0):
    found = f0_of(np.pad(synthesise(f0, (270, 2290, 3010, 3700), seconds=0.5), 4800))[35:75]
    np.testing.assert_allclose(found, f0, rtol=0.01)


@pytest.mark.parametrize("mains", [50, 60])
def test_mains_hum_in_a_pause_is_no_voice(sentence, mains):
    sound = np.pad(sentence, (5 * RATE, 0))
    turns = 2 * np.pi * mains * np.arange(len(sound)) / RATE
    hum = np.sin(turns) + 0.7 * np.sin(2 * turns) + 0.5 * np.sin(3 * turns)
    hiss = np.random.default_rng(0).normal(size=len(sound))
    assert np.isfinite(f0_of(sound + sentence.std() * (0.02 * hum + 0.006 * hiss))[:490]).sum() < 15


def test_quiet_speech_keeps_its_voice_after_a_bang(sentence):
    random, samples = np.random.default_rng(0), np.arange(RATE // 4)
    bang = (0.4 * random.normal(size=len(samples)) + 0.5 * np.sin(0.05 * samples)) * np.exp(-samples / 600)
    hiss = random.normal(0, 1e-5, len(bang) + len(sentence))
    calm, after = (np.isfinite(f0_of(np.r_[k * bang, sentence / 100] + hiss)[25:]).sum() for k in (0, 1))
    assert after > 0.97 * calm > 150


@pytest.mark.parametrize("f0", [110, 220])
def test_a_very_breathy_vowel_has_a_pitch(f0):
    found = f0_of(synthesise(f0, (730, 1090, 2440, 3400), seconds=1, glottis=Glottis(breath=1)))
    assert np.mean(np.abs(found[5:-5] / f0 - 1) < 0.05) > 0.85


def test_finds_no_voice_in_silence_or_noise():
    noise = np.random.default_rng(0).normal(0, 0.1, 3 * RATE)
    for sound in (np.zeros(RATE), np.full(RATE, 0.3), noise, np.cumsum(noise) / 100):
        assert np.isnan(f0_of(sound)).all()


@pytest.mark.parametrize(
    ("rate", "gain", "offset"),
    [(8000, 1, 0), (22050, 1, 0), (96000, 1, 0), (RATE, 0.01, 0), (RATE, 0.5, 0.3)],
)
def test_rate_level_and_offset_do_not_matter(sentence, rate, gain, offset):
    expected = f0_of(sentence)
    found = f0_of(gain * soxr.resample(sentence, RATE, rate) + offset, rate)
    hop_s = round(rate / 100) / rate
    found = found[np.minimum(np.round(np.arange(len(expected)) / 100 / hop_s).astype(int), len(found) - 1)]
    assert np.mean(np.isnan(found) != np.isnan(expected)) < 0.03
    assert np.nanpercentile(np.abs(found / expected - 1), 90) < 0.02


@pytest.mark.parametrize(("window_ms", "hop_ms"), [(32, 16), (25, 3), (10, 10), (100, 20)])
def test_the_frames_do_not_change_the_track(sentence, window_ms, hop_ms):
    expected, found = f0_of(sentence), f0_of(sentence, RATE, window_ms, hop_ms)
    assert len(found) == -(-len(sentence) // (16 * hop_ms))
    shared = np.arange(0, 10 * len(expected) - 50, np.lcm(10, hop_ms))
    np.testing.assert_array_equal(found[shared // hop_ms], expected[shared // 10])


def test_looks_40_ms_ahead_in_all():
    frame, pitch = Frame(window_ms=40), Pitch()
    pitch.configure(frame.configure(AudioSpec(RATE)))
    assert frame.lookahead_ms + pitch.lookahead_ms == 40


def test_refuses_frames_with_gaps():
    with pytest.raises(SonantError, match="gaps"):
        f0_of(np.zeros(100), window_ms=10, hop_ms=20)


def test_agrees_with_the_laryngograph(corpora):
    wrong = []
    for path in sorted((corpora / "fda").rglob("*.f0ref"))[1::2]:
        truth = np.loadtxt(path)
        found = np.nan_to_num(f0_of(*soundfile.read(path.with_suffix(".wav")), hop_ms=15))
        wrong += [abs(ours - true) > 0.2 * true for ours, true in zip(found, truth, strict=False)]
    assert np.mean(wrong) < 0.042
