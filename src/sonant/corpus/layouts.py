"""Turns files, folders and manifests into recordings."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from sonant.corpus import annotations, manifest
from sonant.corpus.recording import Recording, tidy
from sonant.nodes.sources.files import Clip
from sonant.protocol import SonantError, Span

# Formats that cannot be decoded are listed too, so that they are refused rather than passed over.
AUDIO_SUFFIXES = frozenset(
    [
        ".wav",
        ".wave",
        ".rf64",
        ".w64",
        ".bwf",
        ".flac",
        ".mp3",
        ".ogg",
        ".oga",
        ".opus",
        ".sph",
        ".nist",
        ".aif",
        ".aiff",
        ".aifc",
        ".au",
        ".caf",
        ".m4a",
        ".aac",
        ".mp4",
        ".wma",
        ".webm",
        ".amr",
        ".shn",
        ".wv1",
        ".wv2",
    ]
)
MANIFEST_NAME = "manifest.csv"

_TIMIT = re.compile(r"(?:/(train|test))?/(dr[1-8])[/-]([fm][a-z]{3}\d)/(s[aix]\d+)\.\w+$")


def read_inputs(inputs: Iterable[str | Path], tier: str | None = None) -> list[Recording]:
    """What `run` plays. Files and folders are plain audio unless a tier is named."""
    recordings = []
    sidecars = Sidecars()
    for path in map(Path, inputs):
        if path.suffix.lower() in manifest.SUFFIXES:
            rows = manifest.read_manifest(path)
            recordings += rows if tier is None else _with_tier(rows, tier)
            continue
        for audio in audio_files(path) if path.is_dir() else [path]:
            plain = _plain(audio)
            recordings.append(plain if tier is None else _annotated(plain, sidecars.of(audio), tier))
    return recordings


def read_corpus(corpus: str | Path, *, tier: str | None = None, label: str | None = None) -> list[Recording]:
    """Labelled recordings: a manifest, a folder with one, annotated audio, or a subfolder for each label."""
    path = Path(corpus)
    if not path.exists():
        raise SonantError(f"{corpus}: there is no such manifest or folder.")
    if tier is None and (path / MANIFEST_NAME).is_file():
        path = path / MANIFEST_NAME
    if path.is_dir():
        recordings = _read_folder(path, tier)
    elif path.suffix.lower() in AUDIO_SUFFIXES:
        recordings = [_annotated(_plain(path), Sidecars().of(path), tier)]
    else:
        recordings = manifest.read_manifest(path)
        if tier is not None:
            recordings = _with_tier(recordings, tier)
    return recordings if label is None else manifest.relabel(recordings, label)


def audio_files(folder: Path) -> list[Path]:
    """Every recording below a folder, in a fixed order. Hidden files and folders are not recordings."""
    if not (found := sorted(_walk(folder))):
        raise SonantError(f"{folder}: it holds no recordings (such as .wav, .flac, .mp3, .ogg or .sph).")
    return found


def _walk(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise SonantError(f"{error.filename}: {error.strerror}.")

    seen = set()
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "__MACOSX")
        paths = (Path(parent, name) for name in files if not name.startswith("."))
        yield from (path for path in paths if path.suffix.lower() in AUDIO_SUFFIXES)


class Sidecars:
    """Finds the annotations beside a recording, whatever their case, listing each folder once."""

    def __init__(self) -> None:
        self._folders: dict[Path, dict[str, list[Path]]] = {}

    def of(self, audio: Path) -> list[Path]:
        if audio.parent not in self._folders:
            by_stem = self._folders[audio.parent] = defaultdict(list)
            for path in sorted(audio.parent.glob("*")):
                if path.suffix.lower() in annotations.SUFFIXES:
                    by_stem[tidy(path.stem).casefold()].append(path)
        # `E.TextGrid` belongs to `E.wav` when there is an `e.wav` too.
        found = self._folders[audio.parent].get(tidy(audio.stem).casefold(), [])
        exact = [path for path in found if tidy(path.stem) == tidy(audio.stem)]
        return exact or [path for path in found if not _has_own_audio(path, audio)]


def _has_own_audio(annotation: Path, audio: Path) -> bool:
    own = annotation.with_suffix(audio.suffix)
    return own.exists() and audio.exists() and not own.samefile(audio)


def _plain(audio: Path, columns: dict[str, str] | None = None) -> Recording:
    path, name = (os.fsencode(each).decode(errors="replace") for each in (audio.absolute(), audio.as_posix()))
    error = "" if path == str(audio.absolute()) else "its name is not valid Unicode. Rename it."
    return Recording(Clip(path, name, error=error), columns=columns or {})


def _annotated(recording: Recording, sidecars: list[Path], tier: str | None) -> Recording:
    path, name = recording.clip.path, recording.clip.name
    try:
        if not sidecars:
            raise SonantError("it has no TextGrid, .phn or .lab file of the same name beside it.")
        tiers = annotations.read_tiers(Path(path), sidecars)
        intervals = tiers[annotations.choose_tier(tiers, tier)]
    except SonantError as error:
        return Recording(Clip(path, name, error=str(error)), (), recording.columns, tuple(map(str, sidecars)))
    clip = Clip(path, name, spans=tuple(Span(start, end) for start, end, _ in intervals))
    return Recording(
        clip, tuple(each.label for each in intervals), recording.columns, tuple(map(str, sidecars))
    )


def _with_tier(rows: list[Recording], tier: str) -> list[Recording]:
    """A manifest names the files and their speakers; the tier gives their spans."""
    if any(row.clip.start or row.clip.end < float("inf") for row in rows):
        raise SonantError("the manifest gives start and end times, so --tier cannot give them too.")
    sidecars = Sidecars()
    return [_annotated(row, sidecars.of(Path(row.clip.path)), tier) for row in rows]


def _read_folder(folder: Path, tier: str | None) -> list[Recording]:
    files, sidecars = audio_files(folder), Sidecars()
    if tier is not None or any(sidecars.of(audio) for audio in files):
        return [_annotated(_plain(audio, _place(audio, folder)), sidecars.of(audio), tier) for audio in files]
    if loose := [audio for audio in files if audio.parent == folder]:
        raise SonantError(
            f"{loose[0]} has no label. A corpus is a manifest, audio with a TextGrid, .phn or .lab "
            "beside it, or a subfolder for each label."
        )
    recordings = []
    for audio in files:
        label, *between, _ = map(tidy, audio.relative_to(folder).parts)
        columns = {"label": label} | ({"speaker": between[0]} if between else {})
        clip = _plain(audio).clip
        recordings.append(Recording(Clip(clip.path, clip.name, spans=(Span(),)), (label,), columns))
    return recordings


def _place(audio: Path, folder: Path) -> dict[str, str]:
    """What an annotated file's folders say of it. TIMIT has `TRAIN/DR1/FCJF0/SA1.WAV`."""
    inside = audio.relative_to(folder).parts[:-1]
    columns = {"speaker": tidy("/".join(inside))} if inside else {}
    if inside and inside[0].lower() in ("train", "test"):
        columns = {"split": inside[0].lower()} | (
            {"speaker": tidy("/".join(inside[1:]))} if inside[1:] else {}
        )
    if timit := _TIMIT.search(audio.absolute().as_posix().lower()):
        columns = {"speaker": timit[3], "dialect": timit[2], "sentence": timit[4]}
        columns |= {"split": timit[1]} if timit[1] else {}
    return columns
