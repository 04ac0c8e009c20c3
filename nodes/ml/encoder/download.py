"""Fetches the encoder once, and keeps it ready to run. This is the only network call that Sonant makes."""

import hashlib
import os
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

from sonant.protocol import SonantError

REPOSITORY = "openai/whisper-base"
REVISION = "e37978b90ca9030d5170a5c07aadb050351a65bb"
FILE = "model.safetensors"
SHA256 = "07cadb9f25677c8d50df603e66a98fbd842cce45047139baeb16e6219a1e807b"
FOLDER_VARIABLE = "SONANT_ENCODER"

_CONVERSION = 1
"""Raise it whenever `convert` gives other graphs."""


def cached_path() -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("sonant", appauthor=False) / f"encoder-{SHA256[:12]}-{_CONVERSION}.zip"


def stages() -> list[bytes]:
    """The encoder's ONNX graphs. A copy that is missing, cut short or damaged is made again."""
    path = cached_path()
    if graphs := _read(path):
        return graphs
    from filelock import FileLock

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # The nodes of a graph, and the workers of a pool, all start at once.
        with FileLock(path.with_suffix(".lock")):
            return _read(path) or _keep(_converted(), path)
    except OSError:
        return _converted()  # There is nowhere to keep it.


def _read(path: Path) -> list[bytes]:
    # The archive's own checksums show damage, but its reader has no one error for it.
    with suppress(Exception), zipfile.ZipFile(path) as archive:
        return [archive.read(f"{stage}.onnx") for stage in range(int(archive.read("stages")))]
    return []


def _keep(graphs: list[bytes], path: Path) -> list[bytes]:
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("stages", str(len(graphs)))
        for stage, graph in enumerate(graphs):
            archive.writestr(f"{stage}.onnx", graph)
    return graphs


def _converted() -> list[bytes]:
    from sonant.nodes.ml.encoder.conversion import convert

    return convert(_checkpoint())


def _intact(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == SHA256
    return False


def _checkpoint() -> Path:
    if folder := os.environ.get(FOLDER_VARIABLE):
        named = Path(folder).expanduser()
        path = named if named.is_file() else named / FILE
        if not _intact(path):
            fault = "is damaged, or is another model's" if path.is_file() else "does not exist"
            raise _unavailable(f"{FOLDER_VARIABLE} is set, but {path} {fault}")
        return path
    for afresh in (False, True):
        if _intact(path := _download(afresh)):
            return path
    raise _unavailable("it arrived damaged twice")


def _download(afresh: bool) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if not afresh and isinstance(held := try_to_load_from_cache(REPOSITORY, FILE, revision=REVISION), str):
        return Path(held)
    print(f"Downloading the speech encoder, {REPOSITORY} (290 MB). This happens once.", file=sys.stderr)
    try:
        return Path(hf_hub_download(REPOSITORY, FILE, revision=REVISION, force_download=afresh, token=False))
    except Exception as error:  # Its errors differ from one HTTP library to the next.
        raise _unavailable(f"the download failed ({type(error).__name__})") from error


def _unavailable(cause: str) -> SonantError:
    return SonantError(
        f"the speech encoder is not on this computer: {cause}. Connect to the internet and try again, or "
        f"copy https://huggingface.co/{REPOSITORY}/resolve/{REVISION}/{FILE} into a folder and set "
        f"{FOLDER_VARIABLE} to that folder. The graphs `words-light` and `phones-light` need no download."
    )
