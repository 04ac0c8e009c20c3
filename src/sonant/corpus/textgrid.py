"""Reads Praat's text TextGrids, long and short.

praatio ignores the counts in a file, so it drops the last interval of one with no final line break, and
reads a truncated one as if it were whole. Here, as in Praat, both forms are one stream of values.
"""

import json
import re
from collections.abc import Iterator

from sonant.protocol import SonantError

RawTier = tuple[str, list[tuple[float, float, str]]]

# A string, a free-standing number, or something to pass over: a comment, an index or a word.
_TOKEN = re.compile(
    r'"((?:[^"]++|"")*+)"'
    r"|(?<![^\s=])([-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?)(?!\S)"
    r"|![^\n]*+|\[ *+\d*+ *+\]"
)


def interval_tiers(content: bytes) -> Iterator[RawTier]:
    """The name and intervals of each interval tier. Point tiers are passed over."""
    if content.startswith(b"ooBinaryFile"):
        raise SonantError("it is a binary TextGrid. Save it from Praat as a text file.")
    try:
        # Praat writes UTF-8, or UTF-16 with a byte-order mark.
        values = _Values(content.decode(json.detect_encoding(content)))
    except UnicodeError as error:
        raise SonantError("it is neither UTF-8 nor UTF-16. Save it again from Praat.") from error
    if not values.text().startswith("ooTextFile") or values.text() != "TextGrid":
        raise SonantError("it is not a TextGrid.")
    for _ in range(values.count()):
        kind, name, count = values.text(), values.text(), values.count()
        if kind == "IntervalTier":
            yield name, [(values.number(), values.number(), values.text()) for _ in range(count)]
        else:
            for _ in range(count):
                values.number()
                values.text()
    if values.remaining:
        raise SonantError("it holds more than its sizes say. Open it in Praat and save it again.")


class _Values:
    def __init__(self, text: str) -> None:
        self._text = text = text.replace("\r\n", "\n").replace("\r", "\n")
        self._tokens = (token for token in _TOKEN.finditer(text) if token.lastindex)

    @property
    def remaining(self) -> bool:
        return next(self._tokens, None) is not None

    def text(self) -> str:
        return self._next(1, "text in quotes").replace('""', '"')

    def number(self) -> float:
        return float(self._next(2, "a number"))

    def count(self) -> int:
        """A start and an end time, which are passed over, and then how many things follow."""
        self.number()
        self.number()
        return int(min(max(self.number(), 0), len(self._text)))

    def _next(self, group: int, what: str) -> str:
        if (token := next(self._tokens, None)) is None:
            raise SonantError("it ends too soon, as if it were cut short.")
        if token.lastindex != group:
            line = self._text.count("\n", 0, token.start()) + 1
            raise SonantError(f"line {line} should have {what}, but has {token[0][:40]!r}.")
        return token[group]
