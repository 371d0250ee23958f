"""The texts that a quote may be, spelled as inside a JSON string, and where in the source each one stands."""

import bisect
import json
import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from localgen.constraints import Constraint

_LONGEST_CHECKED = 600  # Bytes of a quote that must also fit a pattern, a format or a length.
_BLANK, _SIGN, _LETTER, _DIGIT, _JOINER, _SEPARATOR, _BREAK = range(7)
# Scripts that put no blank between words or, as Korean, none before a particle.
_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "HALFWIDTH KA", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")
_BLANKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")
_FIGURE_EDGE = re.compile(r"\d(?=[^\W\d_])|[^\W\d_](?=\d)")


class Span(NamedTuple):
    """Offsets into the source, in characters."""

    start: int
    end: int

    def overlaps(self, other: "Span") -> bool:
        return self.start < other.end and other.start < self.end


def single_spaced(text: str) -> str:
    return _BLANKS.sub(" ", text).strip(" ")


def spelled(text: str) -> bytes:
    return json.dumps(text, ensure_ascii=False)[1:-1].encode(errors="surrogatepass")


class Quotable(ABC):
    """A set of quotes: pieces of `data` that begin at one of `starts`. A reader keeps the starts that still match."""

    data: bytes
    starts: Sequence[int]
    breaks: frozenset[int] = frozenset()
    """The blanks of `data` that stand for a line break."""

    @abstractmethod
    def next_end(self, start: int, least: int) -> int | None:
        """The first offset from `least` on at which a quote from `start` may end."""

    @abstractmethod
    def places(self, quote: str) -> list[Span]: ...


class Words(Quotable):
    """Every run of whole words in a part of the source. Each run of blanks and line breaks counts as one blank."""

    def __init__(self, text: str, offset: int = 0, *, splits_figures: bool = False) -> None:
        """With `splits_figures`, a word also ends where a figure and a letter meet, as in "200g"."""
        self.data = spelled(single_spaced(text))
        codes = np.frombuffer(f" {text} ".encode("utf-32-le", "surrogatepass"), dtype=np.uint32)
        distinct, index = np.unique(codes, return_inverse=True)
        classes, widths = np.array([_class_and_width(chr(code)) for code in distinct.tolist()])[index].T
        is_break = classes == _BREAK
        is_blank = (classes == _BLANK) | is_break
        widths[1:][is_blank[1:] & is_blank[:-1]] = 0
        is_digit = classes == _DIGIT
        in_word = (classes == _LETTER) | is_digit
        in_word[1:-1] |= (classes[1:-1] == _SEPARATOR) & is_digit[:-2] & is_digit[2:]
        is_joiner = classes == _JOINER
        in_word = in_word[np.maximum.accumulate(np.where(is_joiner, 0, np.arange(len(codes))))]
        # From here on, entry i concerns the point before the text's character i.
        is_edge = ~(in_word[:-1] & in_word[1:]) & ~(
            (is_joiner[1:] | (codes[:-1] == 0x200D)) & ~is_blank[:-1] & ~is_blank[1:]
        )
        is_edge[figure_edges(text) if splits_figures else []] = True
        offsets = np.cumsum(widths)[:-1] - 1
        starts, ends = np.flatnonzero(is_edge & ~is_blank[1:]), np.flatnonzero(is_edge & ~is_blank[:-1])
        self.starts, self._ends = offsets[starts].tolist(), offsets[ends].tolist()
        self.start_places, self.end_places = starts + offset, ends + offset
        self.breaks = frozenset((offsets[is_break[1:]] - 1 + widths[1:][is_break[1:]]).tolist())

    def next_end(self, start: int, least: int) -> int | None:
        return next(self.ends(max(least, start + 1)), None)

    def ends(self, least: int) -> Iterator[int]:
        return map(self._ends.__getitem__, range(bisect.bisect_left(self._ends, least), len(self._ends)))

    def places(self, quote: str) -> list[Span]:
        wanted, found = spelled(quote), []
        start = self.data.find(wanted) if wanted else -1
        while start >= 0:
            first, last = bisect.bisect_left(self.starts, start), bisect.bisect_left(self._ends, start + len(wanted))
            if self.starts[first : first + 1] == [start] and self._ends[last : last + 1] == [start + len(wanted)]:
                found.append(Span(int(self.start_places[first]), int(self.end_places[last])))
            start = self.data.find(wanted, start + 1)
        return found


def figure_edges(text: str) -> list[int]:
    """Where a figure and a letter meet."""
    return [found.end() for found in _FIGURE_EDGE.finditer(text)]


def word_edges(text: str, *, splits_figures: bool) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Where each word starts and ends. A sign is a word, and so is each character of a script without blanks."""
    words = Words(text, splits_figures=splits_figures)
    return words.start_places, words.end_places


class CheckedWords(Quotable):
    """Those runs of words that a field's own constraint accepts. They are checked when the model gets near them."""

    def __init__(self, words: Words, checker: Constraint[object]) -> None:
        self.data, self.breaks = words.data, words.breaks
        self._words, self._checker = words, checker
        self._reaches: dict[int, int] = {}
        self._accepts: Callable[[bytes], bool] = lru_cache(None)(lambda data: checker.accepts(f'"{data.decode()}"'))

    @cached_property
    def starts(self) -> list[int]:  # type: ignore[override]
        return [start for start in self._words.starts if self.next_end(start, start) is not None]

    def next_end(self, start: int, least: int) -> int | None:
        reach = self._reach(start)
        for end in self._words.ends(max(least, start + 1)):
            if end > reach:
                break
            if self._accepts(self.data[start:end]):
                return end
        return None

    def places(self, quote: str) -> list[Span]:
        return self._words.places(quote) if self._accepts(spelled(quote)) else []

    def _reach(self, start: int) -> int:
        if start not in self._reaches:
            text = '"' + self.data[start : start + _LONGEST_CHECKED].decode(errors="ignore")
            self._reaches[start] = start + len(text[1 : self._checker.explain(text).offset].encode())
        return self._reaches[start]


class Shortlist(Quotable):
    """Given spans, each under any number of spellings. A constant has a spelling and no span."""

    def __init__(self, entries: Iterable[tuple[str, Span | None]]) -> None:
        self._places: dict[str, list[Span]] = {}
        for spelling, span in entries:
            if spelling and span not in (places := self._places.setdefault(spelling, [])):
                places += [span] if span else []
        self.data, self._ends = b"", dict[int, int]()
        for data in map(spelled, self._places):
            self._ends[len(self.data)] = len(self.data) + len(data)
            self.data += data + b"\0"
        self.starts = list(self._ends)
        self._by_start = dict(zip(self.starts, self._places.values(), strict=True))

    def named(self, starts: Sequence[int], size: int) -> frozenset[Span]:
        """The spans of the spelling that is whole at this size, or else of all that begin at these starts."""
        whole = [start for start in starts if self._ends[start] == start + size]
        return frozenset(span for start in whole or starts for span in self._by_start[start])

    def next_end(self, start: int, least: int) -> int | None:
        return self._ends[start] if least <= self._ends[start] else None

    def places(self, quote: str) -> list[Span]:
        return self._places.get(quote, [])


class Either(Quotable):
    """The quotes of two sets."""

    def __init__(self, first: Quotable, second: Quotable) -> None:
        self._first, self._second, self._shift = first, second, len(first.data) + 1
        self.data, self.breaks = first.data + b"\0" + second.data, first.breaks
        self.starts = [*first.starts, *(start + self._shift for start in second.starts)]

    def next_end(self, start: int, least: int) -> int | None:
        if start < self._shift:
            return self._first.next_end(start, least)
        end = self._second.next_end(start - self._shift, least - self._shift)
        return None if end is None else end + self._shift

    def places(self, quote: str) -> list[Span]:
        return self._first.places(quote) or self._second.places(quote)


@lru_cache(maxsize=1 << 14)
def _class_and_width(character: str) -> tuple[int, int]:
    if _BLANKS.match(character):
        return _BREAK if character in "\n\r" else _BLANK, 1
    if unicodedata.category(character)[0] == "M" or character in "\u200c\u200d\xad" or "🏻" <= character <= "🏿":
        kind = _JOINER
    elif character.isdecimal():
        kind = _DIGIT
    elif character.isalnum() and not unicodedata.name(character, "").startswith(_UNSPACED):
        kind = _LETTER
    else:
        kind = _SEPARATOR if character in ".,⁄" else _SIGN
    return kind, len(spelled(character))
