import json

import numpy as np
import pytest
import soundfile

import sonant
from sonant.graphs import check, load
from support import commands
from support.corpus import vowel
from support.sounds import utterance

SOUND = utterance(*map(vowel, "uai"))
TWO = """
[nodes]
audio  = { type = "capture" }
frames = { type = "frame", input = "audio" }
speech = { type = "endpoint", input = "frames" }
mfcc   = { type = "mfcc", input = "frames" }
vowel  = { type = "dtw", input = ["mfcc", "speech"] }
group  = { type = "tree", input = ["mfcc", "speech"] }
vowels = { type = "log", input = "vowel" }
groups = { type = "log", input = "group" }
"""


@pytest.fixture(scope="module")
def mine(manifest):
    return sonant.train("psc", manifest)


def test_combined_models_give_what_each_gives_alone_and_share_their_nodes(mine):
    parts = {"psc": mine, "vowels": "vowels", "formants": "formants"}
    together = sonant.combine(*parts.values())
    results = sonant.run(together, SOUND, rate=16000)
    assert list(results) == list(parts)
    for name, graph in parts.items():
        np.testing.assert_equal(results[name], sonant.run(graph, SOUND, rate=16000))
    assert [entry.type for entry in together.model.nodes.values()].count("pitch") == 2


def test_models_at_different_rates_hear_one_source(mine):
    together = sonant.combine(mine, load("mfcc", {"audio.rate": 48000}))
    assert check(together.model).source.spec.rate == 48000
    assert list(sonant.run(together, SOUND, rate=16000)["psc"]["label"]) == ["u", "a", "i"]


@pytest.mark.parametrize("how", [("--processes",), ("--inline",), ("--jobs", 2)], ids=str)
def test_each_log_gets_its_own_file(tmp_path, how):
    for name in "ab":
        soundfile.write(tmp_path / f"{name}.wav", SOUND, 16000)
    commands.sonant("combine", "vowels", "pitch", "-o", "both.sonant", cwd=tmp_path)
    commands.sonant("run", "both.sonant", "a.wav", "b.wav", "-o", "t.csv", *how, cwd=tmp_path)
    assert sorted(path.name for path in tmp_path.glob("*t.*csv*")) == ["t.pitch.csv", "t.vowels.csv"]
    assert [len(commands.read_csv(tmp_path / f"t.{log}.csv")) for log in ("pitch", "vowels")] == [540, 6]
    lines = commands.sonant("run", "both.sonant", "a.wav", "-o", "-", *how, cwd=tmp_path).stdout.splitlines()
    assert [json.loads(line)["log"] for line in lines].count("vowels") == 3


def test_recognisers_of_one_graph_learn_together_or_in_turn(manifest, tmp_path):
    (graph := tmp_path / "two.toml").write_text(TWO)
    half = sonant.train(graph, manifest, node="vowel")
    with pytest.raises(sonant.SonantError, match="--node group"):
        sonant.run(half, SOUND, rate=16000)
    whole = sonant.train(half, manifest, node="group", label="group")
    results = sonant.run(whole, SOUND, rate=16000)
    assert list(results["vowels"]["best"]) == ["u", "a", "i"] and set(results["groups"]["best"]) <= {
        "g0",
        "g1",
    }
    assert sonant.evaluate(whole, manifest, node="group").confusion.truths == ["g0", "g1"]
    assert list(sonant.run(sonant.train(graph, manifest), SOUND, rate=16000)["groups"]["best"]) == [
        "u",
        "a",
        "i",
    ]
    with pytest.raises(sonant.SonantError, match="Choose one with --node"):
        sonant.evaluate(graph, manifest)
