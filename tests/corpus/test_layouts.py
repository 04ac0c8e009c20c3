import numpy as np
import parselmouth
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from parselmouth.praat import call

from sonant.corpus import read_corpus, read_inputs
from sonant.corpus.annotations import read_tiers
from sonant.protocol import SonantError, Span

LABELS = ["ɑː", 'a "quoted" word', "two\nlines, item [2]: ! 5"]


def record(path, kind="WAV"):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.zeros(16000), 16000, format=kind)
    return path


def praat_textgrid(path, command="Save as text file"):
    grid = call("Create TextGrid", 0, 1, "bell phones words words", "bell")
    call(grid, "Insert point", 1, 0.5, "ding")
    for number, label in enumerate(LABELS, 1):
        call(grid, "Insert boundary", 2, number / 4)
        call(grid, "Set interval text", 2, number + 1, label)
    call(grid, command, str(path))
    return path


@pytest.mark.parametrize("command", ["Save as text file", "Save as short text file"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_textgrids_as_praat_and_editors_save_them(tmp_path, command, encoding, newline):
    path = praat_textgrid(tmp_path / "A.textgrid", command)
    path.write_text(path.read_text(encoding="utf-16").strip(), encoding=encoding, newline=newline)
    record(tmp_path / "a.WAV")
    (recording,) = read_corpus(tmp_path)
    assert list(recording.labels) == LABELS
    assert recording.clip.spans == (Span(0.25, 0.5), Span(0.5, 0.75), Span(0.75, 1))
    assert list(read_tiers(tmp_path / "a.WAV", [path])) == ["phones", "words", "words_2"]


def test_real_textgrids_read_as_praat_reads_them(corpora):
    paths = sorted((corpora / "formats").glob("*/*.TextGrid"))
    assert len(paths) > 20
    for path in paths:
        grid = parselmouth.read(str(path))
        tiers = [
            n for n in range(1, call(grid, "Get number of tiers") + 1) if call(grid, "Is interval tier", n)
        ]
        for tier, ours in zip(tiers, read_tiers(path, [path]).values(), strict=True):
            numbers = range(1, call(grid, "Get number of intervals", tier) + 1)
            labelled = [n for n in numbers if call(grid, "Get label of interval", tier, n).strip()]
            assert [each.end for each in ours] == [
                call(grid, "Get end time of interval", tier, n) for n in labelled
            ]


@pytest.mark.parametrize("command", ["Save as text file", "Save as short text file"])
@given(share=st.floats(0, 0.99))
def test_a_truncated_textgrid_is_never_read_as_a_shorter_one(tmp_path_factory, command, share):
    path = praat_textgrid(tmp_path_factory.getbasetemp() / "cut.TextGrid", command)
    text = path.read_text(encoding="utf-16")
    path.write_text(text[: round(share * len(text))], encoding="utf-8")
    with pytest.raises(SonantError, match=r"cut\.TextGrid"):
        read_tiers(path, [path])


def test_a_wrong_tier_or_missing_annotation_fails_that_recording_alone(tmp_path):
    record(tmp_path / "a.wav"), record(tmp_path / "b.wav"), praat_textgrid(tmp_path / "a.TextGrid")
    wrong, missing = (each.clip.error for each in read_inputs([tmp_path], "phone"))
    assert "Did you mean 'phones'" in wrong and "no TextGrid" in missing
    assert [each.clip.spans for each in read_inputs([tmp_path])] == [None, None]


def test_timit_as_it_is_shipped(tmp_path):
    for side, speaker in (("TRAIN", "DR1/FCJF0"), ("TEST", "DR2/MABW0")):
        audio = record(tmp_path / "TIMIT" / side / speaker / "SI648.WAV", "NIST")
        audio.with_suffix(".PHN").write_text("0 4000 h#\n4000 8000 sh\n")
        audio.with_suffix(".WRD").write_text("4000 8000 she\n")
    test, train = read_corpus(tmp_path)
    assert train.columns == {"speaker": "fcjf0", "dialect": "dr1", "sentence": "si648", "split": "train"}
    assert (test.columns["split"], test.labels, test.clip.spans[1]) == ("test", ("h#", "sh"), Span(0.25, 0.5))
    assert read_corpus(tmp_path, tier="words")[0].labels == ("she",)


@pytest.mark.parametrize("text", ["0 0.25 pau\n0.25 0.5 a\n", "0 2500000 pau\r\n2500000\t5000000 a\r\n\r\n"])
def test_lab_files_in_seconds_or_htk_units(tmp_path, text):
    record(tmp_path / "a.wav").with_suffix(".lab").write_text(text)
    (recording,) = read_corpus(tmp_path)
    assert (recording.labels, recording.clip.spans) == (("pau", "a"), (Span(0, 0.25), Span(0.25, 0.5)))


def test_a_subfolder_a_label(tmp_path):
    for name in ("yes/ann/1.wav", "no/2.wav", "no/._2.wav", ".trash/3.wav", "__MACOSX/no/2.wav"):
        record(tmp_path / name)
    assert [(each.labels, each.speaker) for each in read_corpus(tmp_path)] == [
        (("no",), ""),
        (("yes",), "ann"),
    ]
    record(tmp_path / "loose.wav")
    with pytest.raises(SonantError, match=r"loose\.wav has no label"):
        read_corpus(tmp_path)
