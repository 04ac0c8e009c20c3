"""Rebuild the bundled vowel model: python scripts/build_vowels_model.py [MODEL.sonant]

It learns from the /hVd/ words of Hillenbrand, Getty, Clark and Wheeler (1995) and from held vowels that this
script synthesises. The words come from one dialect, one microphone and no one under ten. The synthetic voices
add what they lack: vowels held still, the outer qualities that people aim for then, and young children.
"""

import os
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import butter, lfilter

import sonant
from sonant.corpus import read_corpus
from sonant.graphs import Graph, save_model
from sonant.graphs.training import Training
from sonant.lab.augment import alter
from sonant.lab.features import Treatment, extract
from sonant.lab.fitting import fit
from sonant.nodes.recognisers.base import Take
from sonant.nodes.sources.synthesis import Glottis, synthesise, usual_bandwidths
from sonant.nodes.sources.voices import TARGETS
from sonant.protocol import Array

ROOT = Path(__file__).resolve().parent.parent
CORPORA = Path(os.environ.get("SONANT_CORPORA", ROOT / "../shared/corpora"))
RATE = 16_000
VOICES = 450
WORD_COPIES = 5
SURROUNDINGS = Training(room=0.5, noise=0.6, snr_db=(8, 45), narrowband=0.2)

# F1 to F3 of a man who holds each vowel in isolation. These are our own round figures for the qualities that
# the IPA letters stand for. Each synthetic vowel lies somewhere between them and Hillenbrand's average.
HELD = {
    "i": (240, 2100, 3000),
    "ɪ": (390, 1950, 2550),
    "e": (470, 2050, 2650),
    "ɛ": (540, 1850, 2500),
    "æ": (720, 1680, 2450),
    "ɑ": (690, 1050, 2500),
    "ɔ": (550, 820, 2450),
    "o": (480, 840, 2500),
    "ʊ": (440, 1030, 2300),
    "u": (260, 580, 2550),
    "ʌ": (620, 1220, 2450),
    "ɝ": (470, 1300, 1650),
}
# Nearly every language has these, and people hold them most, so each voice says them twice more.
CORNERS = ("i", "u") * 2


def held_vowels(voice: int) -> Iterator[tuple[str, Array]]:
    """Every vowel of one imaginary speaker, anywhere from a large man to a child of four."""
    random = np.random.default_rng(voice)
    youth = random.random() ** 1.3
    size = 0.93 * 1.6**youth
    pitch = (
        100 * 3**youth * random.lognormal(0, 0.15) * (random.uniform(1, 2) if random.random() < 0.2 else 1)
    )
    for label in (*HELD, *CORNERS):
        formants = np.array(TARGETS["man"][label].formants, float)
        formants[:3] += random.uniform(0, 1.1, 3) * (HELD[label] - formants[:3])
        formants = np.sort(formants * size * random.lognormal(0, [0.08, 0.05, 0.08, 0.05]))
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
        widths = usual_bandwidths(formants) * random.lognormal(0.25, 0.45, 4)
        sound = synthesise(contour, formants, bandwidths=widths, seconds=0.7, glottis=glottis, seed=voice)
        # Most recorded voices are thinner than the synthesiser's, but a soft one close by is darker.
        effort = "lowpass" if random.random() < 0.2 else "highpass"
        sound = lfilter(*butter(1, 150 * 8 ** random.random(), effort, fs=RATE), sound)
        if random.random() < 0.6:
            sound, _ = alter(sound, RATE, SURROUNDINGS, random)
        yield label, 0.5 * sound / np.abs(sound).max()


def held_takes(graph: Graph, first_origin: int) -> list[Take]:
    """The synthetic vowels get no altered copies: another voice costs the same and teaches more."""
    with tempfile.TemporaryDirectory() as folder:
        rows = ["path,label"]
        for voice in range(VOICES):
            for index, (label, sound) in enumerate(held_vowels(voice)):
                soundfile.write(Path(folder, f"{voice}-{index}.wav"), sound, RATE)
                rows.append(f"{voice}-{index}.wav,{label}")
        manifest = Path(folder, "manifest.csv")
        manifest.write_text("\n".join(rows), encoding="utf-8")
        features = extract(graph, read_corpus(manifest), Treatment())
    return [replace(take, origin=first_origin + index) for index, (take,) in features.takes.items()]


def main() -> None:
    output = Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "graphs/models/vowels.sonant"
    corpus = read_corpus(CORPORA / "hillenbrand/manifest.csv")
    words = sonant.train("vowels", corpus, settings={"training.copies": WORD_COPIES})
    if words.problems:
        sys.exit("\n".join(map(str, words.problems)))
    graph = replace(words.model, learnt=None)
    spoken = [take for takes in words.features.takes.values() for take in takes]
    held = held_takes(graph, len(corpus))
    # Counting the held vowels twice makes them about two thirds of what the network hears.
    save_model(fit(graph, spoken + 2 * held), output)
    print(f"Wrote {output} from {len(corpus)} recorded words and {len(held)} synthetic vowels.")


if __name__ == "__main__":
    main()
