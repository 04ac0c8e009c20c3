"""Reading recordings in blocks."""

import math
import os
import re
import shlex
import struct
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import msgspec
import numpy as np
import soundfile

from sonant.protocol import Array, SonantError, Span

LOWEST_RATE = 4000
HIGHEST_RATE = 384_000

_HEADER_BYTES = 4096
# Programs that write to a pipe put a size this large, or zero, in the header.
_UNKNOWN_SIZE = 0x7FFF0000
# Far above any integer scale, and low enough that squares and their sums fit in float32.
_LOUDEST = 1e12


class Clip(msgspec.Struct, frozen=True):
    """A recording, or a stretch of one, to play as one item."""

    path: str
    name: str
    """What the `file` column calls it."""
    start: float = 0.0
    end: float = math.inf
    spans: tuple[Span, ...] | None = None
    """Counted from `start`."""
    error: str = ""
    """Why it cannot be used, if that is known before it is opened."""


def mono(samples: Array, channel: int = 0) -> Array:
    """One channel of (samples, channels), counting from 1, or with 0 their mean."""
    if channel > samples.shape[1]:
        raise SonantError(f"it has {samples.shape[1]} channel(s), so there is no channel {channel}.")
    if channel or samples.shape[1] == 1:
        return np.ascontiguousarray(samples[:, max(0, channel - 1)])
    total: Array = sum(samples.T[1:], start=samples[:, 0])
    return total / np.float32(samples.shape[1])


def repair(samples: Array, warnings: list[str]) -> Array:
    """Silence any NaN or infinite samples, and say so once."""
    usable = np.abs(samples) < _LOUDEST
    if usable.all():
        return samples
    if (warning := "some of its samples are not numbers, and were read as silence.") not in warnings:
        warnings.append(warning)
    return np.where(usable, samples, np.float32(0))


def check_rate(rate: float) -> None:
    if not LOWEST_RATE <= rate <= HIGHEST_RATE or rate != int(rate):
        raise SonantError(
            f"it is sampled at {rate} Hz; Sonant takes whole rates from {LOWEST_RATE} to {HIGHEST_RATE} Hz."
        )


class _Sequential(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        # soundfile otherwise seeks after every read, which makes the MP3 decoder click.
        return False


class _Patched:
    """A file with its first bytes replaced."""

    def __init__(self, file: IO[bytes], head: bytes) -> None:
        self._file, self._head = file, head
        self.seek, self.tell = file.seek, file.tell

    def read(self, size: int) -> bytes:
        start = self.tell()
        content = self._file.read(size)
        head = self._head[start : start + len(content)]
        return head + content[len(head) :]


class AudioFile:
    """An open recording. Errors give the cause and leave naming the file to the caller."""

    def __init__(self, path: str | Path, channel: int = 0) -> None:
        self.warnings: list[str] = []
        self._channel = channel
        with ExitStack() as stack:
            try:
                file = stack.enter_context(Path(path).open("rb", buffering=0))
                if not file.seekable():
                    raise SonantError("it is a pipe. Save the sound to a file first.")
                self._head = file.read(_HEADER_BYTES)
                file.seek(0)
                # libsndfile closes a descriptor that it fails to read, so it gets its own.
                source = _with_length(file, self._head) or os.dup(file.fileno())
                self._sound = stack.enter_context(_Sequential(source))
            except OSError as error:
                raise SonantError(f"it cannot be opened: {error.strerror}. Check the path.") from error
            except soundfile.LibsndfileError as error:
                raise SonantError(_why_undecodable(Path(path), self._head, error.error_string)) from error
            self.rate: int = self._sound.samplerate
            self.seconds: float = self._sound.frames / self.rate
            check_rate(self.rate)
            self._resources = stack.pop_all()

    def __enter__(self) -> "AudioFile":
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def blocks(self, size: int, start: float = 0.0, end: float = math.inf) -> Iterator[Array]:
        """Mono float32 from `start` to `end` seconds. A damaged file gives what it has, with a warning."""
        frames = self._sound.frames
        if not frames:
            raise SonantError("it holds no sound, only a header. Record or export it again.")
        position, stop = round(start * self.rate), round(min(end * self.rate, frames))
        if position >= frames:
            raise SonantError(
                f"the stretch starts at {start:g} s, but the recording ends at {self.seconds:g} s. "
                "Times are in seconds."
            )
        if self.seconds + 0.01 < end < math.inf:
            self.warnings.append(f"the stretch ends at {end:g} s, but the recording at {self.seconds:g} s.")
        size = max(1, min(size, 2**22 // self._sound.channels))
        if position:
            try:
                self._sound.seek(position)
            except soundfile.LibsndfileError as error:
                raise SonantError(f"it is cut short or damaged before {start:g} s.") from error
        damaged = False
        while position < stop and not damaged:
            block = np.empty((min(size, stop - position), self._sound.channels), np.float32)
            try:
                count = len(self._sound.read(out=block))
            except soundfile.LibsndfileError:
                # The block still holds what was decoded before the fault.
                count, damaged = max(0, self._sound.tell() - position), True
            if not count:
                break
            position += count
            yield mono(block[:count], self._channel)
        # A FLAC from a pipe does not know its length.
        short = position < stop and (damaged or frames < 2**62)
        if short or (stop == frames and self._promised_more()):
            self.warnings.append(
                f"it is cut short or damaged at {position / self.rate:.3f} s; the rest is missing."
            )

    def read(self, start: float = 0.0, end: float = math.inf) -> Array:
        """A whole stretch in memory."""
        blocks = [repair(block, self.warnings) for block in self.blocks(2**18, start, end)]
        return np.concatenate([np.empty(0, np.float32), *blocks])

    def _promised_more(self) -> bool:
        log = self._sound.extra_info
        if sizes := re.search(r"(?:data|SSND) *: (\d+) \(should be (\d+)\)", log):
            return int(sizes[2]) + 1 < int(sizes[1]) < _UNKNOWN_SIZE
        if count := re.search(
            r"'ds64' chunk of (\d+)|sample_count -i (\d+)", log + self._head.decode("latin-1")
        ):
            return bool(self._sound.frames < int(count[1] or count[2]))
        return "lacks an end-of-stream" in log


def _with_length(file: IO[bytes], head: bytes) -> Any:
    """A WAV whose header gives its length as zero, with that read as "to the end of the file"."""
    place = head.find(b"data\0\0\0\0")
    if head[:4] != b"RIFF" or place < 0 or struct.unpack_from("<I", head, 4)[0] > place:
        return None
    return _Patched(file, b"RIFF\xff\xff\xff\xff" + head[8 : place + 4] + b"\xff\xff\xff\xff")


def _why_undecodable(path: Path, head: bytes, reason: str) -> str:
    if not head:
        return "the file is empty. Record or export it again."
    # Absolute paths, so that a name such as "-y.m4a" or "concat:a" stays a name.
    source = path.absolute()
    target = source.with_name(
        f"{source.stem}-pcm.wav" if source.suffix.lower() == ".wav" else f"{source.stem}.wav"
    )
    remedy = f"ffmpeg -i {shlex.quote(str(source))} {shlex.quote(str(target))}"
    if head[4:8] == b"ftyp":
        return f"it is M4A or MP4, which Sonant cannot decode. Convert it: {remedy}"
    if b"shorten" in head or head[:4] == b"ajkg":
        return f"it is compressed with shorten, which Sonant cannot decode. Convert it: {remedy}"
    return f"it cannot be read as audio ({reason.rstrip('.')}). If it plays elsewhere, convert it: {remedy}"
