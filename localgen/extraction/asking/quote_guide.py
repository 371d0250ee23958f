"""Steers the answer to one question, and scores each quote by what the model would have written with no mask.

A quote's score is the probability that the model answers at all, times that of the least likely choice on its way
through the words. A product over all choices would count against scripts that take many tokens for a word.
"""

import math
import re
from collections import Counter

import numpy as np

from localgen.decoding import masks
from localgen.decoding.budget import TokenMatcher
from localgen.decoding.logits import log_sum
from localgen.decoding.path import Position
from localgen.decoding.place import Container, Place
from localgen.decoding.recovery.loops import Loops, repeated_items
from localgen.extraction.asking import thresholds
from localgen.extraction.asking.quoting_matcher import QuotingMatcher, TokenTable, path_in, quote_at
from localgen.extraction.asking.spellings import Chances, SpellingPool
from localgen.extraction.questions import FieldQuestion
from localgen.extraction.slots import KeyPath, Slot
from localgen.extraction.spans import Quotable
from localgen.extraction.windows import Window

_BANNED, _TINY = -1e4, 1e-300
_MOST_REPEATS = 12  # Items that are the same as earlier ones, letter for letter.
_CLOSES = re.compile(rb'[]}"]')
_REFUSAL = re.compile(rb'\s*\[?(n|\]|"")')


class QuoteGuide:
    def __init__(self, question: FieldQuestion, root: Slot, window: Window, table: TokenTable) -> None:
        self._question, self._root, self._window, self._table = question, root, window, table
        self._scores: dict[KeyPath, float] = {}
        """For each quote and judgement, the probability of its least likely choice."""
        self._entered: dict[KeyPath, float] = {}
        """For each value and item, the probability that the model would have written one there."""
        self._chances: Chances = {}
        self._going_on = 1.0
        self._written, self._misses = Counter[tuple[KeyPath, bytes]](), Counter[KeyPath]()
        self._loops, self._pool = Loops(b""), SpellingPool(table)

    def score(self, path: KeyPath) -> float:
        """A list that was begun or continued in doubt goes on with whatever is left, so that doubt stays."""
        steps = [(*path[:-1], index) for index in range(path[-1] + 1)] if path and isinstance(path[-1], int) else [path]
        return min(self._entered.get(each, 1.0) for each in steps) * self._scores.get(path, 1.0)

    def narrow(self, matcher: TokenMatcher) -> QuotingMatcher:
        return QuotingMatcher(matcher, self._table, self._source_at)

    def bias(self, position: Position) -> dict[int, float]:
        logits, place = position.logits, position.place
        assert logits is not None
        total = log_sum(logits)
        self._chances = self._pool.chances(position, total)
        wishes, banned = dict(self._chances), list[int]()
        if place.mode == "string":
            banned += self._weigh_string(position, wishes)
        elif place.mode == "between" and place.text.rstrip()[-1:] in b":[,":
            banned += self._weigh_opening(position, wishes)
        banned += self._weigh_going_on(position, wishes)
        raised = {token: math.log(max(wish, _TINY)) - (float(logits[token]) - total) for token, wish in wishes.items()}
        return raised | dict.fromkeys(banned, _BANNED)

    def logprob(self, position: Position, following: Position) -> float:
        """Scores are kept by path instead: one token may end a value and begin the next."""
        place, after, quote = position.place, following.place, quote_at(position)
        if position.is_choice and (quote or (after.mode == "bare" and place.mode != "bare") or place.mode == "string"):
            path = _path(place if place.mode == "string" else after)
            if not (slot := self._slot_at(path)) or not slot.freeform:
                chance = min(self._chances.get(position.token, 0.0), 1.0)
                self._scores[path] = min(self._scores.get(path, 1.0), chance)
        if quote and (after.mode, after.start) != ("string", place.start):
            self._note_quote(_path(place), place.value, len(quote.starts))
        if position.is_choice and (array := _array_of(place)) and _goes_on(array, after):
            self._entered[(*path_in(array.parent), array.size + 1)] = self._going_on
        return 0.0

    def _slot_at(self, path: KeyPath) -> Slot | None:
        slot: Slot | None = self._root
        for key in path:
            slot = slot if slot is None or slot.freeform else slot.child(key)
        return slot

    def _source_at(self, path: KeyPath) -> Quotable | None:
        slot = self._slot_at(path)
        return self._window.quotable(slot, path) if slot and slot.quoted else None

    def _is_asked(self, path: KeyPath) -> bool:
        """Whether it is the question's own quote, or the first of its list. That is written, and then weighed."""
        return self._question.is_quoted and path in (self._question.path, (*self._question.path, 0))

    def _weigh_opening(self, position: Position, wishes: Chances) -> list[int]:
        """All that is no refusal counts as an answer, though the mask forbids it, as it does a bare `26`."""
        place, pieces = position.place, self._table.pieces
        if place.container and place.container.expects_key:
            return []
        path = _path(place)
        if not (slot := self._slot_at(path)) or slot.freeform or not (slot.quoted or slot.items or slot.is_record):
            return []
        allowed = _allowed(position, len(pieces))
        refusals = [token for token in allowed if _REFUSAL.match(pieces[token])]
        # A lone blank is how a number starts. A quotation mark after it is a spelling that the model does not know.
        blanks = [token for token in allowed if pieces[token].isspace()]
        starts = {pieces[token][:2] for token in allowed}
        if not (slot.quoted and b' "' in starts and (b" n" in starts or self._is_asked(path))):
            if max(wishes, key=wishes.__getitem__) in blanks:
                return []  # The choice comes after it.
            blanks = []
        answers = [token for token in wishes if token not in refusals and token not in blanks]
        if not refusals or not answers:
            return blanks
        if slot.kind and path == self._question.path and not self._question.is_optional:
            return blanks + refusals  # The schema says that it is there, and the text has one of its kind.
        refusing = sum(wishes.get(token, 0.0) for token in refusals)
        first = (*path, 0) if slot.items and not slot.quoted else path
        self._entered[first] = answering = self._entered.get(first, 1.0) * max(1 - refusing, 0.0)
        wishes[max(answers, key=wishes.__getitem__)] = 1 - refusing
        wishes[max(refusals, key=lambda token: wishes.get(token, 0.0))] = refusing
        return blanks + (refusals if self._is_asked(first) and answering >= thresholds.LEAST_IF_REQUIRED else [])

    def _weigh_string(self, position: Position, wishes: Chances) -> list[int]:
        place, pieces, quote, path = position.place, self._table.pieces, quote_at(position), _path(position.place)
        closers = [token for token in wishes if pieces[token].startswith(b'"') and not place.escaped]
        closing, is_empty = sum(wishes[token] for token in closers), quote is not None and not quote.size
        on_text = sum(wishes.values()) - (closing if is_empty else 0.0)
        if closers:
            factor = closing / max(wishes[token] for token in closers)
            wishes |= {token: wishes[token] * factor for token in closers}
            self._chances |= dict.fromkeys(closers, closing)
        is_lost = quote is not None and min(self._scores.get(path, 1.0), on_text) < thresholds.HOPELESS
        if is_lost or (quote is None and self._loops.in_text(place.value)):
            self._scores[path] = 0.0
            wishes |= {token: 1e3 * (1 + wishes.get(token, 0.0)) for token in self._marks(position)}
            return []
        return self._marks(position) if is_empty and (on_text > closing or self._is_asked(path)) else []

    def _marks(self, position: Position) -> list[int]:
        """The allowed tokens that close the string at once."""
        tokens = () if position.place.escaped else self._table.by_head.get(b"", ())
        return [token for token in tokens if masks.holds(position.mask, token)]

    def _weigh_going_on(self, position: Position, wishes: Chances) -> list[int]:
        """Keeps a list going while it brings new items from the text, and ends it when it does not."""
        place, pieces = position.place, self._table.pieces
        if (array := _array_of(place)) is None:
            return []

        def going_on(tokens: list[int]) -> list[int]:
            return [each for each in tokens if b"," in pieces[each] and _goes_on(array, place.after(pieces[each]))]

        if self._misses[path_in(array.parent)] >= self._most_misses(array) or repeated_items(array) >= _MOST_REPEATS:
            return going_on(_allowed(position, len(pieces)))
        more = going_on(list(wishes))
        ends = [each for each in wishes if _CLOSES.search(pieces[each]) and _stops(array, place.after(pieces[each]))]
        if more and ends:
            going, ending = (sum(wishes[token] for token in tokens) for tokens in (more, ends))
            self._going_on = going / (going + ending)
            best = max(wishes[token] for token in (*more, *ends))
            # A doubtful quote is weighed later. A doubtful object would be kept.
            chosen = more if self._going_on > (thresholds.LEAST if self._question.is_quoted else 0.5) else ends
            wishes[max(chosen, key=wishes.__getitem__)] = best * 1.001
        return []

    def _most_misses(self, array: Container) -> int:
        slot = self._slot_at((*path_in(array.parent), 0))
        return thresholds.MOST_MISSES * max(len(slot.properties) if slot else 1, 1)

    def _note_quote(self, path: KeyPath, text: bytes, places: int) -> None:
        key = tuple(step for step in path if isinstance(step, str)), text
        self._written[key] += 1
        is_miss = not text or self._written[key] > places or self._scores.get(path, 1.0) < thresholds.HOPELESS
        for array in (path[:depth] for depth, step in enumerate(path) if isinstance(step, int)):
            self._misses[array] = self._misses[array] + 1 if is_miss else 0


def _path(place: Place) -> KeyPath:
    container = place.container
    return path_in(container.parent if container and container.expects_key else container)


def _allowed(position: Position, size: int) -> list[int]:
    tokens: list[int] = np.flatnonzero(masks.unpack(position.mask, size)).tolist()
    return tokens


def _array_of(place: Place) -> Container | None:
    return next((container for container in place.containers() if container.is_array), None)


def _same_array(array: Container, place: Place) -> Container | None:
    return next((each for each in place.containers() if each.is_array and each.parent is array.parent), None)


def _stops(array: Container, after: Place) -> bool:
    """A model that meant to go on would have closed the item and written its comma in one token."""
    same = _same_array(array, after)
    return same is None or (after.mode == "between" and after.container is same and same.size == array.size)


def _goes_on(array: Container, after: Place) -> bool:
    return (same := _same_array(array, after)) is not None and same.size > array.size
