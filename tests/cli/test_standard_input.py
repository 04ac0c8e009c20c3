import io
import json
import signal
import struct
import subprocess

import numpy as np
import pytest
import soundfile

from support.commands import SONANT, sonant
from support.sounds import buzz, utterance

RATE = 44100
SOUND = np.round(32768 * utterance(buzz(rate=RATE), rate=RATE)).astype(np.int16)


def wav(samples, **options):
    soundfile.write(file := io.BytesIO(), samples, RATE, format="WAV", **options)
    return file.getvalue()


def piped(content, *options):
    done = subprocess.run(
        [*SONANT, "run", "pitch", "-", "-o", "-", *options], input=content, capture_output=True
    )
    assert b"Traceback" not in done.stderr
    return done


def rows(text):
    return [json.loads(line) | {"file": ""} for line in text.splitlines()]


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    (path := tmp_path_factory.mktemp("pipe") / "a.wav").write_bytes(wav(SOUND))
    return rows(sonant("run", "pitch", path, "-o", "-", "--inline").stdout)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (wav(SOUND) + b"LIST" + struct.pack("<I", 900) + b"x" * 900, ()),
        (wav(np.column_stack([SOUND, -SOUND]), subtype="PCM_24"), ()),
        (wav(SOUND)[:40] + bytes(4) + SOUND.tobytes(), ()),
        (wav(SOUND)[:40] + b"\xff" * 4 + SOUND.tobytes(), ()),
        (SOUND.tobytes(), ("--rate", "44100")),
        (
            np.repeat(SOUND / np.float32(32768), 2).tobytes(),
            ("--rate", "44100", "--channels", "2", "--encoding", "f32le"),
        ),
    ],
    ids=["whole file", "opposed channels", "size zero", "size unknown", "raw", "raw floats"],
)
def test_a_pipe_gives_what_the_file_does(expected, content, options):
    assert rows(piped(content, *options).stdout) == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", b"before any sound"), (SOUND.tobytes(), b"Give --rate")],
    ids=["empty", "raw"],
)
def test_what_cannot_be_read_is_explained(content, cause):
    done = piped(content)
    assert done.returncode == 1 and cause in done.stderr


def test_rows_come_while_the_pipe_is_open_and_ctrl_c_drains(expected):
    command = [*SONANT, "run", "pitch", "-", "--rate", "44100", "-o", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        run.stdin.write(SOUND[: RATE // 2].tobytes())
        run.stdin.flush()
        early = b"".join(run.stdout.readline() for _ in range(45))
        run.send_signal(signal.SIGINT)
        assert len(run.stdout.readlines()) == 5
        assert run.wait(60) == 0
    assert rows(early) == expected[:45]
