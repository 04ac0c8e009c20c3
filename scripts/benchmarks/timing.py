"""Timing, and the speech that is timed."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import soundfile

from scripts import CORPORA
from sonant.protocol import Array

RATE = 16000

Row = tuple[str, ...]


def speech(seconds: int) -> Array:
    """ARCTIC sentences end to end, repeated if they run out."""
    sentences, length = [], 0
    for path in sorted((CORPORA / "arctic-slt").glob("*.flac")):
        if length < seconds * RATE:
            sentences.append(soundfile.read(path, dtype="float32")[0])
            length += len(sentences[-1])
    return np.resize(np.concatenate(sentences), seconds * RATE)


def write_speech(path: Path, minutes: int) -> Path:
    ten_minutes = speech(600)
    with soundfile.SoundFile(path, "w", RATE, 1, "PCM_16") as file:
        for _ in range(minutes // 10):
            file.write(ten_minutes)
    return path


def medians(
    *works: Callable[[], object], runs: int = 5, clock: Callable[[], float] = time.perf_counter
) -> list[float]:
    """The median seconds of each work. They take turns, so that a change in load falls on all alike."""
    seconds: list[list[float]] = [[] for _ in works]
    for _ in range(runs):
        for work, taken in zip(works, seconds, strict=True):
            began = clock()
            work()
            taken.append(clock() - began)
    return [statistics.median(taken) for taken in seconds]


def children_clock() -> float:
    """Processor seconds of all the processes that this one has waited for."""
    return sum(os.times()[2:4])


def processor_seconds(*arguments: object) -> float:
    """What one run of Python with these arguments costs. Status 3 means only that some input was skipped."""
    before = children_clock()
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode in (0, 3), done.stderr
    return children_clock() - before
