"""Steers the answer to one question, and measures how much of it the model would have written by itself.

The model's own choice between null and a string says little: it fills most absent fields and skips present ones. So
it is made to quote, and the probability that it gives to that quote with no mask decides whether the fact is there.
"""

import math
import re

import numpy as np

from localgen.decoding import masks
from localgen.decoding.budget import TokenMatcher
from localgen.decoding.logits import log_sum
from localgen.decoding.path import Position
from localgen.decoding.place import Place
from localgen.decoding.recovery.loops import Loops
from localgen.extraction.asking.list_watch import ListWatch
from localgen.extraction.asking.quoting_matcher import QuotingMatcher, TokenTable, path_in, quote_at
from localgen.extraction.asking.spellings import SpellingPool
from localgen.extraction.questions import FieldQuestion
from localgen.extraction.slots import KeyPath, Slot
from localgen.extraction.spans import Quotable, Shortlist
from localgen.extraction.windows import Window

_BANNED = -1e4
_HOPELESS = math.log(0.01)
_NULL_WEIGHT = 0.15  # The exponent of the probability that the model would have written anything but null.
_SHORT_QUOTE = 3  # Choices.
_NEVER = 1e-3  # A model that is less ready than this to answer may write null.
_REFUSAL = re.compile(rb' ?\[?(n|\]|"")')
_NULL = re.compile(rb" ?n")


class QuoteGuide:
    def __init__(self, question: FieldQuestion, root: Slot, window: Window, table: TokenTable) -> None:
        self._question, self._root, self._window, self._table = question, root, window, table
        self.for_null = 0.0
        """The probability that the model gave to null, where it was to judge."""
        self._scores: dict[int, float] = {}
        self._value_score, self._choices = 0.0, 0
        self._loops = Loops(b"")
        self._pool, self._lists = SpellingPool(table), ListWatch(question, table, len(window.text))

    def narrow(self, matcher: TokenMatcher) -> QuotingMatcher:
        return QuotingMatcher(matcher, self._table, self._source_at)

    def bias(self, position: Position) -> dict[int, float]:
        logits, place, pieces = position.logits, position.place, self._table.pieces
        assert logits is not None
        total = log_sum(logits)
        chances = self._pool.chances(position, total)
        banned = self._lists.going_on_in_vain(position)
        if place.mode == "string":
            banned += self._weigh_string(position, chances)
        elif self._is_opening(place):
            banned += self._weigh_opening(position, chances)
        elif place.mode == "between" and self._source_at(self._path(place)) is None:
            self._scores = {token: math.log(chance) for token, chance in chances.items() if _is_bare(pieces[token])}
            if self._is_asked(place):
                self.for_null += sum(chance for token, chance in chances.items() if _NULL.match(pieces[token]))
        else:
            self._scores = {}
        raised = {token: math.log(chance) - (float(logits[token]) - total) for token, chance in chances.items()}
        return raised | dict.fromkeys(banned, _BANNED)

    def logprob(self, position: Position, following: Position) -> float:
        place, score = position.place, 0.0
        if position.is_choice:
            score = self._scores.get(position.token, _HOPELESS if place.mode == "string" else 0.0)
        self._value_score += score
        self._choices += position.is_choice and place.mode == "string"
        if place.mode == "string" and (following.place.mode, following.place.start) != ("string", place.start):
            # An address has many places where it might have ended, and is no less there for that.
            score += self._value_score * (min(_SHORT_QUOTE / max(self._choices, 1), 1) ** 0.5 - 1)
            if (quote := quote_at(position)) is not None:
                self._lists.note(self._slot_at(self._path(place)), quote, place.value, self._value_score)
            self._value_score, self._choices = 0.0, 0
        return score

    def _slot_at(self, path: KeyPath) -> Slot | None:
        slot: Slot | None = self._root
        for key in path:
            slot = None if slot is None or slot.freeform else slot.child(key)
        return slot

    def _source_at(self, path: KeyPath) -> Quotable | None:
        slot = self._slot_at(path)
        return self._window.quotable(slot) if slot and slot.quoted else None

    def _path(self, place: Place) -> KeyPath:
        container = place.container
        return path_in(container.parent if container and container.expects_key else container)

    def _weigh_string(self, position: Position, chances: dict[int, float]) -> list[int]:
        """Returns the tokens to ban."""
        place, pieces, quote = position.place, self._table.pieces, quote_at(position)
        closers = [token for token in chances if pieces[token].startswith(b'"') and not place.escaped]
        closing = sum(chances[token] for token in closers)
        is_empty = quote is not None and not quote.size
        kept = sum(chances.values()) - (closing if is_empty else 0.0)
        eagerness = self._lists.eagerness(place.value)
        chances |= {token: chances[token] * eagerness for token in closers if b"," in pieces[token]}
        if closers:
            factor = closing / max(chances[token] for token in closers)
            chances |= {token: chances[token] * factor for token in closers}
        self._scores = {token: math.log(min(chance, 1.0)) for token, chance in chances.items()}
        if quote is not None and isinstance(quote.source, Shortlist) and kept:
            # Its spellings of one value compete with each other, which is no sign of doubt.
            self._scores = {token: (score + math.log(kept)) / 2 for token, score in self._scores.items()}
        is_lost = quote is not None and self._value_score + math.log(max(kept, 1e-300)) < _HOPELESS
        if is_lost or (quote is None and self._loops.in_text(place.value)):
            chances |= {token: 1e3 * (1 + chances.get(token, 0.0)) for token in self._marks(position)}
            return []
        repeats = self._lists.repeating(quote, chances) if quote and is_empty else []
        return repeats + (self._marks(position) if is_empty and self._is_asked(place) else [])

    def _marks(self, position: Position) -> list[int]:
        """The allowed tokens that close the string at once."""
        tokens = () if position.place.escaped else self._table.by_head.get(b"", ())
        return [token for token in tokens if masks.holds(position.mask, token)]

    def _is_asked(self, place: Place) -> bool:
        """Whether the value is the question's own, or the first item of its list."""
        return self._path(place) in (self._question.path, (*self._question.path, 0))

    def _is_opening(self, place: Place) -> bool:
        slot = self._question.slot
        is_made_to_answer = slot.quoted or (slot.items is not None and slot.items.quoted)
        expects_value = place.mode == "between" and place.text.rstrip()[-1:] in b":["
        return is_made_to_answer and expects_value and self._is_asked(place)

    def _weigh_opening(self, position: Position, chances: dict[int, float]) -> list[int]:
        pieces = self._table.pieces
        allowed = np.flatnonzero(masks.unpack(position.mask, len(pieces))).tolist()
        refusals = [token for token in allowed if _REFUSAL.match(pieces[token])]
        refusing = sum(chances.get(token, 0.0) for token in refusals)
        answering = max(1 - refusing / sum(chances.values()), 1e-300)
        self._scores = dict.fromkeys(allowed, _NULL_WEIGHT * math.log(answering))
        blanks = []
        if any(b'"' in pieces[token] for token in allowed):
            # A lone blank is how a number starts. A quotation mark after it is a spelling that the model does not know.
            blanks = [token for token in allowed if pieces[token].isspace()]
        return (refusals if answering > _NEVER else []) + blanks


def _is_bare(piece: bytes) -> bool:
    return piece.lstrip(b" [")[:1].isalnum()
