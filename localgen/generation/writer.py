"""The decoding loop: writes a thought or an answer, one token at a time."""

import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from localgen.errors import GenerationError
from localgen.generation import masks
from localgen.generation.cursor import Cursor
from localgen.generation.drafting import Drafter
from localgen.generation.jobs import Load, Steps
from localgen.generation.output import Output
from localgen.generation.results import FinishReason, TokenKind
from localgen.generation.scores import Row
from localgen.runtime.cache import Query
from localgen.runtime.passes import Logits, Mask

if TYPE_CHECKING:
    from localgen.runtime.sampler import Sampler

_SECOND_CHOICES = 3  # Tried before the budget takes the plan's token.
_TRACED_AT_ONCE = 32
_LOWEST_BIAS = -1e6  # An infinite one could leave the mask with no finite logit.


@dataclass
class Tape:
    """The tokens that the model has been given, and the logits that have been computed ahead of them."""

    tokens: list[int]
    bias: dict[int, float]
    drafted: int = 0
    reused: int = 0
    """How many tokens the first query found in the cache."""
    first_answered: float | None = None
    _ahead: deque[int] = field(default_factory=deque)
    _rows: dict[int, Logits] = field(default_factory=dict)

    def extend(self, tokens: Iterable[int]) -> None:
        for token in tokens:
            self.tokens.append(token)
            if not self._ahead or self._ahead.popleft() != token:
                self._forget()

    def rewind(self, length: int) -> None:
        del self.tokens[length:]
        self._forget()

    def _forget(self) -> None:
        self._ahead.clear()
        self._rows.clear()

    def expects(self, token: int) -> bool:
        return bool(self._ahead) and self._ahead[0] == token

    def logits(self, ahead: Callable[[], list[tuple[int, bool]]] = list) -> Steps[Logits]:
        """For the next token. If that takes a pass, it also reads `ahead()`: pairs of a token and "row wanted"."""
        last = len(self.tokens) - 1
        if last not in self._rows:
            expected = ahead()
            rows = [last, *(last + offset for offset, (_, wanted) in enumerate(expected, 1) if wanted)]
            self._ahead = deque(token for token, _ in expected)
            query = Query([*self.tokens, *self._ahead][: rows[-1] + 1], rows)
            yield from self.ask([query])
            self._rows = dict(zip(rows, query.logits, strict=True))
        return self._rows[last]

    def ask(self, queries: list[Query]) -> Steps[None]:
        yield queries
        if self.first_answered is None:
            self.first_answered, self.reused = time.perf_counter(), queries[0].reused or 0
        if self.bias:
            tokens, biases = list(self.bias), np.maximum(list(self.bias.values()), _LOWEST_BIAS)
            for query in queries:
                for row in query.logits:
                    row[tokens] += biases


@dataclass
class Writer:
    tape: Tape
    output: Output
    sampler: "Sampler"
    load: Load
    spell: Callable[[int], bytes]
    on_token: Callable[[], None]
    first_position: int = 0
    """Keeps the random numbers of the thought apart from those of the answer."""
    drafter: Drafter | None = None
    trace: bool = False
    score: bool = False
    _written: int = 0

    def write(self, cursor: Cursor, prefix: Iterable[int] = ()) -> Steps[FinishReason]:
        known: deque[tuple[Cursor, TokenKind]] = deque((step, "free") for step in follow(cursor, prefix))
        forced, rest = (known[-1][0] if known else cursor).forced()
        steered = False
        while True:
            known.extend((step, "forced") for step in forced)
            while known and not self.output.stopped:
                row = None
                if self.trace or (self.score and known[0][1] != "forced"):
                    row = Row((yield from self._logits(known, rest)), cursor.mask())
                step, kind = known.popleft()
                self._emit(cursor, step.token, kind, row)
                cursor = step
            cursor = rest
            if self.output.stopped or cursor.must_finish:
                break
            logits = yield from self._logits(known, rest)
            mask = cursor.mask()
            chosen, kind = self._choose(cursor, logits, mask)
            steered |= kind == "steered"
            if chosen is None:
                return "shortened" if steered else "complete"
            self.sampler.accept(chosen.token)
            self.tape.drafted += self.tape.expects(chosen.token)
            forced, rest = chosen.forced()
            if self.drafter:
                self.drafter.learn(cursor, chosen.token, closed=bool(forced))
            self._emit(cursor, chosen.token, kind, Row(logits, mask) if self.trace or self.score else None)
            cursor = chosen
        if self.output.stopped:
            return "stop"
        return "length" if cursor.matcher is None else "shortened" if steered else "complete"

    def _choose(self, cursor: Cursor, logits: Logits, mask: Mask) -> tuple[Cursor | None, TokenKind]:
        """The cursor after the next token, or None to end here."""
        position = self.first_position + self._written
        token, favourite = self.sampler.sample(logits, mask, position)
        if token is None:
            raise GenerationError("the constraint allows no token here", text=self.output.text)
        kind: TokenKind = "free" if masks.holds(mask, favourite) else "overridden"
        for _ in range(1 + _SECOND_CHOICES):
            if cursor.ends(token):
                return None, kind
            if chosen := cursor.after(token):
                return chosen, kind
            mask, kind = masks.changed(mask, token, allowed=False), "steered"
            if (token := self.sampler.sample(logits, mask, position)[0]) is None:
                break
        return cursor.steered(), "steered"

    def _emit(self, cursor: Cursor, token: int, kind: TokenKind, row: Row | None) -> None:
        trace = row.trace(token, cursor.location, cursor.shared.tokenizer) if row and self.trace else None
        logprob = row.logprob(token) if row and kind != "forced" else 0.0
        piece = self.spell(token)
        self.output.add(token, piece, kind, trace, logprob)
        self.tape.extend([token])
        self._written += 1
        if self.drafter:
            self.drafter.extend(piece)
        self.on_token()

    def _logits(self, known: deque[tuple[Cursor, TokenKind]], rest: Cursor) -> Steps[Logits]:
        return self.tape.logits(lambda: self._look_ahead(known, rest))

    def _look_ahead(self, known: deque[tuple[Cursor, TokenKind]], rest: Cursor) -> list[tuple[int, bool]]:
        ahead = [(step.token, True) for step, _ in list(known)[:_TRACED_AT_ONCE]]
        if self.drafter and self.load.rewindable and len(ahead) == len(known) and not rest.must_finish:
            # Sequences that share a pass also share its fixed cost, so a hit saves each of them less.
            for step in self.drafter.propose(rest, self.load.token_cost * self.load.sequences):
                ahead += [(cursor.token, self.trace or cursor is step.cursors[-1]) for cursor in step.cursors]
        return ahead


def follow(cursor: Cursor, tokens: Iterable[int]) -> list[Cursor]:
    """The cursor after each token of a prefix that is known to be allowed and to fit."""
    steps = []
    for token in tokens:
        following = cursor.after(token)
        assert following is not None
        steps.append(cursor := following)
    return steps
