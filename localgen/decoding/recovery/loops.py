"""Tells an answer that is stuck repeating itself from one that was asked to repeat."""

import re
from functools import cached_property

from localgen.decoding.place import Container, Place

_LEAST_CYCLES = 3
_LONGEST_CYCLE = 16  # Items.
_LOOP_ITEMS = 12
_LOOP_BYTES = 96
_LONG_LOOP_BYTES = 240  # For few long items, and for one character over and over.
_WORD_BYTES = 5  # Shorter items, such as bits or letters, repeat by their nature.
_MATCHED_BYTES = 24
_MOST_ASKED = 500
_MOST_ASKED_BYTES = 1000
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety", "hundred"]
_TEENS = ["thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"]
_UNITS = ["four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"]
_COUNTS = {word: count for count, word in enumerate(_UNITS + _TEENS, 4)} | {
    word: 10 * tens + 9 for tens, word in enumerate(_TENS, 2)
}
_COUNT = re.compile(rf"(?<![\w.,:])(?:(\d{{1,3}})|({'|'.join(_COUNTS)}))[ -]+(?!word|char|sentence)[^\W\d]")


class Loops:
    def __init__(self, prompt: bytes) -> None:
        self._prompt = prompt

    @cached_property
    def _bare_prompt(self) -> bytes:
        return self._prompt.translate(None, b'" \n')

    @cached_property
    def _asked(self) -> int:
        """The largest count that the prompt names, as in "twenty zeros"."""
        found = _COUNT.findall(self._prompt.decode(errors="replace").lower())
        counts = [int(digits) if digits else _COUNTS[word] for digits, word in found]
        return max((count for count in counts if count <= _MOST_ASKED), default=0)

    @cached_property
    def _listed(self) -> int:
        """How many things the prompt could list, each of which may get the same answer."""
        return max(self._prompt.count(mark) for mark in (b"\n", b",", b";", b". ", b"?")) + 1

    def in_text(self, value: bytes) -> bool:
        if len(value) < _LOOP_BYTES or (start := value.rfind(value[-_MATCHED_BYTES:], 0, -1)) < 0:
            return False
        period = len(value) - _MATCHED_BYTES - start
        honest = min((self._asked + 1) * period, _MOST_ASKED_BYTES)
        size = max(_LEAST_CYCLES * period, honest, _LOOP_BYTES if period > 2 else _LONG_LOOP_BYTES)
        run = value[-size:]
        return len(run) == size and run[:-period] == run[period:] and run not in self._prompt

    def in_items(self, array: Container) -> int:
        """How many of the last items are a loop; 0 if they are none."""
        items, repeats = [member.text for member in array.members], repeated_items(array)
        if repeats < _LEAST_CYCLES - 1 or b", ".join(items[-repeats:]).translate(None, b'" ') in self._bare_prompt:
            return 0
        for period in range(1, min(_LONGEST_CYCLE, len(items) // _LEAST_CYCLES) + 1):
            size = period
            while size < len(items) and items[-size - 1] == items[period - size - 1]:
                size += 1
            length = sum(len(item) + 2 for item in items[-size:])
            if size >= _LEAST_CYCLES * period and length >= (_LOOP_BYTES if size >= _LOOP_ITEMS else _LONG_LOOP_BYTES):
                honest = max(self._asked * period, min(self._listed, 4 * _LOOP_ITEMS) if period == 1 else 0)
                return size - period if size > honest else 0
        are_words = all(len(item) >= _WORD_BYTES for item in items[-repeats:])
        honest = max(2 * _LOOP_ITEMS, self._asked * len(set(items)), self._listed)
        return repeats if are_words and repeats > honest else 0


def repeated_items(array: Container) -> int:
    """How many of the last items had each been there before."""
    seen, repeats = set(), 0
    for member in array.members:
        repeats = repeats + 1 if member.text in seen else 0
        seen.add(member.text)
    return repeats


def start_of_repeats(array: Container, place: Place) -> int | None:
    """The offset of the comma after which nothing new has come, the unfinished item included."""
    begun = place.text[array.separator + 1 :].strip()
    if not any(member.text.startswith(begun) for member in array.members):
        return None
    repeats = repeated_items(array)
    return array.members[-repeats].offset if repeats else array.separator
