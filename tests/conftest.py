import os

for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(name, "1")

from pathlib import Path  # noqa: E402

import pytest  # noqa: E402
from hypothesis import settings  # noqa: E402

from support.corpus import write_corpus  # noqa: E402
from support.microphone import virtual_microphone  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session", autouse=True)
def own_user_folders(tmp_path_factory):
    """Keeps the secret and the record of outputs away from those of whoever runs the tests."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("XDG_DATA_HOME", "XDG_STATE_HOME"):
            patch.setenv(name, str(tmp_path_factory.mktemp("user")))
        yield


@pytest.fixture(scope="session")
def corpora():
    folder = Path(os.environ.get("SONANT_CORPORA", ROOT / "../shared/corpora")).resolve()
    if not folder.is_dir():
        pytest.skip(f"no corpora in {folder}; set SONANT_CORPORA")
    return folder


@pytest.fixture(scope="session")
def manifest(tmp_path_factory):
    """Three synthetic vowels, three times each, from three speakers."""
    return write_corpus(tmp_path_factory.mktemp("corpus"))


@pytest.fixture
def microphone():
    with virtual_microphone() as virtual:
        yield virtual


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"In CI a skip is a failure: {report.longrepr}"
    return report
