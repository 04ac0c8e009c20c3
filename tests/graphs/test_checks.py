from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sonant.graphs import Graph, builtin_graphs, check, load, load_untrained
from sonant.graphs.graph import parse_settings
from sonant.graphs.library import builtin_studies
from sonant.graphs.study import load_study
from sonant.nodes.catalogue import node_types
from sonant.protocol import SonantError
from support.commands import sonant
from support.corpus import graph_around

GRAPH = """
[nodes]
audio  = { type = "capture", rate = 16000 }
frames = { type = "frame", input = "audio", window_ms = 32 }
mfcc   = { type = "mfcc", input = "frames" }
log    = { type = "log", input = "mfcc" }
"""
SLOWER = (
    'slow = { type = "frame", input = "audio", hop_ms = 16 }\nother = { type = "energy", input = "slow" }\n'
)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ('type = "mfcc"', 'type = "mfc"', ["node 'mfcc'", "Did you mean 'mfcc'?"]),
        ("window_ms", "windows_ms", ["node 'frames'", "Did you mean 'window_ms'?"]),
        ('input = "frames"', 'input = "frame"', ["node 'mfcc'", "Did you mean 'frames'?"]),
        ('input = "frames"', 'inputs = "frames"', ["node 'mfcc'", "Did you mean 'input'?"]),
        ("[nodes]", "[node]", ["Did you mean 'nodes'?"]),
        ("32", '"long"', ["node 'frames'", "window_ms", "expected float, got str"]),
        ("32", "0.032", ["node 'frames'", "milliseconds"]),
        ("32", "-1", ["node 'frames'", "window_ms", "> 0"]),
        ("32", "nan", ["node 'frames'", "finite"]),
        ('input = "frames"', 'input = "audio"', ["node 'mfcc'", "takes frames", "'audio' gives audio"]),
        ('input = "frames"', 'input = ["frames", "frames"]', ["node 'mfcc'", "has 2 inputs"]),
        ('input = "audio"', 'input = "mfcc"', ["cycle", "frames", "mfcc"]),
        ('input = "mfcc" }', f'input = ["mfcc", "other"] }}\n{SLOWER}', ["node 'log'", "10 ms", "16 ms"]),
        ('type = "log"', 'type = "join"', ["needs one 'log' node"]),
        ('type = "log"', 'type = "log", path = "x.csv"', ["node 'log'", "no parameter 'path'"]),
        ('type = "mfcc"', 'type = "os.system"', ["no node type 'os.system'"]),
        ("[nodes]", '[nodes]\nmore = { type = "capture" }', ["only one source"]),
        ("[nodes]", "format = 2\n[nodes]", ["format 2", "Upgrade"]),
        ("rate = 16000", "rate = 16000,,", ["not valid TOML", "line 3"]),
        ("[nodes]", "[nodes]\n" + "".join(f"n{i} = {{}}\n" for i in range(70)), ["limit is 64"]),
        ("[nodes]", "#" * 2**20 + "\n[nodes]", ["limit of 1 MiB"]),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_mistake_is_named_with_its_file(tmp_path, old, new, expected):
    (path := tmp_path / "mine.toml").write_text(GRAPH.replace(old, new))
    with pytest.raises(SonantError) as caught:
        check(load(path))
    assert all(part in str(caught.value) for part in ["mine.toml", *expected]), caught.value


def test_the_command_gives_one_line(tmp_path):
    (path := tmp_path / "mine.toml").write_text(GRAPH.replace("window_ms", "window"))
    (line,) = sonant("run", path, "a.wav", status=1).stderr.splitlines()
    assert line == f"Error: {path}: node 'frames': there is no parameter 'window'. Did you mean 'window_ms'?"


def test_a_graph_saved_by_notepad_is_the_same_graph(tmp_path):
    (tmp_path / "a.toml").write_text(GRAPH)
    (tmp_path / "b.toml").write_text(GRAPH, encoding="utf-8-sig", newline="\r\n")
    assert load(tmp_path / "a.toml").nodes == load(tmp_path / "b.toml").nodes


def test_settings_are_typed_and_checked():
    plan = check(load("mfcc", parse_settings(["frames.hop_ms=5", "audio.rate = 8000", "frames.process=x"])))
    assert (plan.log.spec.hop, plan.log.spec.rate, plan.graph.nodes["frames"].process) == (40, 8000, "x")
    with pytest.raises(SonantError, match="Did you mean 'frames'"):
        load("mfcc", {"frame.hop_ms": 5})


def test_a_printed_graph_loads_as_itself(tmp_path):
    (tmp_path / "copy.toml").write_text(sonant("check", "psc", "--toml").stdout, encoding="utf-8")
    assert load(tmp_path / "copy.toml").to_table() == load("psc").to_table()


@pytest.mark.parametrize("name", builtin_graphs())
@pytest.mark.parametrize("rate", [8000, 11025, 16000, 22050, 44100, 96000])
def test_built_in_graphs_check_at_any_rate(name, rate):
    source = check(load_untrained(name)).source.name
    assert check(load_untrained(name, {f"{source}.rate": rate})).log.spec.rate == rate


@pytest.mark.parametrize("name", builtin_studies())
def test_built_in_studies_check(name):
    assert load_study(name).cells


values = st.recursive(
    st.integers()
    | st.floats()
    | st.booleans()
    | st.sampled_from(["", "audio", "frames", "log", "mfcc", 0, 1, 1e-9]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["type", "input", "x"]), inner)
    ),
    max_leaves=4,
)


@settings(max_examples=500)
@given(st.data())
def test_any_value_anywhere_gives_a_plan_or_a_clear_error(data):
    graph, name = graph_around(data.draw(st.sampled_from([kind for kind in node_types() if kind != "synth"])))
    table = graph.to_table()
    keys = ["type", "input", "process", *node_types()[graph.nodes[name].type].__dataclass_fields__]
    target, keys = data.draw(
        st.sampled_from([(table["nodes"][name], keys)] * 5 + [(table, [*table, "training"])])
    )
    target[data.draw(st.sampled_from(keys))] = data.draw(values)
    with suppress(SonantError):
        assert check(Graph.from_table(table, "fuzzed")).log.node.type_name == "log"
