"""Cuts a long text into overlapping windows, and says what may be quoted from one."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property

from localgen.extraction.slots import KeyPath, Slot
from localgen.extraction.spans import CheckedWords, Either, Quotable, Shortlist, Span, Words, single_spaced
from localgen.values import ValueReader

WINDOW_TOKENS = 400
WHOLE_TOKENS = 900
"""A text up to this long is read in one piece."""
_OVERLAP = 0.12
_SAMPLES, _SAMPLE_SIZE = 5, 1000
_CUTS = [re.compile(pattern) for pattern in (r"\n\s*\n\s*", r"[.!?][\"'”’)]?\s+|[。！？]", r"\n\s*", r"\s+")]
_DECIMAL_COMMA = re.compile(r"[\d.]+,\d\d")
_CORE = re.compile(r"[^\s,;:|()，、；：（）](?:.*[^\s,;:|(，、；：（])?", re.DOTALL)
_FIGURES = re.compile(r"[-−]?\d(?:.*\d)?")


def cut(text: str, room: int, count_tokens: Callable[[str], int], scale: float = 1.0) -> list[Span]:
    """Windows of at most `room` tokens that cover the text. They start and end at the best break that is near."""
    whole = min(room, scale * WHOLE_TOKENS)
    if len(text.encode(errors="replace")) <= whole or (len(text) < 20 * whole and count_tokens(text) <= whole):
        return [Span(0, len(text))]
    step = max(len(text) // _SAMPLES, _SAMPLE_SIZE)
    sample = "".join(text[start : start + _SAMPLE_SIZE] for start in range(0, len(text), step))
    size = max(int(min(scale * WINDOW_TOKENS, 0.8 * room) * len(sample) / max(count_tokens(sample), 1)), 1)
    windows, start = list[Span](), 0
    while not windows or windows[-1].end < len(text):
        length = size
        while length > 1 and _exceeds(text[start : start + length], room, count_tokens):
            length //= 2
        end = len(text) if start + length >= len(text) else _break(text, start + length * 3 // 4, start + length)
        windows.append(Span(start, end))
        overlap = int(length * _OVERLAP)
        start = max(_break(text, end - 2 * overlap, end - overlap), start + 1)
    return windows


def _exceeds(text: str, room: int, count_tokens: Callable[[str], int]) -> bool:
    return len(text.encode(errors="replace")) > room and count_tokens(text) > room


def _break(text: str, least: int, most: int) -> int:
    for pattern in _CUTS:
        if ends := [found.end() for found in pattern.finditer(text, max(least, 0), most)]:
            return ends[-1]
    return most


class Window:
    def __init__(self, source: str, span: Span, values: ValueReader) -> None:
        self.source, self.span, self.values = source, span, values
        self.text = source[span.start : span.end]
        self._quotables: dict[tuple[Slot, bool], Quotable] = {}

    @property
    def is_part(self) -> bool:
        """Of a longer text."""
        return len(self.text) < len(self.source.strip())

    def quotable(self, slot: Slot, path: KeyPath = ()) -> Quotable:
        """In an item, a number or date may be any words, so that an unreadable one is not swapped for another."""
        is_cell = slot.kind is not None and any(isinstance(step, int) for step in path[:-1])
        if (slot, is_cell) not in self._quotables:
            quotable = Either(self.quotable(slot), self._words) if is_cell else self._of_quotes(slot.unlisted)
            if not is_cell and (constants := [(each, None) for each in slot.options if isinstance(each, str)]):
                quotable = Either(quotable, Shortlist(constants))
            self._quotables[slot, is_cell] = quotable
        return self._quotables[slot, is_cell]

    def places(self, quote: str, slot: Slot, path: KeyPath) -> list[Span]:
        """Of a number or date, without any words that were quoted along with it."""
        if (exact := self.quotable(slot).places(quote)) or slot.kind is None:
            return list(exact)
        return [self._value_in(place, slot.unlisted) for place in self.quotable(slot, path).places(quote)]

    def trimmed(self, span: Span) -> Span | None:
        """Without the blanks and separators at its ends. None if nothing else is left."""
        found = _CORE.search(self.source, *span) if span.start < span.end else None
        return Span(*found.span()) if found else None

    def _value_in(self, place: Span, slot: Slot) -> Span:
        if self.values.read(self.source[slice(*place)], slot, place.start).json is None:
            return place
        inside = map(Span._make, self.values.candidates(slot, *place))
        return max(inside, key=lambda span: span.end - span.start, default=place)

    @cached_property
    def _words(self) -> Words:
        return Words(self.text, self.span.start, splits_figures=True)

    def _of_quotes(self, slot: Slot) -> Quotable:
        if slot.kind is not None:
            return Shortlist(self._spellings(slot))
        return CheckedWords(self._words, slot.checker) if slot.limits_strings and slot.checker else self._words

    def _spellings(self, slot: Slot) -> Iterator[tuple[str, Span]]:
        """A model may copy a value, write it as JSON would, or be careless. All name the same span."""
        found: list[tuple[str, Span, str]] = []
        for span in map(Span._make, self.values.candidates(slot, *self.span)):
            text = self.source[span.start : span.end]
            value = self.values.read(text, slot, span.start).json or ""
            found += [(single_spaced(text), span, value), (value.strip('"'), span, value)]
            if slot.kind == "number" and re.search(r"\.\d$", value):
                found.append((value + "0", span, value))
        meanings = {spelling: value for spelling, _, value in found}
        for spelling, span, value in found:
            yield spelling, span
            careless = _careless_spellings(spelling) if slot.kind in ("integer", "number") else ()
            # "5" does not stand for "$5 million" in a text that also has a 5.
            yield from ((each, span) for each in careless if meanings.get(each, value) == value)


def _careless_spellings(number: str) -> Iterator[str]:
    """A model that drops a sign, a unit or a multiplier, or misreads 12,50 as 1250, has still pointed at the number."""
    if figures := _FIGURES.search(number):
        for spelling in (figures[0], number[figures.start() :].removesuffix(")")):
            yield from (spelling, spelling.lstrip("-−"))
        if _DECIMAL_COMMA.fullmatch(figures[0]):
            yield re.sub("[.,]", "", figures[0])
