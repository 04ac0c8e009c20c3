"""Praat's measures of voice quality, at the settings that clinics use."""

import parselmouth
from parselmouth.praat import call


def praat_cpps(samples, rate, ceiling=330, trend_to=0.05):
    """With a `trend_to` of zero, as many protocols have it, Praat starts the line at zero too."""
    cepstra = call(parselmouth.Sound(samples, rate), "To PowerCepstrogram", 60, 0.002, 5000, 50)
    trend = 0.001, trend_to, "Straight", "Robust"
    return call(cepstra, "Get CPPS", False, 0.01, 0.001, 60, ceiling, 0.05, "Parabolic", *trend)


def praat_cycles(samples, rate):
    sound = parselmouth.Sound(samples, rate)
    pulses, limits = call(sound, "To PointProcess (periodic, cc)", 75, 600), (0, 0, 0.0001, 0.02, 1.3)
    return {
        "hnr": call(call(sound, "To Harmonicity (cc)", 0.01, 75, 0.1, 1.0), "Get mean", 0, 0),
        "jitter": 100 * call(pulses, "Get jitter (local)", *limits),
        "shimmer": 100 * call([sound, pulses], "Get shimmer (local)", *limits, 1.6),
    }
