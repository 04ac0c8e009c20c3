"""What teaching and listening cost, for `words` beside `words-light` and a librosa and hmmlearn script.

Usage: python -m scripts.benchmarks.words [GRAPH...]
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile
import soxr

import sonant
from scripts import CORPORA
from scripts.benchmarks.timing import processor_seconds

RATE = 16000
BASELINE = """
import sys
from scripts.comparisons.words import Baseline, read_corpus
Baseline(read_corpus(sys.argv[1]))
"""


def take(digit: int, number: int) -> np.ndarray:
    sound, rate = soundfile.read(CORPORA / f"gujarati/R3S1/R3S1T{number}D{digit}.flac", always_2d=True)
    return soxr.resample(sound.mean(axis=1), rate, RATE)


def phrase(word: int, number: int) -> np.ndarray:
    """One of 50 phrases, each of two Gujarati digits, and about 1.3 s long."""
    return np.concatenate([take(digit, number) for digit in divmod(word, 10)])


def measure(graph: str, folder: Path) -> None:
    model = folder / f"{graph}.sonant"
    seconds = processor_seconds("-m", "sonant", "train", graph, folder / "takes", "-o", model)
    print(f"{graph}: teaching 50 phrases, with confusions: {seconds:.1f} s")

    random, stream = np.random.default_rng(0), sonant.Stream(model, RATE)
    delays, right = [], 0
    for word in range(50):
        said = phrase(word, 4)
        sound = np.pad(said, RATE) + random.normal(0, 1e-4, len(said) + 2 * RATE)
        ends = RATE + np.flatnonzero(np.abs(said) > np.abs(said).max() / 30)[-1]
        for at in range(0, len(sound), 160):
            began = time.process_time()
            if len(labels := stream.push(sound[at : at + 160])["label"]):
                delays.append((at + 160 - ends) / RATE + time.process_time() - began)
                right += labels[0] == str(word)
    print(
        f"  right: {right} of 50. Delay: median {1000 * np.median(delays):.0f} ms, most "
        f"{1000 * max(delays):.0f} ms"
    )
    began = time.process_time()
    for chunk in random.normal(0, 1e-4, (3000, 160)):
        stream.push(chunk)
    print(f"  a quiet room: {(time.process_time() - began) / 30:.1%} of a core")
    print(f"  this process's peak: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for word in range(50):
            (own := Path(scratch, "takes", str(word))).mkdir(parents=True)
            for number in (1, 2, 3):
                soundfile.write(own / f"{number}.wav", phrase(word, number), RATE)
        # librosa compiles on first use.
        _, seconds = (processor_seconds("-c", BASELINE, Path(scratch, "takes")) for _ in range(2))
        print(f"librosa and hmmlearn: teaching: {seconds:.1f} s")
        for graph in sys.argv[1:] or ("words", "words-light"):
            measure(graph, Path(scratch))


if __name__ == "__main__":
    main()
