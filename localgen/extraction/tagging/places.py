"""Where an example's text has a value, which it may spell in another way."""

import bisect
import json
import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal, InvalidOperation
from functools import lru_cache
from typing import Any

import regex

from localgen.extraction.slots import Slot
from localgen.extraction.spans import Span, Words, single_spaced
from localgen.lazy import cached_property
from localgen.values import ValueReader

_LETTERS_FOR_A_SLIP, _MOST_SLIPS = 6, 2
_MOST_PLACES = 2000


class Places:
    """For one text."""

    def __init__(self, text: str, values: ValueReader) -> None:
        self.text, self.values = text, values
        self._strings: dict[str, list[Span]] = {}
        self._typed: dict[Slot, dict[object, list[Span]]] = {}

    def of(self, value: Any, slot: Slot) -> list[Span]:
        """In order. Of a string, those where it is spelt most nearly alike."""
        if slot.kind is not None:
            return self._readings(slot).get(meaning(value), [])
        if (quote := single_spaced(str(value))) not in self._strings:
            self._strings[quote] = self._of_string(quote)
        return self._strings[quote]

    def _of_string(self, quote: str) -> list[Span]:
        if len(found := self._words.places(quote)) or not (letters := _folded(quote)):
            return found
        found = list(self._spelt(letters))
        if whole := [each for each in found if self._is_edge(each.start) and self._is_edge(each.end)]:
            return whole
        # As "5" in "5kg", or a name with an ending. Part of a number is another number.
        return [each for each in found if not self._cuts_number(each)] or self._misspelt(letters)

    def line(self, offset: int) -> int:
        return bisect.bisect_left(self._breaks, offset)

    @cached_property
    def _breaks(self) -> list[int]:
        return [found.start() for found in re.finditer("\n", self.text)]

    @cached_property
    def _words(self) -> Words:
        return Words(self.text)

    @cached_property
    def _letters(self) -> tuple[str, list[int]]:
        """The text without case, accents, blanks and signs, and where each of those characters comes from."""
        parts = list(map(_letter, self.text))
        return "".join(parts), [offset for offset, part in enumerate(parts) for _ in part]

    def _spelt(self, letters: str) -> Iterator[Span]:
        text, offsets = self._letters
        for found, _ in zip(re.finditer(re.escape(letters), text), range(_MOST_PLACES), strict=False):
            yield Span(offsets[found.start()], offsets[found.end() - 1] + 1)

    def _misspelt(self, letters: str) -> list[Span]:
        text, offsets = self._letters
        slips = min(len(letters) // _LETTERS_FOR_A_SLIP, _MOST_SLIPS)
        found = slips and regex.search(f"(?e)(?:{regex.escape(letters)}){{e<={slips}}}", text)
        if not found or re.findall(r"\d", found[0]) != re.findall(r"\d", letters):
            return []
        span = Span(offsets[found.start()], offsets[found.end() - 1] + 1)
        return [] if self._cuts_number(span) else [span]

    def _is_edge(self, offset: int) -> bool:
        return not (offset and self.text[offset - 1].isalnum() and self.text[offset : offset + 1].isalnum())

    def _cuts_number(self, span: Span) -> bool:
        return any(offset and re.fullmatch(r"\d\d", self.text[offset - 1 : offset + 1]) for offset in span)

    def _readings(self, slot: Slot) -> dict[object, list[Span]]:
        if slot not in self._typed:
            found = self._typed[slot] = {}
            for span, reading in self.values.readings(slot.unlisted):
                places = found.setdefault(meaning(json.loads(reading.json or "null", parse_float=Decimal)), [])
                places += [] if places and places[-1].overlaps(Span(*span)) else [Span(*span)]
        return self._typed[slot]


def meaning(value: Any) -> object:
    """The same for all spellings of one value."""
    try:
        number = Decimal(str(value))
    except InvalidOperation:
        return _folded(str(value)) or value
    return number if number.is_finite() else value


def _folded(text: str) -> str:
    return "".join(map(_letter, text))


@lru_cache(maxsize=1 << 14)
def _letter(character: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", character).casefold()))
