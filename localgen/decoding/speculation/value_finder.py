"""Learns from earlier answers which words of a message a field's value will be copied from.

Two small linear models for each field: one picks the word at which the value starts, and one says after which word it
ends. They see the neighbouring words and their shapes, so a few messages of one kind teach them that kind's layout.
"""

import math
import re
import zlib
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_WORD = re.compile(rb"\d+(?:[.,:/-]\d+)*|[\w\x80-\xff]+|[^ \t\r]")
_NUMBER = re.compile(rb"\d+")
_LONGEST_PASSAGE = 8192  # In bytes, from the end of the message.
_RECENT_ANSWER = 400  # So many bytes of the answer count as already copied.
_MOST_PLACES = 16  # Of a value that stands in the passage many times.
_LONGEST_TOKEN, _LONGEST_MARKS = 20, 3
_WEIGHTS = 2039  # Features are hashed into so many. A prime.
_START_RATE, _END_RATE = 0.7, 0.6

# A feature is a tuple of neighbours: (0, offset) is the word at that offset, and (1, offset) its shape.
_START_FEATURES = (
    *([(0, 0)], [(0, -1)], [(0, -2)], [(0, 1)], [(0, 2)], [(0, -2), (0, -1)]),
    *([(1, 0)], [(1, -1), (1, 0)], [(1, 0), (1, 1)], [(0, -1), (1, 0)], [(1, 0), (1, 1), (1, 2)]),
)
_END_FEATURES = ([(0, 0)], [(0, 1)], [(1, 1)], [(1, 0), (1, 1)], [(0, 1), (1, 2)])
_REACH = 2

# What is believed before any answer has been seen: the score of a word that is a mark, that the answer already has,
# that follows such a word (the key, or the value before), and that is a number or has a capital.
_START_PRIOR = (-3.0, -2.0, 1.0, 1.0)
# The log-odds that a value ends before a mark, a capital, any other word, and the end of the passage.
_END_PRIOR = (1.2, -0.3, 0.6, 3.0)

Floats = NDArray[np.float64]


def _shape(word: bytes) -> bytes:
    if word[:1].isdigit():
        return _NUMBER.sub(b"0", word)
    if word[:1].isalpha() or word[0] > 127:
        letters = word.decode(errors="ignore")
        return b"AA" if letters[:2].isupper() else b"Aa" if letters[:1].isupper() else b"a"
    return word


def _hashes(words: list[bytes]) -> list[int]:
    return [zlib.crc32(word.lower()) for word in words]


class Passage:
    """The words of a message, with their features."""

    def __init__(self, message: str) -> None:
        self.text = message[-_LONGEST_PASSAGE:].encode(errors="replace")[-_LONGEST_PASSAGE:]
        matches = list(_WORD.finditer(self.text))
        words = [match[0] for match in matches]
        shapes = list(map(_shape, words))
        self.starts = [match.start() for match in matches]
        self.word_starting = {match.start(): index for index, match in enumerate(matches)}
        self.word_ending = {match.end(): index for index, match in enumerate(matches)}
        hashes = _hashes(words)
        self._kinds = {word: kind for kind, word in enumerate(dict.fromkeys(hashes))}
        self._kind_of_word = np.array([self._kinds[word] for word in hashes], np.intp)
        table = np.zeros((2, len(words) + 2 * _REACH), np.uint64)
        table[:, _REACH:-_REACH] = hashes, [zlib.crc32(shape) for shape in shapes]
        self.start_features, self.end_features = _features(table, _START_FEATURES), _features(table, _END_FEATURES)
        self._is_mark = np.array([not shape[:1].isalnum() for shape in shapes], bool)
        self._stands_out = np.array([shape[:1] in b"A0" for shape in shapes], bool)
        kinds = [0 if not shape[:1].isalnum() else 1 if shape[:1] == b"A" else 2 for shape in shapes[1:]]
        self.kind_after = [*kinds, 3]

    def signs(self, answer: bytes) -> Floats:
        """For each word, the four things that `_START_PRIOR` weighs."""
        words = _hashes(_WORD.findall(answer[-_RECENT_ANSWER:].replace(b"_", b" ")))
        written = np.zeros(len(self._kinds), bool)
        written[[self._kinds[word] for word in words if word in self._kinds]] = True
        is_written = written[self._kind_of_word] & ~self._is_mark
        follows = np.zeros_like(is_written)
        follows[1:] = is_written[:-1]
        follows[2:] |= is_written[:-2] & self._is_mark[1:-1]
        return np.stack([self._is_mark, is_written, follows, self._stands_out], axis=1).astype(np.float64)

    def places(self, start: bytes) -> list[int]:
        """The words at which the text goes on with `start`."""
        found, offset = list[int](), -1
        while len(found) < _MOST_PLACES and (offset := self.text.find(start, offset + 1)) >= 0:
            if offset in self.word_starting:
                found.append(self.word_starting[offset])
        return found


def _features(table: NDArray[np.uint64], features: tuple[list[tuple[int, int]], ...]) -> NDArray[np.intp]:
    count = table.shape[1] - 2 * _REACH
    columns = np.tile(np.arange(1, len(features) + 1, dtype=np.uint64), (count, 1))
    for column, parts in zip(columns.T, features, strict=True):
        for row, offset in parts:
            column[:] = column * np.uint64(0x9E3779B97F4A7C15) + table[row, _REACH + offset :][:count]
    return (columns % np.uint64(_WEIGHTS)).astype(np.intp)


class Forecast(NamedTuple):
    following: bytes
    """What comes next in the passage."""
    is_whole: bool
    """The value is expected to end with that."""
    goes_on: float
    closes: float


class ValueFinder:
    """For one field. `answer` is always the text before its value."""

    def __init__(self) -> None:
        self._start_weights, self._end_weights = np.zeros((2, _WEIGHTS), np.float32)
        self._sign_weights, self._end_odds = np.array(_START_PRIOR), list(_END_PRIOR)
        self._elsewhere = 1.0  # The score of a value that is not copied.

    def starts(self, passage: Passage, answer: bytes) -> Floats:
        """The chance of each word to be the value's first. What they lack of 1 is the chance that none is."""
        return self._chances(passage, passage.signs(answer))

    def _chances(self, passage: Passage, signs: Floats) -> Floats:
        scores = self._start_weights[passage.start_features].sum(axis=1) + signs @ self._sign_weights
        highest = scores.max(initial=self._elsewhere)
        chances: Floats = np.exp(scores - highest)
        return chances / (float(chances.sum()) + math.exp(self._elsewhere - highest))

    def forecast(self, passage: Passage, starts: Floats, value: bytes) -> Forecast | None:
        """None if `value`, which is what has been written, is not from the passage."""
        places = passage.places(value) if value else [int(starts.argmax())] if len(starts) else []
        if not places:
            return None
        first = max(places, key=starts.__getitem__)
        end = passage.starts[first] + len(value)
        if not value:
            return Forecast(*self._rest(passage, first, end), float(starts[first]), 0.0)
        share = float(starts[first] / starts[places].sum()) if starts[first] else 1 / len(places)
        last = passage.word_ending.get(end)
        closes = 0.0 if last is None else self._closing(passage, first, last)
        return Forecast(*self._rest(passage, first, end), share * (1 - closes), closes)

    def _rest(self, passage: Passage, first: int, offset: int) -> tuple[bytes, bool]:
        """Enough for one token. The end matters, since a last mark can share its token with the closing quote."""
        for end in range(offset + 1, offset + _LONGEST_MARKS + 1):
            last = passage.word_ending.get(end)
            if last is not None and self._closing(passage, first, last) > 0.5:
                return passage.text[offset:end], True
        return passage.text[offset : offset + _LONGEST_TOKEN], False

    def learn(self, passage: Passage, answer: bytes, value: bytes) -> None:
        """One step of gradient descent for each model."""
        places = passage.places(value) if value else []
        places = [first for first in places if passage.starts[first] + len(value) in passage.word_ending]
        signs = passage.signs(answer)
        starts = self._chances(passage, signs)
        wanted = np.zeros_like(starts)
        if places:
            wanted[places] = (starts[places] + 1e-9) / (starts[places] + 1e-9).sum()
            self._learn_end(passage, int(wanted.argmax()), len(value))
        step = _START_RATE * (wanted - starts)
        features = passage.start_features
        self._start_weights += np.bincount(features.ravel(), step.repeat(features.shape[1]), _WEIGHTS)
        self._sign_weights += step @ signs
        self._elsewhere -= 4 * float(step.sum())

    def _learn_end(self, passage: Passage, first: int, size: int) -> None:
        last = passage.word_ending[passage.starts[first] + size]
        for word in range(max(first, last - 8), last + 1):
            step = _END_RATE * ((word == last) - self._closing(passage, first, word))
            self._end_weights[[*passage.end_features[word], (word - first) % _WEIGHTS]] += step
            self._end_odds[passage.kind_after[word]] += step

    def _closing(self, passage: Passage, first: int, last: int) -> float:
        """The value's length in words is a feature too."""
        odds = self._end_weights[passage.end_features[last]].sum() + self._end_weights[(last - first) % _WEIGHTS]
        return (1 + math.tanh((float(odds) + self._end_odds[passage.kind_after[last]]) / 2)) / 2
