"""Typical American English vowels of a man, a woman and a child of ten to twelve.

The figures are averages, to the nearest ten, of the tables of Hillenbrand, Getty, Clark and Wheeler (1995).
"""

from typing import Literal, NamedTuple

import numpy as np

from sonant.nodes.sources.synthesis import Glottis
from sonant.protocol import Array

Voice = Literal["man", "woman", "child"]


class Target(NamedTuple):
    """One vowel as it is said between /h/ and /d/."""

    duration_ms: int
    f0: int
    formants: tuple[int, int, int, int]
    """F1 to F4 where the vowel is steadiest."""
    late: tuple[int, int, int]
    """F1 to F3 at 80% of its length."""

    def glide(self) -> Array:
        """Rows of formants that hold steady and then move to their late values."""
        shares = np.array([0, 0, 0.15, 0.6, 1, 1])[:, None]
        return np.asarray((1 - shares) * self.formants + shares * (*self.late, self.formants[3]))


GLOTTISES: dict[Voice, Glottis] = {
    "man": Glottis(open_quotient=0.6, return_quotient=0.015, jitter=0.004, shimmer=0.02, breath=0.02),
    "woman": Glottis(open_quotient=0.7, return_quotient=0.025, jitter=0.004, shimmer=0.02, breath=0.03),
    "child": Glottis(open_quotient=0.7, return_quotient=0.025, jitter=0.005, shimmer=0.02, breath=0.03),
}

TARGETS: dict[Voice, dict[str, Target]] = {
    "man": {
        "i": Target(250, 140, (340, 2340, 3000, 3650), (340, 2340, 2940)),
        "ɪ": Target(190, 140, (430, 2050, 2710, 3640), (470, 1850, 2690)),
        "e": Target(270, 130, (480, 2100, 2720, 3640), (400, 2240, 2740)),
        "ɛ": Target(200, 130, (590, 1820, 2640, 3720), (570, 1750, 2670)),
        "æ": Target(270, 130, (590, 1950, 2620, 3640), (640, 1720, 2630)),
        "ɑ": Target(260, 130, (760, 1320, 2560, 3670), (710, 1470, 2560)),
        "ɔ": Target(280, 130, (660, 1030, 2570, 3530), (670, 1270, 2530)),
        "o": Target(270, 130, (500, 920, 2510, 3410), (440, 900, 2500)),
        "ʊ": Target(190, 130, (470, 1120, 2480, 3410), (490, 1500, 2480)),
        "u": Target(240, 140, (380, 1000, 2400, 3400), (370, 1030, 2370)),
        "ʌ": Target(200, 130, (620, 1190, 2580, 3550), (580, 1500, 2580)),
        "ɝ": Target(270, 130, (480, 1380, 1720, 3350), (440, 1490, 1760)),
    },
    "woman": {
        "i": Target(310, 230, (440, 2760, 3370, 4320), (430, 2760, 3310)),
        "ɪ": Target(250, 220, (480, 2380, 3070, 4270), (540, 2170, 3050)),
        "e": Target(330, 220, (540, 2510, 3050, 4280), (440, 2700, 3080)),
        "ɛ": Target(260, 210, (730, 2070, 2980, 4280), (680, 2050, 3010)),
        "æ": Target(340, 210, (680, 2350, 2990, 4310), (810, 1930, 2920)),
        "ɑ": Target(330, 210, (910, 1530, 2850, 4280), (850, 1750, 2890)),
        "ɔ": Target(360, 210, (800, 1200, 2860, 3960), (820, 1580, 2850)),
        "o": Target(330, 220, (560, 1040, 2850, 3950), (470, 1010, 2830)),
        "ʊ": Target(260, 230, (520, 1230, 2850, 4040), (570, 1760, 2830)),
        "u": Target(310, 230, (460, 1140, 2740, 4070), (450, 1140, 2760)),
        "ʌ": Target(250, 220, (760, 1420, 2920, 4160), (660, 1840, 2950)),
        "ɝ": Target(330, 220, (530, 1600, 1950, 3890), (490, 1690, 2020)),
    },
    "child": {
        "i": Target(300, 250, (450, 3120, 3760, 4610), (450, 3090, 3690)),
        "ɪ": Target(250, 240, (520, 2560, 3400, 4570), (560, 2440, 3400)),
        "e": Target(320, 240, (560, 2670, 3340, 4490), (480, 2860, 3390)),
        "ɛ": Target(240, 230, (750, 2300, 3300, 4710), (700, 2300, 3350)),
        "æ": Target(330, 230, (710, 2500, 3280, 4480), (870, 2120, 3100)),
        "ɑ": Target(310, 230, (1010, 1710, 2960, 4310), (910, 1900, 3020)),
        "ɔ": Target(320, 230, (830, 1310, 2950, 4010), (840, 1720, 2980)),
        "o": Target(320, 240, (600, 1130, 3000, 4220), (520, 1110, 3030)),
        "ʊ": Target(250, 240, (570, 1520, 3070, 4340), (590, 1930, 3080)),
        "u": Target(290, 250, (500, 1450, 3010, 4300), (490, 1430, 3000)),
        "ʌ": Target(240, 230, (740, 1550, 3130, 4340), (670, 1970, 3170)),
        "ɝ": Target(310, 240, (590, 1720, 2170, 3790), (550, 1810, 2180)),
    },
}
