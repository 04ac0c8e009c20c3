"""Rebuild the bundled vowel model: python scripts/build_vowels_model.py [MODEL.sonant]

It learns from the /hVd/ words of Hillenbrand, Getty, Clark and Wheeler (1995) and from held vowels that this
script synthesises. The words come from one dialect, one microphone and no one under ten. The synthetic voices
add what they lack: vowels held still, the outer qualities that people aim for then, and young children.
"""

import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

import sonant
from sonant.corpus import Recording, read_corpus
from sonant.nodes.sources.synthesis import Glottis, synthesise, usual_bandwidths
from sonant.nodes.sources.voices import TARGETS
from sonant.protocol import Array

ROOT = Path(__file__).resolve().parent.parent
CORPORA = Path(os.environ.get("SONANT_CORPORA", ROOT / "../shared/corpora"))
RATE = 16_000
VOICES = 200
COPIES = 3

# F1 to F3 of a man who holds each vowel in isolation. These are our own round figures for the qualities that
# the IPA letters stand for. Each synthetic vowel lies somewhere between them and Hillenbrand's average.
HELD = {
    "i": (260, 2200, 3000),
    "ɪ": (390, 1950, 2550),
    "e": (440, 2100, 2650),
    "ɛ": (540, 1850, 2500),
    "æ": (720, 1680, 2450),
    "ɑ": (730, 1100, 2500),
    "ɔ": (570, 850, 2450),
    "o": (450, 800, 2450),
    "ʊ": (440, 1030, 2300),
    "u": (320, 620, 2300),
    "ʌ": (620, 1220, 2450),
    "ɝ": (470, 1300, 1650),
}


def held_vowels(voice: int) -> Iterator[tuple[str, Array]]:
    """Every vowel of one imaginary speaker, anywhere from a large man to a child of four."""
    random = np.random.default_rng(voice)
    youth = random.random()
    size = 0.93 * 1.6**youth
    pitch = (
        100 * 3**youth * random.lognormal(0, 0.15) * (random.uniform(1, 2) if random.random() < 0.2 else 1)
    )
    for label, held in HELD.items():
        formants = np.array(TARGETS["man"][label].formants, float)
        formants[:3] += random.uniform(0.2, 1.1) * (held - formants[:3])
        formants = np.sort(formants * size * random.lognormal(0, [0.07, 0.05, 0.06, 0.05]))
        f0 = min(pitch * random.lognormal(0, 0.05), 650)
        # A high voice opens the jaw rather than leave F1 under F0.
        formants[0] = max(formants[0], 0.9 * f0)
        formants[1] = max(formants[1], formants[0] + 120)
        glottis = Glottis(
            open_quotient=random.uniform(0.4, 0.85),
            asymmetry=random.uniform(0.6, 0.8),
            return_quotient=0.003 * 25 ** random.random(),
            vibrato=random.uniform(0, 0.02),
            jitter=random.uniform(0, 0.01),
            shimmer=random.uniform(0, 0.05),
            breath=random.uniform(0, 0.06),
        )
        contour = f0 * np.array([1, random.uniform(0.93, 1.05)])
        widths = usual_bandwidths(formants) * random.lognormal(0.25, 0.4, 4)
        yield (
            label,
            synthesise(contour, formants, bandwidths=widths, seconds=0.7, glottis=glottis, seed=voice),
        )


def synthetic_corpus(folder: Path, voices: range) -> list[Recording]:
    rows = ["path,label,speaker"]
    for voice in voices:
        for index, (label, sound) in enumerate(held_vowels(voice)):
            soundfile.write(folder / f"{voice}-{index}.wav", sound, RATE)
            rows.append(f"{voice}-{index}.wav,{label},synthetic{voice}")
    (folder / "manifest.csv").write_text("\n".join(rows), encoding="utf-8")
    return read_corpus(folder / "manifest.csv")


def main() -> None:
    output = Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "graphs/models/vowels.sonant"
    with tempfile.TemporaryDirectory() as folder:
        corpus = read_corpus(CORPORA / "hillenbrand/manifest.csv") + synthetic_corpus(
            Path(folder), range(VOICES)
        )
        trained = sonant.train("vowels", corpus, settings={"training.copies": COPIES, "training.budget": 0})
    if trained.problems:
        sys.exit("\n".join(map(str, trained.problems)))
    trained.save(output)
    print(f"Wrote {output} from {sum(trained.takes.values())} recordings.")


if __name__ == "__main__":
    main()
