"""Finds out what the model wants at a conflict by a rollout: it writes a few tokens with no mask."""

import re
from dataclasses import dataclass

from localgen.decoding.key_orders import KeyOrders
from localgen.decoding.path import Position
from localgen.decoding.place import BLANKS, Place
from localgen.decoding.recovery.respelling import Respelled, Respeller, is_unsettled_number
from localgen.decoding.recovery.scope import after_number_and_comma, after_stray_quote
from localgen.decoding.sequence import SequenceState
from localgen.runtime.cache import Query
from localgen.runtime.jobs import Steps
from localgen.runtime.passes import Logits

_MOST_TOKENS = 5
_MOST_TOKENS_OF_LAYOUT = 16
_MOST_TOKENS_FOR_A_KEY = 32
_VALUE = rb'\s*:\s*("([^"\\]|\\.)*"|[-\w.+]+(?=[\s,}])|\[[^][{}]*\]|\{[^][{}]*\})'
# A model that is asked for a bare number often puts it in an object of its own: `{"length": 30}`.
_WRAPPER = re.compile(rb'\s*(```\w*\s*)?(\{\s*("[^"]*("\s*:?)?)?)?')
_NEXT_KEY = re.compile(rb',\s*(?:"(.*))?', re.DOTALL)


@dataclass(frozen=True)
class Rollout:
    """The model's own text from a position on."""

    place: Place
    text: bytes
    ends: bool
    """The model would end its answer after it."""
    followed: Respelled
    tokens: tuple[int, ...]
    logits: Logits
    """Those that the last token was taken from."""

    @property
    def differs_in_layout(self) -> bool:
        """Whether it is allowed JSON but for a line break and the blanks around it."""
        place, _, refused, altered = self.followed
        breaks = b"\n" in self.text and not self.text[-1:].isspace() and place.text != self.place.text + self.text
        return place.is_json and breaks and self.progresses and not (refused or altered or self.ends)

    @property
    def progresses(self) -> bool:
        """Whether the constraint allows some spelling of its start."""
        return len(self.followed.place.text) > len(self.place.text)

    @property
    def number_start(self) -> int:
        """The offset of the number that it begins or goes on with, if it does."""
        goes_on = self.place.mode == "bare" or (self.text[:1].isdigit() and after_number_and_comma(self.place))
        return self.place.start if goes_on else len(self.place.text)

    @property
    def number(self) -> bytes:
        return b"" if self.place.quoted else (self.place.text[self.number_start :] + self.text).lstrip()

    @property
    def is_number(self) -> bool:
        return bool(re.match(rb"\s*(-?\d|-$)", self.text))

    @property
    def value(self) -> bytes:
        """The model's version of the value that the constraint refuses, as far as it goes."""
        place = self.followed.place
        return self.place.value + self.text if place.start == self.place.start else place.value + self.followed.refused

    def skipped_keys(self, orders: KeyOrders) -> dict[bytes, int]:
        """Those that it may be going back to."""
        place, refused = self.followed.place, self.followed.refused
        if refused and place.mode == "key":
            begun = place.value + refused
        elif not place.quoted and (match := _NEXT_KEY.fullmatch(refused)):
            begun = match[1] or b""
        else:
            return {}
        skipped = orders.skipped(place.container).items()
        return {key: at for key, at in skipped if (key + b'"').startswith(begun) or begun.startswith(key + b'"')}

    def names(self, key: bytes) -> bool:
        return b'"%s"' % key in self.place.text[-len(key) - 1 :] + self.text

    def member(self, key: bytes) -> re.Match[bytes] | None:
        """The key with its whole value, if the model has written that."""
        pattern = re.compile(b'"%s"' % re.escape(key) + _VALUE)
        return pattern.search(self.place.text + self.text, max(len(self.place.text) - len(key) - 1, 0))

    def reordered(self, key: bytes, offset: int) -> bytes:
        """The answer with `key` before the one at `offset`. If its value is too long to read, all after it goes."""
        text = self.place.text + self.text
        if member := self.member(key):
            return text[: offset - 1] + member[0] + b", " + text[offset - 1 : member.start()].rstrip(BLANKS + b",")
        return text[:offset] + key + b'"'


class RolloutReader:
    def __init__(self, sequence: SequenceState, respeller: Respeller) -> None:
        self._tokens, self._respeller = sequence.tokens, respeller
        self._pieces = sequence.tokenizer.vocabulary.pieces
        self._orders = sequence.request.call.key_orders

    def read(self, position: Position, first: int, *, to_next_mark: bool) -> Steps[Rollout]:
        """Each token after the first costs a forward pass, so it reads only until the meaning is clear.

        With `to_next_mark` it reads past blanks even where what follows them is forced.
        """
        tokens, logits = [first], position.logits
        assert logits is not None
        while True:
            rollout = self._rollout(position, tokens, logits)
            goes_on = self._is_unclear(rollout, position, len(tokens)) or _lacks_mark(rollout, to_next_mark)
            if rollout.ends or len(tokens) >= position.state.remaining or not goes_on:
                return rollout
            query = Query([*self._tokens.tokens, *tokens], aside=len(tokens) == 1)
            yield from self._tokens.ask([query])
            logits = query.logits[0]
            tokens.append(int(logits.argmax()))

    def _rollout(self, position: Position, tokens: list[int], logits: Logits) -> Rollout:
        place, matcher = position.place, position.state.matcher
        assert matcher is not None
        text, ends = b"".join(self._pieces[token] for token in tokens), not self._pieces[tokens[-1]]
        if ends and place.quoted and b'"' not in text:
            text += b'"'
        if place.is_json and not place.text and not matcher.forced_bytes() and (wrapper := _WRAPPER.match(text)):
            text = text[wrapper.end() :] if self._respeller.after(matcher, b"{") is None else text
        return Rollout(place, text, ends, self._respeller.follow(place, matcher, text), tuple(tokens), logits)

    def _is_unclear(self, rollout: Rollout, position: Position, size: int) -> bool:
        place, matcher, refused, altered = rollout.followed
        if keys := rollout.skipped_keys(self._orders):
            return size < _MOST_TOKENS_FOR_A_KEY and not any(map(rollout.member, keys))
        if size >= (_MOST_TOKENS if rollout.place.text else _MOST_TOKENS_OF_LAYOUT) or place.quoted:
            return False
        if is_unsettled_number(rollout.number) or (rollout.text == b" " and after_stray_quote(rollout.place)):
            return True
        if not position.has_choice:
            return False
        if refused:  # Is a mark the end of the answer, or does the text go on?
            return not place.is_json and matcher.can_finish and not re.search(rb"[\w\n\x80-\xff]", refused)
        if not rollout.progresses:
            return not position.state.tail
        if altered and not rollout.place.value and re.search(rb"[\w ]$", rollout.text):  # `No` may start `No doubt`.
            return True
        return rollout.text[-1:].isspace() and not matcher.forced_bytes() and not matcher.must_finish


def _lacks_mark(rollout: Rollout, to_next_mark: bool) -> bool:
    """Whether it stops where a line break may follow, or in the blanks after one."""
    opens = rollout.text[-1:] in (b"{", b"[") and (to_next_mark or b"\n" in rollout.text)
    is_open = opens or (to_next_mark and rollout.text[-1:].isspace())
    place, _, refused, _ = rollout.followed
    return (
        is_open and place.is_json and not refused and not place.quoted and len(rollout.tokens) < _MOST_TOKENS_OF_LAYOUT
    )
