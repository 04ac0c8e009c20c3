"""Finds the vowels of a corpus, with their speakers, words and neighbours."""

import bisect
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sonant.corpus import Recording
from sonant.corpus.annotations import Interval, Tiers, choose_tier, read_tiers
from sonant.corpus.recording import tidy
from sonant.protocol import SonantError
from sonant.runtime.report import Problem

_IPA = re.compile(r"[aeiouyæɐɑɒɔəɘɚɛɜɝɞɤɨɪɯɵøœɶʉʊʌʏɩɷɿʅᵻᵿᴀᴇεAEIOU]+[jwɥɹ]?")
_ARPABET = re.compile(r"(a[aehowxy]|axr|ax-h|e[hry]|i[hxy]|o[wy]|u[hwx])[012]?", re.IGNORECASE)
_ONLY_ARPABET = re.compile(r"([aeiu][hx]|iy)[012]?", re.IGNORECASE)
_NOT_SYLLABIC = re.compile(r".[\u032f\u0311]")
_WORD_TIERS = ("words", "word", "ort", "ort-mau")
_TOUCHING_S = 0.001


@dataclass(frozen=True)
class Token:
    """One vowel to measure. Times are in seconds."""

    path: str
    file: str
    label: str
    start: float
    end: float
    """Infinite when the corpus gives none, and the vowel has to be found."""
    speaker: str = ""
    word: str = ""
    previous: str = ""
    next: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)


def is_vowel(label: str, *, arpabet: bool = False) -> bool:
    """Whether a label is an IPA or ARPAbet vowel, whatever its marks of length, stress, tone or quality."""
    if _ARPABET.fullmatch(label):
        return True
    decomposed = unicodedata.normalize("NFD", label)
    letters = "".join(
        character
        for character in decomposed
        if unicodedata.category(character) not in ("Mn", "Lm", "Sk", "Nd", "No") and character not in ":'"
    )
    is_glide = _NOT_SYLLABIC.fullmatch(decomposed) or (arpabet and letters == "y")
    return bool(_IPA.fullmatch(letters)) and not is_glide


def _pattern(text: str, option: str) -> re.Pattern[str]:
    try:
        return re.compile(tidy(text))
    except re.error as error:
        raise SonantError(f"{option} '{text}' is not a regular expression: {error}.") from error


def _chooser(pattern: str | None, labels: Iterable[str]) -> Callable[[str], bool]:
    known = set(labels)
    if pattern is not None:
        return set(filter(_pattern(pattern, "--labels").fullmatch, known)).__contains__
    # "y" is a vowel in IPA and a consonant in ARPAbet, so the other labels must say which this is.
    arpabet = any(map(_ONLY_ARPABET.fullmatch, known))
    return {label for label in known if is_vowel(label, arpabet=arpabet)}.__contains__


def _speaker(recording: Recording, rule: str | None) -> str:
    path = Path(recording.clip.path)
    if rule is None:
        return recording.speaker
    if rule in ("file", "folder"):
        return tidy(path.stem if rule == "file" else path.parent.name)
    if not (found := _pattern(rule, "--speaker").search(tidy(path.stem))):
        raise SonantError(f"--speaker '{rule}' matches nothing in the name '{path.stem}'.")
    return found[found.lastindex or 0]


def _words(tiers: Tiers, owner: str, name: str | None) -> list[Interval]:
    """The words tier. Aligners name the tiers of a conversation "Ann - phones" and "Ann - words"."""
    if name is not None:
        return tiers[choose_tier(tiers, name)]
    wanted = [f"{owner} - {tier}".casefold() for tier in _WORD_TIERS] if owner else _WORD_TIERS
    return next((intervals for tier, intervals in tiers.items() if tier.casefold() in wanted), [])


def _annotated(
    recording: Recording, speaker: str, tier: str | None, word_tier: str | None, wanted: Callable[[str], bool]
) -> Iterable[Token]:
    clip = recording.clip
    tiers = read_tiers(Path(clip.path), [Path(name) for name in recording.annotations])
    tier = choose_tier(tiers, tier)
    owner, phones = tier.rpartition(" - ")[0], tiers[tier]
    words = _words(tiers, owner, word_tier)
    for place, (start, end, label) in enumerate(phones):
        if not wanted(label):
            continue
        middle = (start + end) / 2
        begun = bisect.bisect(words, middle, key=lambda word: word.start)
        word = words[begun - 1].label if begun and words[begun - 1].end > middle else ""
        before = phones[place - 1].label if place and start - phones[place - 1].end < _TOUCHING_S else ""
        after = "".join(
            each.label for each in phones[place + 1 : place + 2] if each.start - end < _TOUCHING_S
        )
        yield Token(
            clip.path, clip.name, label, start, end, speaker or owner, word, before, after, recording.columns
        )


def find_tokens(
    recordings: Sequence[Recording],
    *,
    tier: str | None = None,
    word_tier: str | None = None,
    labels: str | None = None,
    speaker: str | None = None,
) -> tuple[list[Token], list[Problem]]:
    """The vowels of each tier and every row of a manifest, or else whatever matches `labels`."""
    found = [label for recording in recordings for label in recording.labels]
    wanted = _chooser(labels, found)
    tokens: list[Token] = []
    problems = []
    for recording in recordings:
        clip, columns, name = recording.clip, recording.columns, _speaker(recording, speaker)
        try:
            if clip.error:
                raise SonantError(clip.error)
            if recording.annotations:
                tokens += _annotated(recording, name, tier, word_tier, wanted)
            elif labels is None or wanted(recording.labels[0]):
                context = [columns.get(key, "") for key in ("word", "previous", "next")]
                word, before, after = context
                tokens.append(
                    Token(
                        clip.path,
                        clip.name,
                        recording.labels[0],
                        clip.start,
                        clip.end,
                        name,
                        word,
                        before,
                        after,
                        columns,
                    )
                )
        except SonantError as error:
            problems.append(Problem(clip.name, str(error)))
    if not tokens:
        if problems and (not found or len(problems) == len(recordings)):
            raise SonantError(str(problems[0]))
        what = "is an IPA or ARPAbet vowel" if labels is None else f"matches '{labels}'"
        seen = " ".join(sorted(set(found))[:40]) or "none"
        raise SonantError(f"no label {what}. Choose with --tier and --labels. The labels found: {seen}")
    return tokens, problems
