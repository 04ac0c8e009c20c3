import os
import subprocess
import sys

import pytest

INNER = """
from sonant.nodes.dsp.kernel import kernel
GAIN = 2
@kernel
def inner(x):
    return GAIN * x + 1
"""
OUTER = """
from inner import inner
from sonant.nodes.dsp.kernel import kernel
import numpy as np
@kernel
def outer(x):
    return inner(x) + np.zeros(3).sum()
print(outer(10))
"""


@pytest.fixture
def run(tmp_path):
    """Gives the result, and whether it had to be compiled."""
    (tmp_path / "inner.py").write_text(INNER)
    (tmp_path / "outer.py").write_text(OUTER)

    def run(before="", **variables):
        command = [sys.executable, "-B", "-c", f"{before}\nimport outer"]
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return float(done.stdout), "Compiling" in done.stderr

    return run


def test_an_edit_to_a_called_kernel_or_its_constant_takes_effect(run, tmp_path):
    assert [run(), run()] == [(21, True), (21, False)]
    (tmp_path / "inner.py").write_text(INNER.replace("+ 1", "+ 2"))
    assert run() == (22, True)
    (tmp_path / "inner.py").write_text(INNER.replace("+ 1", "+ 2").replace("= 2", "= 3"))
    assert [run(), run()] == [(32, True), (32, False)]


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_damaged_cache_mends_itself(run, tmp_path, pattern):
    run()
    (path,) = tmp_path.rglob(pattern)
    path.write_bytes(b"")
    assert [run(), run()] == [(21, True), (21, False)]


def test_it_runs_with_nowhere_to_write(run, tmp_path):
    (tmp_path / "__pycache__").touch()
    assert run(XDG_CACHE_HOME=str(tmp_path / "__pycache__")) == (21, True)


def test_a_full_disk_neither_stops_a_run_nor_brings_old_code_back(run, tmp_path):
    run()
    (tmp_path / "inner.py").write_text(INNER.replace("+ 1", "+ 2"))
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))"
    assert [run(full), run()] == [(22, True), (22, True)]


def test_it_compiles_even_if_the_user_has_turned_numba_off(run):
    assert run(NUMBA_DISABLE_JIT="1") == (21, True)
