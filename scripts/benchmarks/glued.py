"""What users script today in place of `sonant run features`. Usage: glued.py IN.wav OUT.npz"""

import sys

import librosa
import numpy as np
import parselmouth
import soundfile
from gammatone.gtgram import gtgram

samples, rate = soundfile.read(sys.argv[1])
sound = parselmouth.Sound(samples, rate)
formants = sound.to_formant_burg(0.01)
np.savez(
    sys.argv[2],
    f0=sound.to_pitch(time_step=0.01).selected_array["frequency"],
    formants=[parselmouth.praat.call(formants, "To Matrix", number).values[0] for number in (1, 2, 3, 4)],
    mfcc=librosa.feature.mfcc(
        y=samples, sr=rate, n_mfcc=13, n_fft=512, win_length=400, hop_length=160, n_mels=23
    ),
    gammatone=gtgram(samples, rate, 0.02, 0.01, 32, 80),
)
