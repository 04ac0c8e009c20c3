"""Score the `pitch` and `formants` graphs beside Praat, SwiftF0 and fasttrackpy, in one run.

    python -m scripts.comparisons.voice [PART...] [--speechocean FOLDER] [--plots FOLDER] [--alone]

It needs the `bench` extra and $SONANT_CORPORA, and for the children's table the training half of
speechocean762. A value that a tracker withholds counts as an error.
"""

import argparse
import functools
import itertools
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
from matplotlib.figure import Figure

from scripts import CORPORA
from scripts.comparisons import real_voices, trackers
from scripts.training.babble import RATE
from scripts.training.recordings import Token, hillenbrand, load
from scripts.training.speech import Utterance
from sonant.corpus import read_corpus
from sonant.nodes.sources.synthesis import Glottis, Shape, synthesise
from sonant.nodes.sources.voices import TARGETS
from sonant.protocol import Array

CEILINGS = {"m": 5000, "w": 5500, "b": 6500, "g": 6500}
"""What Praat is told for a man, a woman, a boy and a girl."""
SHAPES: tuple[Shape, ...] = ("lf", "rosenberg", "polynomial")

# Generous ranges of a man's F2, for corpora that have no measured formants.
TIMIT_F2 = {
    "iy": (1700, 3000),
    "ey": (1550, 2700),
    "ae": (1300, 2300),
    "aa": (900, 1650),
    "ow": (0, 1600),
    **dict.fromkeys(("ao", "w", "el"), (0, 1400)),
}
VIETNAMESE_F2 = {"i": (1800, 3200), "e": (1550, 2700), "a": (1000, 1900), "o": (0, 1400), "u": (0, 1300)}
WOMAN = 1.17
HIGHEST_R_F3 = 2500
UNUSUAL = [
    (380, 2400, 2950, 4200),
    (500, 2050, 3000, 4300),
    (400, 1750, 3150, 4400),
    (420, 900, 3100, 4300),
    (850, 1600, 2150, 4000),
]
"""A child's y, ø, ɯ, close u and r-coloured ɑ, none of which is in the English that the tracker heard."""


PITCH_PEERS = {
    "Sonant": trackers.sonant_pitch,
    "Praat": trackers.praat_pitch,
    "SwiftF0": trackers.swift_pitch,
}
FORMANT_PEERS: dict[str, trackers.Tracker] = {
    "Sonant": trackers.sonant_formants,
    "Praat, default": trackers.praat_formants,
}
_Peer = TypeVar("_Peer")


def show(title: str, header: Sequence[str], rows: dict[str, Sequence[float]]) -> None:
    print(f"\n{title}\n\n| | {' | '.join(header)} |\n|{' --- |' * (len(header) + 1)}")
    for name, values in rows.items():
        print(f"| {name} | {' | '.join(f'{value:.1f}%' for value in values)} |", flush=True)


def _running(peers: dict[str, _Peer]) -> dict[str, _Peer]:
    return {"Sonant": peers["Sonant"]} if "--alone" in sys.argv else peers


def _per_cent(marks: Iterable[Array]) -> float:
    return 100 * float(np.concatenate(list(marks)).mean())


def compare_pitch() -> None:
    references = sorted((CORPORA / "fda").rglob("*.f0ref"))
    truths = [np.loadtxt(path) for path in references]
    clean = [load(path.with_suffix(".wav")) for path in references]
    random = np.random.default_rng(0)
    noisy = [sound + random.normal(0, sound.std() * 10**-0.5, len(sound)) for sound in clean]
    peers = _running(PITCH_PEERS)
    rows: dict[str, list[float]] = {name: [] for name in peers}
    for name, tracker in peers.items():
        for sounds in (clean, noisy):
            wrong = []
            for sound, truth in zip(sounds, truths, strict=True):
                found = np.nan_to_num(tracker(sound, 0.015 * np.arange(len(truth))))
                wrong.append(np.abs(found - truth) > 0.2 * truth)
            rows[name] += [100 * np.concatenate(part).mean() for part in (wrong, wrong[1::2])]
    header = ["Clean", "Clean, unseen half", "10 dB SNR", "10 dB SNR, unseen half"]
    show("FDA: frames with wrong voicing or F0 off by over 20%", header, dict(rows))


def compare_singers_and_patients() -> None:
    rows = {}
    for name, tracker in _running(PITCH_PEERS).items():
        songs, clinic = real_voices.songs_wrong(tracker), list(real_voices.clinic_wrong(tracker).values())
        unseen = sorted({path.stem.split("_")[0] for path in songs})[1::2]
        others = [marks for path, marks in songs.items() if path.stem.split("_")[0] in unseen]
        rows[name] = list(map(_per_cent, (songs.values(), others, clinic, clinic[1::2])))
    show("Frames wrong", ["Songs", "Songs, unseen half", "Clinic", "Clinic, unseen half"], dict(rows))


def compare_field_tapes(plots: Path | None) -> None:
    vowels = real_voices.field_vowels()
    labels = [label for each in vowels for label in each.labels]
    unseen = np.array([not real_voices.guided_design(each.speaker) for each in vowels for _ in each.labels])
    rows = {}
    for name, tracker in _running(FORMANT_PEERS).items():
        found = np.concatenate([tracker(load(each.path), each.times) for each in vowels])
        wrong = ~real_voices.possible(found, labels).all(axis=1)
        rows[name] = [100 * wrong.mean(), 100 * wrong[unseen].mean()]
    show(
        f"Languages, {len(labels)} vowels: F1 or F2 impossible or missing", ["All", "Unseen half"], dict(rows)
    )
    found = np.concatenate([trackers.sonant_confidences(load(each.path), each.times) for each in vowels])
    impossible, confidence = ~real_voices.possible(found, labels), found[:, 2:]
    print(f"\nImpossible among values with a confidence over 0.5: {impossible[confidence > 0.5].mean():.1%}")
    if plots:
        _plot_confidence(confidence, impossible, plots / "formant-confidence.png")


def _plot_confidence(confidence: Array, impossible: Array, path: Path) -> None:
    edges = list(itertools.pairwise((0, 0.2, 0.5, 0.7, 0.85, 0.95, 1)))
    groups = [impossible[(confidence > low) & (confidence <= high)] for low, high in edges]
    figure = Figure((7, 3.2), layout="constrained")
    axes = figure.subplots()
    bars = axes.bar([f"{low:g}–{high:g}" for low, high in edges], [100 * group.mean() for group in groups])
    axes.bar_label(bars, [f"{group.sum()} of {len(group)}" for group in groups])
    axes.set(xlabel="Confidence", ylabel="Impossible for the vowel (%)", title="F1 and F2 in 28 languages")
    axes.margins(y=0.12)
    figure.savefig(path, dpi=100)


def compare_children(speechocean: Path | None) -> None:
    if speechocean is None:
        print("\nThe children's table needs --speechocean.")
        return
    vowels, rows = list(real_voices.child_vowels(speechocean)), {}
    for name, tracker in _running(FORMANT_PEERS).items():
        wrong = real_voices.children_wrong(tracker, vowels)
        unheard = [marks for child, marks in wrong.items() if Utterance("", child, "", age=1).held_out]
        rows[name] = [_per_cent(unheard), _per_cent(wrong.values())]
    header = [f"{len(unheard)} unheard children, {sum(map(len, unheard))} vowels", f"All {len(wrong)}"]
    show("Children aged 6 to 8: nearer another vowel, or missing", header, dict(rows))


def compare_formants() -> None:
    def fasttrack(token: Token, sound: Array, times: Array) -> Array:
        margin = (times[2] - times[0]) / 3
        return trackers.fasttrack_formants(sound, times, (times[0] - margin, times[2] + margin))

    peers: dict[str, Callable[[Token, Array, Array], Array]] = {
        "Sonant": lambda _, sound, times: trackers.sonant_formants(sound, times),
        "Praat, default": lambda _, sound, times: trackers.praat_formants(sound, times),
        "Praat, told the speaker type": lambda token, sound, times: trackers.praat_formants(
            sound, times, CEILINGS[token.speaker[0]]
        ),
        "fasttrackpy": fasttrack,
    }
    tokens = [token for token in hillenbrand() if token.held_out]
    truth = np.array([token.formants[:3, :3] for token in tokens])
    rows: dict[str, Sequence[float]] = {}
    for name, tracker in _running(peers).items():
        found = np.array([tracker(token, load(token.path), token.times[:3]) for token in tokens])
        wrong = np.where(np.isnan(truth), np.nan, ~(np.abs(found - truth) <= 0.1 * truth))
        rows[name] = [
            100 * np.nanmean(wrong[[token.speaker[0] in kinds for token in tokens]])
            for kinds in ("mwbg", "m", "w", "bg")
        ]
    speakers = len({token.speaker for token in tokens})
    title = f"Hillenbrand, {speakers} held-out speakers: F1-F3 at 20, 50 and 80%, share off by over 10%"
    show(title, ["All", "Men", "Women", "Children"], rows)


def _other_recordings() -> Iterator[tuple[str, Array, Array, Array]]:
    """A corpus's name, a sound, the middles of its vowels, and the range of F2 that each vowel allows."""
    for each in read_corpus(CORPORA / "timit-sample"):
        size = WOMAN if each.speaker.lower().split("-")[-1].startswith("f") else 1
        spans = zip(each.clip.spans or (), each.labels, strict=True)
        kept = [(span, label) for span, label in spans if label in TIMIT_F2 and span.end - span.start > 0.05]
        if kept:
            times = np.array([(span.start + span.end) / 2 for span, _ in kept])
            ranges = size * np.array([TIMIT_F2[label] for _, label in kept])
            yield "TIMIT", load(Path(each.clip.path)), times, ranges
    for each in read_corpus(CORPORA / "vietnamese-vowels/manifest.csv"):
        sound, (label,) = load(Path(each.clip.path)), each.labels
        energy = np.cumsum(np.square(sound, dtype=np.float64))
        times = np.searchsorted(energy / energy[-1], np.linspace(0.1, 0.9, 9)) / RATE
        size = WOMAN if each.columns["group"] == "woman" else 1
        name = "Vietnamese u" if label == "u" else "Vietnamese a, e, i, o"
        yield name, sound, times, size * np.tile(VIETNAMESE_F2[label], (len(times), 1))


def compare_elsewhere() -> None:
    rows = {}
    for name, tracker in _running(FORMANT_PEERS).items():
        wrong: dict[str, list[bool]] = {}
        for corpus, sound, times, ranges in _other_recordings():
            f2 = tracker(sound, times)[:, 1]
            wrong.setdefault(corpus, []).extend(~((f2 > ranges[:, 0]) & (f2 < ranges[:, 1])))
        for each in real_voices.r_middles():
            highest = HIGHEST_R_F3 * (WOMAN if each.speaker.startswith("f") else 1)
            wrong.setdefault("F3 of TIMIT's r", []).extend(
                ~(tracker(load(each.path), each.times)[:, 2] < highest)
            )
        rows[name] = [100 * float(np.mean(marks)) for marks in wrong.values()]
    show("Other microphones: F2 missing, or impossible for the vowel", list(wrong), dict(rows))


def _childrens_vowels(f0: float) -> Iterator[tuple[Array, Array]]:
    """Twelve English vowels and five others in three glottal shapes, within 25 Hz of a pitch, with their F1
    to F3.
    """
    random = np.random.default_rng(round(f0))
    for target in [*(each.formants for each in TARGETS["child"].values()), *UNUSUAL]:
        for shape in SHAPES:
            formants = np.array(target) * random.uniform(0.95, 1.15)
            glottis = Glottis(
                shape=shape,
                open_quotient=random.uniform(0.4, 0.8),
                return_quotient=random.uniform(0.005, 0.04),
                vibrato=random.choice([0, 0.03]),
                jitter=random.choice([0, 0.005]),
                breath=random.choice([0.01, 0.05, 0.15]),
            )
            pitch, seed = f0 + random.uniform(-25, 25), int(random.integers(2**31))
            yield synthesise(pitch, formants, glottis=glottis, seconds=0.3, seed=seed), formants[:3]


def compare_synthetic(plot: Path | None) -> None:
    peers: dict[str, trackers.Tracker] = {
        "Sonant": trackers.sonant_formants,
        "Praat, default": trackers.praat_formants,
        "Praat, told it is a child": functools.partial(trackers.praat_formants, ceiling=CEILINGS["b"]),
        "fasttrackpy": functools.partial(trackers.fasttrack_formants, span=(0.08, 0.22)),
    }
    pitches, times = np.arange(125, 600, 50), np.linspace(0.1, 0.2, 5)
    errors = {
        name: 100 * np.array([
            [np.nan_to_num(np.abs(tracker(sound, times) / truth - 1), nan=1).mean(axis=0)
             for sound, truth in _childrens_vowels(f0)]
            for f0 in pitches.tolist()
        ]).mean(axis=1)
        for name, tracker in _running(peers).items()
    }  # fmt: skip
    high = (pitches > 300) & (pitches < 500)
    rows = {name: [error[high].mean(), *error[high].mean(axis=0)] for name, error in errors.items()}
    show("Synthetic children's vowels, F0 300-500 Hz: mean error", ["F1-F3", "F1", "F2", "F3"], dict(rows))
    if plot:
        figure = Figure((7, 4), layout="constrained")
        axes = figure.subplots()
        for name, error in errors.items():
            axes.plot(pitches, error.mean(axis=1), "o-", label=name)
        axes.set(xlabel="F0 (Hz)", ylabel="Mean error of F1-F3 (%)", xlim=(100, 600), ylim=(0, None))
        axes.set_title("Synthetic children's vowels")
        axes.grid(alpha=0.25)
        axes.legend()
        figure.savefig(plot / "formant-error.png", dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", help="which comparisons to make; all by default")
    parser.add_argument("--plots", type=Path, help="where to draw error against F0 and against confidence")
    parser.add_argument("--speechocean", type=Path, help="the folder of speechocean762")
    parser.add_argument("--alone", action="store_true", help="leave out the peers")
    arguments = parser.parse_args()
    parts: dict[str, Callable[[], None]] = {
        "pitch": compare_pitch,
        "singers": compare_singers_and_patients,
        "languages": lambda: compare_field_tapes(arguments.plots),
        "children": lambda: compare_children(arguments.speechocean),
        "formants": compare_formants,
        "elsewhere": compare_elsewhere,
        "synthetic": lambda: compare_synthetic(arguments.plots),
    }
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"there is no comparison '{unknown.pop()}'")
    for name in arguments.parts or parts:
        parts[name]()


if __name__ == "__main__":
    main()
