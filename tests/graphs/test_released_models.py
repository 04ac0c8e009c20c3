"""Models that release 0.1.0 trained on real recordings. Each must keep its score as the trackers change.

They learnt from Hillenbrand et al. (1995, MIT), the Free Spoken Digit Dataset (CC BY-SA 4.0) and CMU ARCTIC.
Running this file adds any that is missing, with whichever Sonant is installed. It never rebuilds one.
"""

import csv
import json
import os
import tempfile
from pathlib import Path

import pytest

import sonant

FOLDER = Path(__file__).with_name("released")
SLACK = 0.015
"""A few takes may fall on the other side of a boundary when a tracker changes."""

CEPSTRA = """
audio  = { type = "capture" }
frames = { type = "frame", input = "audio" }
speech = { type = "endpoint", input = "frames" }
track  = { type = "mfcc", input = "frames" }
"""
FORMANTS = """
audio    = { type = "capture" }
frames   = { type = "frame", input = "audio", window_ms = 40 }
speech   = { type = "endpoint", input = "frames" }
pitch    = { type = "pitch", input = "frames" }
formants = { type = "formants", input = ["frames", "pitch"] }
track    = { type = "join", input = ["pitch", "formants"] }
"""


def graph(front_end, kind, inputs='["track", "speech"]'):
    ending = f'name = {{ type = "{kind}", input = {inputs} }}\nlog = {{ type = "log", input = "name" }}\n'
    return f"[nodes]{front_end}{ending}"


MODELS = {
    "vowel": ("vowels", "hillenbrand/manifest.csv", {"training.copies": 2}),
    "bundled-vowel": (None, "hillenbrand/manifest.csv", {}),
    "mahalanobis": ("psc", "hillenbrand/steady5.csv", {}),
    "fuzzy": ("fuzzy", "hillenbrand/steady5.csv", {}),
    "trajectory-svm": ("highband", "hillenbrand/six.csv", {}),
    "formant-svm": (graph(FORMANTS, "svm"), "hillenbrand/nuclei.csv", {"name.parts": 3}),
    "kds": (graph(CEPSTRA, "kds"), "fsdd/ten-takes.csv", {}),
    **{
        kind: (graph(CEPSTRA, kind), "fsdd/ten-takes.csv", {})
        for kind in ("dtw", "hmm", "mlp", "svm", "tree")
    },
    "words": ("words-light", "fsdd/ten-takes.csv", {}),
    "phone-mlp": ("phones-light", "arctic-slt", {"training.copies": 0, "phone.hidden": [96]}),
    "phone-gmm": (graph(CEPSTRA, "phone-gmm", '"track"'), "arctic-slt", {}),
}


def part(corpus, folder, *, scored):
    """The speakers, takes or sentences that are kept for scoring, or else those that train."""
    folder.mkdir()
    if corpus.is_dir():
        for audio in sorted(corpus.glob("*.flac"))[slice(100, 120) if scored else slice(100)]:
            for path in (audio, audio.with_suffix(".lab")):
                (folder / path.name).symlink_to(path)
        return folder
    with corpus.open(encoding="utf-8", newline="") as file:
        rows = [row | {"path": corpus.parent / row["path"]} for row in csv.DictReader(file)]
    held = (
        (lambda row: int(row["take"]) >= 3)
        if "take" in rows[0]
        else lambda row: int(row["speaker"][1:]) % 3 == 0
    )
    with (folder / "manifest.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(row for row in rows if held(row) == scored)
    return folder


def scores(name, corpora, folder):
    scored = part(corpora / MODELS[name][1], folder / f"{name}-scored", scored=True)
    result = sonant.evaluate(FOLDER / f"{name}.sonant", scored)
    return {"accuracy": round(result.accuracy, 4), "accepted_right": round(result.accepted_right, 4)}


@pytest.mark.parametrize("name", MODELS)
def test_a_released_model_keeps_its_score(name, corpora, tmp_path):
    released = json.loads((FOLDER / f"{name}.json").read_text())
    for measure, score in scores(name, corpora, tmp_path).items():
        assert score >= released[measure] - SLACK, measure


if __name__ == "__main__":
    corpora = Path(os.environ["SONANT_CORPORA"]).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        for name, (text, corpus, settings) in MODELS.items():
            if not (model := FOLDER / f"{name}.sonant").exists():
                if "[nodes]" in text:
                    Path(scratch, "graph.toml").write_text(text)
                    text = Path(scratch, "graph.toml")
                taught = part(corpora / corpus, Path(scratch, name), scored=False)
                sonant.train(text, taught, settings=settings).save(model)
            if not (path := model.with_suffix(".json")).exists():
                path.write_text(json.dumps(scores(name, corpora, Path(scratch))) + "\n")
