"""The end of an answer that is still open: tokens that the model has read, but the caller has not been given."""

import math
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from localgen.decoding import masks
from localgen.decoding.budget import BudgetState
from localgen.decoding.logits import MaskedLogits
from localgen.decoding.model_view import ModelView
from localgen.decoding.place import Place
from localgen.decoding.results import TokenKind, Trace
from localgen.decoding.sequence import SequenceState
from localgen.lazy import cached_property
from localgen.runtime.passes import Logits, Mask

if TYPE_CHECKING:
    from localgen.runtime.sampler import Sampler

_FEW_TOKENS = 64
_FREE_STEPS_BACK = 32
_TOKENS_A_STEP_BACK = 3


@dataclass(frozen=True)
class Known:
    """Tokens that need no choice: the caller's prefix, then forced ones. The model next has a say at `rest`."""

    steps: Sequence[BudgetState]
    rest: BudgetState
    prefix_size: int = 0
    start: Place | None = None
    """Where the choice that they follow left the answer."""
    from_list: bool = False
    """That choice was the model's favourite, and one of few."""


@dataclass
class Note:
    """What recovery has found at one position."""

    text_seen: bool = False
    logits_seen: bool = False
    borrowed_logits: bool = False
    """It lies in a stretch that the model reads in its own spelling, and has the logits from the end of that."""
    preferred: tuple[int, ...] = ()
    """The tokens that write what the model meant."""
    cost: float = 0.0
    """The logarithm of how much likelier the model found a forbidden text than the best allowed token."""
    excused: bool = False
    """What the mask removed differs from what it kept only in spelling, or lies outside any value."""
    first_choice: int | None = None
    """The token that a step back gave up."""
    wanted: str = ""
    warning: tuple[str, str] | None = None
    """A JSON Pointer, and what happened there."""

    def diverts(self, token: int) -> bool:
        """Whether taking `token` leaves the model's own way."""
        return bool(self.wanted) and (token != self.first_choice or bool(self.preferred))


@dataclass(eq=False)
class Position:
    """The point before one token."""

    index: int
    state: BudgetState
    place: Place
    known: Known
    known_index: int = 0
    """How many of `known` lie before it."""
    choices_before: int = 0
    logits: Logits | None = None
    token: int = -1
    kind: TokenKind = "free"
    drafted: bool = False
    trace: Trace | None = None
    logprob: float = 0.0
    note: Note = field(default_factory=Note)
    children: dict[int, "Position"] = field(default_factory=dict)
    """Where each token that has been tried here leads."""

    @classmethod
    def first(cls, state: BudgetState, place: Place, prefix: Iterable[int]) -> "Position":
        given = state.follow(prefix)
        forced, rest = (given[-1] if given else state).forced()
        return cls(0, state if given or forced else rest, place, Known([*given, *forced], rest, len(given)))

    @property
    def is_choice(self) -> bool:
        return self.known_index == len(self.known.steps)

    @property
    def has_choice(self) -> bool:
        """Whether the model picks here among tokens that go on, rather than having to end."""
        return self.is_choice and not self.state.must_finish

    @property
    def is_prefix(self) -> bool:
        return self.known_index < self.known.prefix_size

    @property
    def offset(self) -> int:
        return len(self.place.text)

    @cached_property
    def mask(self) -> Mask:
        return self.state.mask()

    @cached_property
    def row(self) -> MaskedLogits:
        assert self.logits is not None
        return MaskedLogits(self.logits, self.mask)

    @cached_property
    def favourite(self) -> int:
        assert self.logits is not None
        return int(self.logits.argmax())

    @property
    def in_conflict(self) -> bool:
        """Whether the mask forbids the model's favourite."""
        return not masks.holds(self.mask, self.favourite)

    def forget_logits(self) -> None:
        self.logits, self.note.borrowed_logits = None, False
        for name in ("row", "favourite"):
            vars(self).pop(name, None)

    def gap(self) -> float:
        """The logarithm of how much likelier the favourite is than the best allowed token."""
        assert self.logits is not None
        return float(self.logits[self.favourite] - self.logits[self.row.best_allowed(1)[0]])

    def confidence(self) -> float:
        """The log-probability of the token taken, which counts what the mask removed unless that was harmless."""
        if self.kind == "forced":
            return -self.note.cost if self.place.quoted else 0.0
        if self.note.warning or not self.note.excused:
            return self.row.unmasked_logprob(self.token)
        return max(self.row.logprob(self.token), self.row.unmasked_logprob(self.favourite))

    def child(self, step: BudgetState, piece: bytes) -> "Position":
        if step.token not in self.children:
            place, known, at = self.place.after(piece), self.known, self.known_index + 1
            if self.is_choice:
                from_list = not self.in_conflict and masks.holds_fewer(self.mask, _FEW_TOKENS)
                known, at = Known(*step.forced(), start=place, from_list=from_list), 0
            state = step if at < len(known.steps) else known.rest
            choices = self.choices_before + self.is_choice
            self.children[step.token] = Position(self.index + 1, state, place, known, at, choices)
        return self.children[step.token]


class OpenPath:
    """Keeps the positions, the model's tokens and the sampler's penalties in step."""

    def __init__(self, first: Position, sequence: SequenceState, sampler: "Sampler", first_key: int) -> None:
        """The random numbers at a position are keyed by `first_key` and its index."""
        self.positions = deque([first])
        self._tokens, self._sampler, self._first_key = sequence.tokens, sampler, first_key
        self.view = ModelView(sequence.tokens, sequence.tokenizer, sequence.context)
        self._chosen: list[int] = []
        self._steps_back = 0

    @property
    def last(self) -> Position:
        """The position whose token is still to be taken."""
        return self.positions[-1]

    @property
    def previous(self) -> Position | None:
        return self.positions[-2] if len(self.positions) > 1 else None

    def at(self, offset: int) -> Position | None:
        """The open position whose token holds the byte at `offset`."""
        return next((position for position in reversed(self.positions) if position.offset <= offset), None)

    def sample(self, position: Position, mask: Mask, bias: Mapping[int, float]) -> int | None:
        """None if the mask is empty."""
        logits = position.logits
        assert logits is not None
        if any(bias.values()):
            logits = logits.copy()
            logits[list(bias)] += list(bias.values())
        # Filling the chain with candidates takes far longer than seeing that it would change nothing.
        if self._sampler.takes_favourite:
            best = position.favourite if logits is position.logits else int(logits.argmax())
            if math.isfinite(logits[best]) and masks.holds(mask, best):
                return best
        self._sampler.penalize(self._chosen, position.choices_before)
        return self._sampler.sample(logits, mask, self._first_key + position.index)

    def take(self, step: BudgetState, kind: TokenKind, piece: bytes) -> Position:
        position = self.last
        position.token, position.kind = step.token, kind
        if position.is_choice:
            position.drafted = self._tokens.expects(step.token)
            self._chosen[position.choices_before :] = [step.token]
        self.positions.append(position.child(step, piece))
        self.view.append(step.token, self.last.place.text)
        return self.last

    def may_return_to(self, position: Position) -> bool:
        """Steps back are paid for with released tokens, so the answer ends whatever the model and the budget do."""
        earned = _FREE_STEPS_BACK + self.positions[0].index // _TOKENS_A_STEP_BACK
        return position is self.last or self._steps_back < earned

    def step_back(self, position: Position) -> None:
        self._steps_back += position is not self.last
        self.view.rewind(position.index)
        if position.note.borrowed_logits:
            position.forget_logits()
        while self.last is not position:
            self.positions.pop()

    def forget_logits_before(self, choices: int) -> None:
        """Rows are large, and a loop keeps hundreds of positions open."""
        for position in self.positions:
            if position.choices_before >= choices:
                break
            position.forget_logits()
