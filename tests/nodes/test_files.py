import shlex
import struct
from contextlib import suppress

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st

import sonant
from sonant.nodes.sources.files import AudioFile
from sonant.nodes.sources.resampling import Resampler, resample
from sonant.protocol import SonantError

RATE = 16000
SOUND = (0.1 * np.random.default_rng(0).standard_normal(10 * RATE)).astype(np.float32)


def read(path, *stretch):
    with AudioFile(path) as file:
        return file.read(*stretch), file.warnings


def summary(path):
    """Median F0, F1 and F2 over the middle of the vowel, and the decision."""
    track = sonant.run("formants", path)
    middle = (track["time"] > 0.2) & (track["time"] < 0.35)
    return [np.median(track[name][middle]) for name in ("f0", "f1", "f2")], sonant.run("vowels", path)[
        "label"
    ].tolist()


@pytest.mark.parametrize(
    ("name", "rate", "kind", "subtype", "alter"),
    [
        ("a.wav", 16000, "WAV", "PCM_U8", None),
        ("a b ñ 語.WAV", 44100, "WAV", "PCM_24", None),
        ("a.wav", 192000, "WAV", "PCM_32", None),
        ("a.wav", 8000, "WAV", "PCM_16", None),
        ("a.wav", 11025, "RF64", "FLOAT", None),
        ("a.flac", 96000, "FLAC", None, None),
        ("a.mp3", 48000, "MP3", None, None),
        ("a.ogg", 22050, "OGG", None, None),
        ("sphere.wav", 16000, "NIST", None, None),
        ("right only.wav", 48000, "WAV", None, lambda x: np.stack([0 * x, x], axis=1)),
        ("quiet.wav", 16000, "WAV", "FLOAT", lambda x: x / 1000),
        ("offset.wav", 44100, "WAV", "FLOAT", lambda x: x / 4 + 0.4),
    ],
)
def test_the_same_speech_gives_the_same_results(corpora, tmp_path, name, rate, kind, subtype, alter):
    original = corpora / "hillenbrand/women/w02iy.wav"
    sound = soxr.resample(soundfile.read(original)[0], RATE, rate)
    sound *= 0.9 / np.abs(sound).max()
    soundfile.write(tmp_path / name, alter(sound) if alter else sound, rate, subtype, format=kind)
    (expected, decision), (got, decided) = summary(original), summary(tmp_path / name)
    assert got == pytest.approx(expected, rel=0.04)
    assert decided == decision == ["i"]


@pytest.mark.parametrize("kind", ["WAV", "RF64", "AIFF", "NIST", "FLAC", "OGG", "MP3"])
def test_a_truncated_file_gives_what_it_has_with_a_warning(tmp_path, kind):
    soundfile.write(path := tmp_path / "a", SOUND, RATE, format=kind)
    whole, warnings = read(path)
    assert not warnings
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    part, (warning,) = read(path)
    assert "cut short" in warning
    assert 0.4 < len(part) / len(whole) < 0.51
    np.testing.assert_allclose(part[:-2000], whole[: len(part) - 2000], atol=1e-6)


def test_mp3_read_in_blocks_has_no_clicks(tmp_path):
    soundfile.write(tmp_path / "a.mp3", SOUND, RATE)
    with AudioFile(tmp_path / "a.mp3") as file:
        blocks = np.concatenate(list(file.blocks(1000)))
    np.testing.assert_allclose(blocks, soundfile.read(tmp_path / "a.mp3")[0], atol=1e-5)


@pytest.mark.parametrize(
    ("riff", "data"), [(0, 0), (36, 0), (2**32 - 1, 2**32 - 1), (0x7FFFF024, 0x7FFFF000)]
)
def test_a_wav_from_a_pipe_is_read_whole(tmp_path, riff, data):
    soundfile.write(path := tmp_path / "a.wav", SOUND, RATE)
    expected, content = read(path)[0], path.read_bytes()
    path.write_bytes(
        content[:4] + struct.pack("<I", riff) + content[8:40] + struct.pack("<I", data) + content[44:]
    )
    samples, warnings = read(path)
    np.testing.assert_array_equal(samples, expected)
    assert not warnings


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\0\0\0\x20ftypM4A " + bytes(100), "M4A"),
        (
            b"NIST_1A\n   1024\nsample_coding -s26 pcm,embedded-shorten-v2.00\nend_head\n".ljust(2000),
            "shorten",
        ),
    ],
)
def test_what_cannot_be_decoded_comes_with_a_safe_command(tmp_path, content, cause):
    (path := tmp_path / "$(it's).wav").write_bytes(content)
    with pytest.raises(SonantError, match=cause) as caught:
        read(path)
    command = shlex.split(str(caught.value).partition("Convert it: ")[2])
    assert command == ["ffmpeg", "-i", str(path), str(tmp_path / "$(it's)-pcm.wav")]


def test_other_programs_test_files_are_read_or_refused(corpora):
    refused = set()
    for path in (corpora / "formats").glob("wav-*/*.wav"):
        try:
            assert len(read(path)[0]) == soundfile.info(path).frames
        except SonantError:
            refused.add(path.stem.split("-", 1)[1])
    no_audio = {"44100Hz-le-1ch-4bytes-early-eof-no-data", "44100Hz-le-1ch-4bytes-incomplete-chunk"}
    assert refused == {*no_audio, "1234Hz-le-1ch-10S-20bit-extra"}


def test_stretches_and_their_limits(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", SOUND, RATE, "FLOAT")
    np.testing.assert_array_equal(read(path, 1.0, 1.02)[0], SOUND[16000:16320])
    samples, (warning,) = read(path, 9.5, 11)
    assert len(samples) == 8000 and "ends at 11 s" in warning
    with pytest.raises(SonantError, match="recording ends at 10 s"):
        read(path, 250, 300)


def test_nan_samples_are_silenced_with_a_warning():
    sound = SOUND.copy()
    sound[[5, 9000]] = np.nan, np.inf
    with pytest.warns(UserWarning, match="not numbers"):
        assert np.isfinite(sonant.run("mfcc", sound, rate=RATE)["mfcc1"]).all()


@given(
    st.integers(0, 60), st.binary(min_size=1, max_size=4), st.sampled_from(["WAV", "FLAC", "NIST", "AIFF"])
)
def test_a_damaged_header_gives_sound_or_a_clear_error(tmp_path_factory, place, damage, kind):
    soundfile.write(path := tmp_path_factory.getbasetemp() / "damaged", SOUND[:2000], RATE, format=kind)
    content = path.read_bytes()
    path.write_bytes(content[:place] + damage + content[place + len(damage) :])
    with suppress(SonantError):
        assert np.isfinite(read(path)[0]).all()


@pytest.mark.parametrize(
    ("source", "target"), [(48000, 16000), (44100, 16000), (8000, 16000), (192000, 8000)]
)
def test_resampling_is_exact_in_band_and_the_same_in_any_blocks(source, target):
    def tone(hertz, rate):
        return np.sin(2 * np.pi * hertz * np.arange(rate) / rate).astype(np.float32)

    edge = min(source, target) / 2
    whole = resample(tone(0.89 * edge, source), source, target)
    np.testing.assert_allclose(whole[200:-200], tone(0.89 * edge, target)[200:-200], atol=1e-4)
    if source > target:
        assert np.abs(resample(tone(1.01 * edge, source), source, target)[200:-200]).max() < 1e-4
    resampler = Resampler(source, target)
    blocks = np.split(tone(0.89 * edge, source), [0, 1, 2, 3, 500, 500, 501, source - 1])
    np.testing.assert_array_equal(np.concatenate([*map(resampler.push, blocks), resampler.drain()]), whole)
    assert set(resample(np.full(999, 0.25), source, target)) == {0.25}
