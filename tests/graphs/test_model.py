import dataclasses
import io
import json
import zipfile

import numpy as np
import pytest

import sonant
from sonant.graphs import check, load, model, save_model
from sonant.protocol import SonantError


@pytest.fixture(scope="module")
def saved(manifest, tmp_path_factory):
    sonant.train("psc", manifest).save(path := tmp_path_factory.mktemp("model") / "psc.sonant")
    return path


def rewritten(source, target, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return target


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def test_a_model_is_json_and_arrays_and_saves_to_the_same_bytes(saved, tmp_path):
    with zipfile.ZipFile(saved) as archive:
        assert {name.rpartition(".")[2] for name in archive.namelist()} == {"json", "npy"}
        assert json.loads(archive.read("model.json"))["format"] == 1
    save_model(load(saved), tmp_path / "again.sonant")
    assert (tmp_path / "again.sonant").read_bytes() == saved.read_bytes()
    assert check(load(saved)).log.spec.labels == ("a", "i", "u")


@pytest.mark.parametrize(
    "array",
    [
        npy(np.array([print], object)),
        npy(np.zeros(3)).replace(b"(3,), }          ", b"(99999999999,), }"),
        npy(np.zeros((1, 1, 1, 1, 1))),
        npy(np.full(3, np.nan)),
        b"",
    ],
    ids=["pickled", "huge shape", "wrong shape", "nan", "empty"],
)
def test_a_bad_array_is_refused(saved, tmp_path, array):
    path = rewritten(saved, tmp_path / "bad.sonant", lambda name, old: array if name.endswith("npy") else old)
    with pytest.raises(SonantError, match=r"bad\.sonant"):
        check(load(path))


def test_a_model_from_a_later_release_says_so(saved, tmp_path):
    path = rewritten(
        saved, tmp_path / "new.sonant", lambda _, old: old.replace(b'"format": 1', b'"format": 2', 1)
    )
    with pytest.raises(SonantError, match=r"model format 2\. Upgrade"):
        load(path)


def test_a_truncated_model_is_refused(saved, tmp_path):
    (tmp_path / "cut.sonant").write_bytes(saved.read_bytes()[:-40])
    with pytest.raises(SonantError, match="damaged"):
        load(tmp_path / "cut.sonant")


def test_a_zip_bomb_is_refused_before_it_is_unpacked(saved, tmp_path):
    padding = b" " * model.MAX_INDEX_BYTES
    path = rewritten(saved, tmp_path / "bomb.sonant", lambda name, old: old + padding * name.endswith("json"))
    with pytest.raises(SonantError, match="the limit is"):
        load(path)


def test_a_nan_model_is_never_saved(saved, tmp_path):
    with pytest.raises(SonantError, match="not numbers"):
        save_model(
            dataclasses.replace(load(saved), learnt={"x": np.array([np.nan])}), tmp_path / "nan.sonant"
        )
    assert not list(tmp_path.iterdir())


def test_settings_cannot_change_what_a_model_learnt_from(saved):
    with pytest.raises(SonantError, match="would change the features"):
        load(saved, {"frames.window_ms": 20})
    assert check(load(saved, {"audio.channel": 2})).source.node.channel == 2
