"""One spelling for each digit, blank and separator, so that the finders need not know the others."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

TIGHT_BLANK = "\xa0"  # Stands for every blank that binds, as between groups of digits.

_SAME = {
    **dict.fromkeys("\xa0\u202f\u2009\u2007", TIGHT_BLANK),
    **dict.fromkeys("’‘ʼ´", "'"),
    **dict.fromkeys("−‐‑‒–", "-"),
    "٫": ".",
    "٬": "'",
    "٪": "%",
    "،": ",",
    "⁄": "/",
    "İ": "i",
    "ı": "i",
    "，": "，",
}
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_INVISIBLE = re.compile("[\u200b\u200e\u200f\u061c\u202a-\u202e\u2066-\u2069\xad\r]+")
_ACCENTED = re.compile(".[\u0300-\u036f]+")


@dataclass(frozen=True)
class Folded:
    """`text` is in lower case with ASCII digits. `starts` and `ends` place each of its characters in `original`."""

    text: str
    original: str
    starts: Sequence[int]
    ends: Sequence[int]

    def span(self, start: int, end: int) -> tuple[int, int]:
        return self.starts[start], self.ends[end - 1]

    def as_written(self, start: int, end: int) -> str:
        return self.original[slice(*self.span(start, end))]

    def edited(self, edits: Iterable[tuple[int, int, str]]) -> "Folded":
        """With each (start, end) replaced by a text. The edits are in order."""
        pieces: list[str] = []
        starts: list[int] = []
        ends: list[int] = []
        done = 0
        for start, end, new in edits:
            pieces += self.text[done:start], new
            starts += [*self.starts[done:start], *[self.starts[start]] * len(new)]
            ends += [*self.ends[done:start], *[self.ends[end - 1]] * len(new)]
            done = end
        if not pieces:
            return self
        text = "".join(pieces) + self.text[done:]
        return Folded(text, self.original, [*starts, *self.starts[done:]], [*ends, *self.ends[done:]])


def fold(original: str) -> Folded:
    text = _NOT_ASCII.sub(lambda found: _plain(found[0]), original).lower()
    folded = Folded(text, original, range(len(text)), range(1, len(text) + 1))
    folded = folded.edited((*found.span(), "") for found in _INVISIBLE.finditer(text))
    if unicodedata.is_normalized("NFC", text):
        return folded
    accents = _ACCENTED.finditer(folded.text)
    return folded.edited((*found.span(), unicodedata.normalize("NFC", found[0])) for found in accents)


@lru_cache(maxsize=1 << 14)
def _plain(character: str) -> str:
    if character in _SAME:
        return _SAME[character]
    if character.isdecimal():
        return str(unicodedata.decimal(character))
    if unicodedata.decomposition(character).startswith("<wide>"):
        return unicodedata.normalize("NFKC", character)[0]
    return character.lower()
