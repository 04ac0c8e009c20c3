"""Folding TIMIT's 61 phones, and the ARPAbet labels of other corpora, to the usual 39 (Lee and Hon 1989)."""

from collections.abc import Iterable

SILENCE = "sil"

_CONSONANTS = "jh ch s sh z f th v dh m n ng l r w y hh b d g p t k dx"
_VOWELS = "iy ih eh ey ae aa aw ay ah oy ow uh uw er"
_MERGED = {
    "aa": "ao",
    "ah": "ax ax-h",
    "er": "axr",
    "hh": "hv",
    "ih": "ix",
    "l": "el",
    "m": "em",
    "n": "en nx",
    "ng": "eng",
    "sh": "zh",
    "uw": "ux",
    SILENCE: "bcl dcl gcl pcl tcl kcl h# pau epi sp ssil brth",
    "": "q",
}
_FOLDED = {phone: phone for phone in [*_CONSONANTS.split(), *_VOWELS.split(), SILENCE]} | {
    phone: folded for folded, phones in _MERGED.items() for phone in phones.split()
}
# Other alphabets share ARPAbet's consonants and a few digraphs, such as pinyin's ao, en, er and zh.
_TELLING = frozenset({"iy", "ih", "eh", "ey", "ae", "aw", "ay", "ah", "ax", "ix", "ow", "oy", "uh", "uw"})


def is_arpabet(labels: Iterable[str]) -> bool:
    """Whether a corpus's labels, taken together, are a whole ARPAbet inventory and not some other."""
    phones = {_plain(label) for label in labels}
    if "h#" in phones and phones <= _FOLDED.keys():
        return True
    known = phones & _FOLDED.keys()
    return len(known) >= max(20, 0.9 * len(phones)) and len(known & _TELLING) >= 5


def fold_arpabet(label: str) -> str:
    """One of the 39, whatever the case and stress digit; empty for the glottal stop; else unchanged."""
    return _FOLDED.get(_plain(label), label)


def _plain(label: str) -> str:
    return label.lower().rstrip("012")
