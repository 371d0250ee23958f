"""Cuts a long text into overlapping windows, and says what may be quoted from one."""

import json
import re
from collections.abc import Callable, Iterator
from functools import cached_property

from localgen.extraction.slots import Slot
from localgen.extraction.spans import CheckedWords, Either, Quotable, Shortlist, Span, Words, single_spaced
from localgen.values import ValueReader

WINDOW_TOKENS = 400
WHOLE_TOKENS = 900
"""A text up to this long is read in one piece."""
_OVERLAP = 0.12
_SAMPLES, _SAMPLE_SIZE = 5, 1000
_CUTS = [re.compile(pattern) for pattern in (r"\n\s*\n\s*", r"[.!?][\"'”’)]?\s+|[。！？]", r"\n\s*", r"\s+")]
_DECIMAL_COMMA = re.compile(r"[\d.]+,\d\d")
_FIGURES = re.compile(r"[-−]?\d(?:.*\d)?")


def cut(text: str, room: int, count_tokens: Callable[[str], int]) -> list[Span]:
    """Windows of at most `room` tokens that cover the text. They start and end at the best break that is near."""
    whole = min(room, WHOLE_TOKENS)
    if len(text.encode(errors="replace")) <= whole or (len(text) < 20 * whole and count_tokens(text) <= whole):
        return [Span(0, len(text))]
    step = max(len(text) // _SAMPLES, _SAMPLE_SIZE)
    sample = "".join(text[start : start + _SAMPLE_SIZE] for start in range(0, len(text), step))
    size = max(int(min(WINDOW_TOKENS, 0.8 * room) * len(sample) / max(count_tokens(sample), 1)), 1)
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
        self._quotables: dict[Slot, Quotable] = {}

    def quotable(self, slot: Slot) -> Quotable:
        if slot not in self._quotables:
            quotable = self._of_quotes(slot.quote_slot)
            if constants := [(each, None) for each in slot.constants if isinstance(each, str)]:
                quotable = Either(quotable, Shortlist(constants))
            self._quotables[slot] = quotable
        return self._quotables[slot]

    @cached_property
    def _words(self) -> Words:
        return Words(self.text, self.span.start)

    def _of_quotes(self, slot: Slot) -> Quotable:
        if slot.kind is not None:
            entries = list(self._spellings(slot))
            # A model that misreads 12,50 as 1250 has still pointed at it.
            known = {spelling for spelling, _ in entries}
            entries += [
                (digits, span)
                for spelling, span in entries
                if _DECIMAL_COMMA.fullmatch(spelling) and (digits := re.sub("[.,]", "", spelling)) not in known
            ]
            return Shortlist(entries)
        return CheckedWords(self._words, slot.checker) if slot.limits_strings and slot.checker else self._words

    def _spellings(self, slot: Slot) -> Iterator[tuple[str, Span]]:
        """A model may copy a value, leave off its unit, or write it as JSON would. All name the same span."""
        for span in map(Span._make, self.values.candidates(slot.schema, *self.span)):
            text = self.source[span.start : span.end]
            yield single_spaced(text), span
            if slot.kind in ("integer", "number") and (figures := _FIGURES.search(text)):
                yield single_spaced(figures[0]), span
            if (value := self.values.read(text, slot.schema, span.start).json) is not None:
                yield json.loads(value) if value.startswith('"') else value, span
                if slot.kind == "number" and re.search(r"\.\d$", value):
                    yield value + "0", span
