"""Keeps a list going while it brings new items from the text, and ends it when it does not."""

import math
from collections import Counter
from collections.abc import Iterable

import numpy as np

from localgen.decoding import masks
from localgen.decoding.path import Position
from localgen.decoding.place import Place
from localgen.decoding.recovery.loops import repeated_items
from localgen.extraction.asking.quoting_matcher import Quote, TokenTable
from localgen.extraction.questions import FieldQuestion
from localgen.extraction.slots import Slot

_MISS, _MISS_AMONG_NAMES = math.log(0.05), math.log(0.6)
_MOST_MISSES, _MOST_MISSES_IN_OBJECTS, _MOST_REPEATS = 2, 6, 12
# In a window of more characters, small models end a list of names too soon. An item too many is weighed and dropped.
_LONG_WINDOW, _EAGERNESS = 600, 8


class ListWatch:
    def __init__(self, question: FieldQuestion, table: TokenTable, window_size: int) -> None:
        items = question.slot.items
        self._pieces, self._is_long = table.pieces, window_size > _LONG_WINDOW
        self._lists_strings = question.lists_strings
        self._most_misses = _MOST_MISSES if items and items.quoted else _MOST_MISSES_IN_OBJECTS
        self._written = Counter[tuple[Slot | None, bytes]]()
        self._misses = 0

    def note(self, slot: Slot | None, quote: Quote, text: bytes, logprob: float) -> None:
        """For each quote that has been closed."""
        self._written[slot, text] += 1
        is_repeat = self._written[slot, text] > (1 if self._lists_strings else len(quote.starts))
        is_word = self._lists_strings and next(iter(self._written))[1][:1].isupper() and text[:1].islower()
        is_miss = is_repeat or not quote.size or logprob < (_MISS_AMONG_NAMES if is_word else _MISS)
        self._misses = self._misses + 1 if is_miss else 0

    def eagerness(self, text: bytes) -> float:
        """By how much to multiply the probability of another item after this one."""
        is_name = self._lists_strings and text.decode(errors="ignore")[:1].isupper()
        return _EAGERNESS if is_name and self._is_long and not self._misses else 1

    def repeating(self, quote: Quote, tokens: Iterable[int]) -> list[int]:
        """Of the tokens that begin a quote, those that could only give a string that the list already has."""
        data, written = quote.source.data, tuple(text for _, text in self._written if text and self._lists_strings)
        begun = {token: quote.after(self._pieces[token]) for token in tokens} if written else {}
        return [
            token for token, each in begun.items() if each and all(data.startswith(written, at) for at in each.starts)
        ]

    def going_on_in_vain(self, position: Position) -> list[int]:
        """The tokens that start another item, once a list only brings repeats or what the text does not hold."""
        pieces, place = self._pieces, position.place
        array = next((container for container in place.containers() if container.is_array), None)
        if array is None or (self._misses < self._most_misses and repeated_items(array) < _MOST_REPEATS):
            return []
        allowed = np.flatnonzero(masks.unpack(position.mask, len(pieces))).tolist()
        with_comma = [token for token in allowed if b"," in pieces[token]]
        return [token for token in with_comma if _has_new_item(place, place.after(pieces[token]))]


def _has_new_item(before: Place, after: Place) -> bool:
    return any(each.is_array and each.size and each.separator >= len(before.text) for each in after.containers())
