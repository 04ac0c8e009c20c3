import json
import os
import pty
import re
from contextlib import suppress

import pytest
import soundfile

from support.commands import read_csv, started
from support.parrot import parrot
from support.sounds import buzz


@pytest.fixture
def sound(tmp_path):
    soundfile.write(tmp_path / "a.wav", buzz(200, 1), 16000)
    return tmp_path / "a.wav"


def on_terminal(*arguments, **streams):
    """What a run writes to its terminal."""
    screen, terminal = pty.openpty()
    env = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    with started(
        "run", *arguments, "--realtime", env=env, **{"stdout": terminal, "stderr": terminal, **streams}
    ) as run:
        os.close(terminal)
        written = b""
        with suppress(OSError):
            while more := os.read(screen, 65536):
                written += more
        os.close(screen)
        assert run.wait(60) == 0, written
    return written.decode()


def left_on_screen(written):
    """The lines that remain, given that redrawing only moves up and erases whole lines."""
    lines, row = [""], 0
    for part in re.split(r"(\n|\x1b\[[\d;?]*[A-Za-z])", written.replace("\r", "")):
        if part == "\n":
            row += 1
            lines.append("")
        elif part == "\x1b[1A":
            row -= 1
        elif part == "\x1b[2K":
            lines[row] = ""
        elif not part.startswith("\x1b"):
            lines[row] += part
    return [line for line in lines if line and "Compiling" not in line]


def test_it_shows_the_voice_and_leaves_the_decisions_as_text(sound, tmp_path):
    written = on_terminal(*parrot(tmp_path), sound)
    assert re.search(r"Level.*█+.* -1\d dB", written)
    assert "F0  200 Hz" in written
    assert re.search(r"F1  [67]\d\d Hz   F2 1[12]\d\d Hz", written)
    assert "\x1b[2J" not in written
    name, decision = left_on_screen(written)
    assert name == str(sound)
    assert re.fullmatch(r" +0.00 – +1.00 s  <img .*>\[bold\]\\x1b\[2J  75%  <i>note</i>", decision)


def test_a_file_is_still_written_in_full(sound, tmp_path):
    assert "mfcc12" in on_terminal("mfcc", sound, "-o", tmp_path / "a.csv")
    assert len(read_csv(tmp_path / "a.csv")) == 100


def test_json_lines_on_a_terminal_are_left_alone(sound):
    written = on_terminal("mfcc", sound, "--inline", "-o", "-")
    assert "\x1b" not in written
    assert len([json.loads(line) for line in left_on_screen(written)]) == 100


def test_redirected_output_is_left_alone(sound, tmp_path):
    with (tmp_path / "out.txt").open("w") as file:
        assert not left_on_screen(on_terminal("mfcc", sound, "--inline", stdout=file))
    assert len((tmp_path / "out.txt").read_text().splitlines()) == 102
