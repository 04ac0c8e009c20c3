import os
import tempfile
from pathlib import Path

import numpy as np
import pytest
import soundfile

CHAIN = """
[nodes]
audio = { type = "capture" }
level = { type = "test-level", input = "audio" }
late  = { type = "test-hoard", input = "level" }
both  = { type = "join", input = ["level", "late"] }
log   = { type = "log", input = "both" }
"""


@pytest.fixture
def chain(tmp_path):
    """The arguments that name a graph of five light nodes, each in its own process."""
    (tmp_path / "chain.toml").write_text(CHAIN)
    return [tmp_path / "chain.toml", "--plugin", Path(__file__).with_name("plugin.py")]


@pytest.fixture
def noises(tmp_path):
    """A folder of 40 recordings, each long enough for a packet of its own."""
    (folder := tmp_path / "noises").mkdir()
    for number in range(40):
        soundfile.write(
            folder / f"{number:02}.wav", np.random.default_rng(number).uniform(-1, 1, 40_000), 16000
        )
    return folder


@pytest.fixture
def scratch():
    """A temporary folder for a run's sockets, short enough for ipc, and the environment that selects it."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder), os.environ | {"TMPDIR": folder}
