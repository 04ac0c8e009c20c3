"""Calibrated voices, kept by name in the user's data folder."""

import hashlib
import re
import unicodedata
from pathlib import Path

import msgspec

from sonant.io.atomic import whole_file, writing
from sonant.io.secret import data_folder
from sonant.protocol import SonantError
from sonant.web.targets import Targets, fit

FORMAT = 1
MAX_NAME = 60


class NameTaken(SonantError):
    pass


class _Versioned(msgspec.Struct):
    format: int


class Profile(_Versioned):
    name: str
    corners: Targets
    """What was measured. The other vowels' places are worked out from these each time."""


def default_folder() -> Path:
    return data_folder() / "profiles"


class Profiles:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def read(self) -> tuple[list[Profile], list[str]]:
        """The profiles in order of name, and what is wrong with each file that cannot be used."""
        profiles, problems = [], []
        for path in sorted(self._folder.glob("[!.]*.json")):
            try:
                profiles.append(self._read(path))
            except (OSError, ValueError, msgspec.MsgspecError, SonantError) as error:
                problems.append(f"{path} was left out: {error}")
        return sorted(profiles, key=lambda profile: profile.name.casefold()), problems

    def save(self, name: str, corners: Targets, *, replace: bool = False) -> Profile:
        profile = Profile(FORMAT, _tidy(name), corners)
        fit(corners)
        if (path := self._path(profile.name)).exists() and not replace:
            raise NameTaken(f"There is already a profile called “{profile.name}”.")
        with writing(self._folder):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with whole_file(path) as partial:
            partial.write_bytes(msgspec.json.encode(profile) + b"\n")
        return profile

    def delete(self, name: str) -> None:
        with writing(self._folder):
            self._path(_tidy(name)).unlink(missing_ok=True)

    def _read(self, path: Path) -> Profile:
        content = path.read_bytes()
        if (version := msgspec.json.decode(content, type=_Versioned).format) != FORMAT:
            raise SonantError(f"it has format {version}, and this Sonant reads {FORMAT}. Upgrade Sonant.")
        profile = msgspec.json.decode(content, type=Profile)
        if (proper := self._path(_tidy(profile.name))) != path:
            raise SonantError(f"it holds “{profile.name}”, so it must be named {proper.name}.")
        fit(profile.corners)
        return profile

    def _path(self, name: str) -> Path:
        """A name of any script gives a file name that is safe everywhere, and its own."""
        key = name.casefold()
        hint = "-".join(re.findall("[a-z0-9]+", key))[:24] or "voice"
        return self._folder / f"{hint}-{hashlib.sha256(key.encode()).hexdigest()[:12]}.json"


def _tidy(name: str) -> str:
    name = unicodedata.normalize("NFC", " ".join(name.split()))
    if not 0 < len(name) <= MAX_NAME or any(unicodedata.category(each) in ("Cc", "Cs") for each in name):
        raise SonantError(f"A profile needs a name of 1 to {MAX_NAME} ordinary characters.")
    return name
