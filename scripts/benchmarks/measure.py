"""`sonant measure` beside a Praat script and fasttrackpy, on the same recording and TextGrid.

Run it as `python -m scripts.benchmarks.measure`. Each runs as a process of its own, start-up included, and
is timed by processor time. fasttrackpy gets only the shorter recording.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import soundfile
from praatio import textgrid

from scripts import CORPORA
from scripts.benchmarks.timing import RATE

VOWELS = "a[aehowxy]|e[hry]|i[hy]|o[wy]|u[hw]"
PRAAT = """
sound = Read from file: "{sound}"
formant = To Formant (burg): 0.01, 5, 5500, 0.025, 50
selectObject: sound
pitch = To Pitch: 0.01, 60, 600
grid = Read from file: "{grid}"
count = Get number of intervals: 2
for interval to count
    selectObject: grid
    label$ = Get label of interval: 2, interval
    if index_regex (label$, "^({labels})$")
        start = Get start time of interval: 2, interval
        end = Get end time of interval: 2, interval
        line$ = label$
        for point to 3
            time = start + (0.3 * point - 0.1) * (end - start)
            selectObject: pitch
            value = Get value at time: time, "Hertz", "linear"
            line$ = line$ + "," + fixed$ (value, 1)
            selectObject: formant
            for k to 4
                value = Get value at time: k, time, "hertz", "linear"
                line$ = line$ + "," + fixed$ (value, 1)
            endfor
        endfor
        appendFileLine: "{table}", line$
    endif
endfor
"""
FASTTRACK = """
import sys, fasttrackpy, polars
found = fasttrackpy.process_audio_textgrid(*sys.argv[1:3], target_labels=sys.argv[3], min_duration=0.03)
polars.concat([each.to_df() for each in found], how="diagonal").write_csv(sys.argv[4])
"""


def write_interview(path: Path, minutes: int) -> None:
    """ARCTIC sentences end to end, with a tier of their phones. One vowel half way is labelled ONE."""
    sentences, phones, words, at = sorted((CORPORA / "arctic-slt").glob("*.flac")), [], [], 0.0
    with soundfile.SoundFile(path, "w", RATE, 1, "PCM_16") as file:
        while at < 60 * minutes:
            sentence = sentences[len(words) % len(sentences)]
            file.write(soundfile.read(sentence)[0])
            rows = (line.split() for line in sentence.with_suffix(".lab").read_text().splitlines())
            end = file.frames / RATE
            phones += [
                (at + float(a), min(end, at + float(b)), label) for a, b, label in rows if label != "pau"
            ]
            words.append((at, at := end, sentence.stem))
    place = next(k for k in range(len(phones) // 2, len(phones)) if phones[k][2] == "ae")
    phones[place] = (*phones[place][:2], "ONE")
    grid = textgrid.Textgrid()
    for name, intervals in (("words", words), ("phones", phones)):
        grid.addTier(textgrid.IntervalTier(name, intervals, 0, at))
    grid.save(str(path.with_suffix(".TextGrid")), "long_textgrid", includeBlankSpaces=True)


def cost(*arguments: object) -> str:
    process = subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        stderr=subprocess.DEVNULL,
        env=os.environ | {"LOKY_MAX_CPU_COUNT": "1"},
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return f"{usage.ru_utime + usage.ru_stime:.1f} s, {usage.ru_maxrss // 1024} MB"


def main() -> None:
    print("| Work | Sonant | Praat script | fasttrackpy |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as name:
        for minutes in (2, 20, 200) if "--long" in sys.argv else (2, 20):
            sound, table = Path(name, f"{minutes}.wav"), Path(name, "table.csv")
            write_interview(sound, minutes)
            grid = sound.with_suffix(".TextGrid")
            for what, labels in (("Every vowel", VOWELS), ("One vowel", "ONE")):
                ours = ("-m", "sonant", "measure", sound, "-o", table, "--labels", labels, "--force")
                if minutes == 2:
                    cost(*ours)  # Any compiling happens here.
                script = PRAAT.format(sound=sound, grid=grid, labels=labels, table=table)
                cells = [
                    cost(*ours),
                    cost("-c", "import sys, parselmouth; parselmouth.praat.run(sys.argv[1])", script),
                ]
                cells.append(
                    cost("-c", FASTTRACK, sound, grid, f"^({labels})$", table) if minutes == 2 else ""
                )
                print(f"| {what} of {minutes} minutes |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
