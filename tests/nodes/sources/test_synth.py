import numpy as np
import parselmouth
import pytest

from sonant.nodes.sources.synth import Synth
from sonant.nodes.sources.synthesis import Glottis, synthesise
from sonant.nodes.sources.voices import TARGETS
from sonant.protocol import SonantError


@pytest.mark.parametrize("shape", ["lf", "rosenberg", "polynomial"])
def test_a_high_voice_has_nothing_between_its_harmonics(shape):
    sound = synthesise(930, (1000, 1700, 3000, 4300), seconds=1, glottis=Glottis(shape=shape))
    power = np.abs(np.fft.rfft(sound * np.blackman(len(sound)))) ** 2
    between = np.abs((np.arange(len(power)) + 465) % 930 - 465) > 60
    assert power[between].sum() < 1e-7 * power.sum()


@pytest.mark.parametrize("rate", [11025, 16000, 44100])
def test_praat_hears_what_was_asked_for(rate):
    synth = Synth(rate=rate, voice="man", vowels=("ɛ", "ɑ"), f0=105, glide=False)
    sound = parselmouth.Sound(synth.sound().astype(float), synth.configure().rate)
    pitch, formants = sound.to_pitch(), sound.to_formant_burg(maximum_formant=5000)
    for vowel, span in zip(synth.vowels, synth.spans(), strict=True):
        assert pitch.get_value_at_time(np.mean(span)) == pytest.approx(105, rel=0.01)
        found = [formants.get_value_at_time(k, np.mean(span)) for k in (1, 2, 3)]
        assert found == pytest.approx(TARGETS["man"][vowel].formants[:3], rel=0.05)


def test_the_seed_settles_the_sound():
    assert np.array_equal(Synth(seed=1).sound(), Synth(seed=1).sound())
    assert not np.array_equal(Synth(seed=1).sound(), Synth(seed=2).sound())


def test_refuses_an_unknown_vowel_and_endless_sound():
    with pytest.raises(SonantError, match="cannot say 'y'"):
        Synth(vowels=("y",)).configure()
    with pytest.raises(SonantError, match="at most 120 s"):
        Synth(vowels=("i",) * 20, duration_ms=10_000).configure()
