"""Leads the answer along a text that recovery has settled on, from whichever open position it parts at."""

import itertools

from localgen.decoding.path import OpenPath, Position
from localgen.decoding.recovery import reports
from localgen.decoding.recovery.respelling import Respeller
from localgen.decoding.recovery.rollouts import Rollout
from localgen.prompting.tokenizer import Tokenizer
from localgen.runtime.passes import Logits

_LIKELIER = 64
_LONGEST_DRAFT = 32


class Intent:
    def __init__(self, path: OpenPath, tokenizer: Tokenizer, respeller: Respeller) -> None:
        self._path, self._tokenizer, self._respeller = path, tokenizer, respeller
        self._text = self._forced_after = b""
        self._ends = False
        self._own_logits: Logits | None = None
        self._attempts: set[tuple[int, int]] = set()

    def redirect(
        self,
        text: bytes,
        wanted: bytes,
        warning: tuple[str, str] | None = None,
        *,
        ends: bool = False,
        own: Rollout | None = None,
    ) -> Position | None:
        """Makes the answer so far `text` in place of `wanted`, and returns the position from which it differs.

        None if that comes too late, is not allowed, does not fit the budget, or has been tried. With `own`, which is a
        rollout at the last position, the model reads the rollout's tokens in place of the new ones.
        """
        later = reversed(self._path.positions)
        start = next((position for position in later if text.startswith(position.place.text)), None)
        if start is None or start.is_prefix or start.state.matcher is None or not self._path.may_return_to(start):
            return None
        followed = self._respeller.follow(start.place, start.state.matcher, text[start.offset :])
        attempt = start.index, hash(text)
        if (
            followed.refused
            or attempt in self._attempts
            or not start.state.affords(text[start.offset :], followed.matcher)
        ):
            return None
        self._attempts.add(attempt)
        self._text, self._forced_after = followed.place.text, followed.matcher.forced_bytes()
        self._ends = ends and followed.matcher.can_finish
        # ` ["` is one token. After ` [` and `"` the model would be in a state that it never saw in training.
        before = next(later, None)
        own_tokens = own.tokens if own else ()
        if before and self._merges(before, start):
            start, own_tokens = before, (before.token, *own_tokens)
        self._path.step_back(start)
        self._own_logits = own.logits if own else None
        if own:
            self._path.view.substitute(self._text, own_tokens)
        start.children.clear()
        note = start.note
        note.preferred, note.excused = (), True
        note.wanted, note.warning = note.wanted or reports.shown(wanted), warning or note.warning
        return start

    def _merges(self, before: Position, start: Position) -> bool:
        may_change = before.is_choice and before.kind != "steered" and self._path.may_return_to(before)
        is_longer = len(self._piece(self._token(before))) > start.offset - before.offset
        return may_change and is_longer and self._path.view.reads_as_it_is(before.index)

    def lend_logits(self, position: Position) -> None:
        """Within the model's own spelling there is no point that matches this position."""
        if self._own_logits is not None and position.logits is None and self.covers(position):
            position.logits, position.note.borrowed_logits = self._own_logits, True

    def covers(self, position: Position) -> bool:
        return position.offset < len(self._text) + self._ends and self._text.startswith(position.place.text)

    def tokens(self, position: Position) -> tuple[int, ...]:
        """Those that go on with the text at a position which it covers."""
        if position.offset == len(self._text):
            return tuple(self._tokenizer.vocabulary.end_tokens)
        rest, usual = self._text[position.offset :], self._token(position)
        # Tokens such as `"},` and `"}]` decide what comes next, which is for the model to say.
        longer = () if rest[-1:].isalnum() or self._own_logits is not None else self._starting_with(position, (rest,))
        return longer if usual is None else (*longer, usual)

    def closers(self, position: Position) -> tuple[int, ...]:
        """The tokens that end a number, or an answer that is not JSON."""
        marks = self._starting_with(position, (b",", b"]", b"}", b"\n")) if position.place.container else ()
        return *marks, *filter(position.state.ends, self._tokenizer.vocabulary.end_tokens)

    def _starting_with(self, position: Position, starts: tuple[bytes, ...]) -> tuple[int, ...]:
        """Of the likelier allowed tokens."""
        return tuple(token for token in position.row.best_allowed(_LIKELIER) if self._piece(token).startswith(starts))

    def expected(self, position: Position) -> list[int]:
        """A draft of the rest of the text."""
        if not self.covers(position):
            return []
        return self._tokenizer.continuation(position.state.recent, self._text[position.offset :])[:_LONGEST_DRAFT]

    def _token(self, position: Position) -> int | None:
        rest, state = self._text[position.offset :] + self._forced_after, position.state
        usual = self._tokenizer.continuation(state.recent, rest)[:1]
        single = [self._tokenizer.byte_tokens[byte] for byte in rest[:1] if byte in self._tokenizer.byte_tokens]
        return next(filter(state.allows, itertools.chain(usual, single)), None)

    def _piece(self, token: int | None) -> bytes:
        return b"" if token is None else self._tokenizer.vocabulary.pieces[token]
