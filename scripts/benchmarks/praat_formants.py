"""What users script today in place of `sonant run formants`. Usage: praat_formants.py IN.wav OUT.csv"""

import csv
import sys
from pathlib import Path

import parselmouth

sound = parselmouth.Sound(sys.argv[1])
pitch, formants = sound.to_pitch(0.01), sound.to_formant_burg(0.01)
with Path(sys.argv[2]).open("w", newline="") as file:
    csv.writer(file).writerows(
        [time, pitch.get_value_at_time(time), *(formants.get_value_at_time(k, time) for k in (1, 2, 3, 4))]
        for time in formants.xs()
    )
