"""A place in the output: what the constraint allows there, and what the budget still affords."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Protocol, Self

from localgen.constraints import StepLimitError
from localgen.decoding import masks
from localgen.decoding.results import FinishReason
from localgen.errors import ConstraintError
from localgen.prompting.tokenizer import Tokenizer
from localgen.runtime.passes import Mask

_RECENT_BYTES = 32
_TAIL_TOKENS = 4  # How far back a longer token is looked for at the end of forced text.


class TokenMatcher(Protocol):
    """What decoding asks of a `Matcher`, so that another class can wrap one."""

    @property
    def can_finish(self) -> bool: ...
    @property
    def must_finish(self) -> bool: ...
    @property
    def location(self) -> str: ...
    def fork(self) -> Self: ...
    def allows(self, token: int) -> bool: ...
    def advance(self, token: int) -> None: ...
    def fill_mask(self, words: Mask) -> None: ...
    def forced_bytes(self) -> bytes: ...
    def allows_longer(self, prefix: bytes) -> bool: ...
    def completion(self) -> list[int]: ...
    def completion_size(self) -> int: ...


@dataclass
class Masker:
    """What all states of one sequence share: the tokens, the mask of free text, and the time spent on masks."""

    tokenizer: Tokenizer
    free_mask: Mask
    mask_seconds: float = 0.0


@dataclass(frozen=True, slots=True)
class BudgetState:
    """Immutable, so drafts and beams can branch from it. No step leads to a state that cannot finish in time."""

    masker: Masker
    matcher: TokenMatcher | None
    remaining: int
    held: tuple[int, ...] | None = None
    """A completion that fits. None while the shortest one would fit even at one byte a token."""
    token: int = -1
    """The token that led here."""
    recent: bytes = b""
    free_tokens: int = 0
    """How many tokens have been chosen since the last forced one."""
    tail: tuple[int, ...] = ()
    """The usual spelling of text that is forced, but that a longer token could overlap."""

    @property
    def can_finish(self) -> bool:
        return self.matcher is None or self.matcher.can_finish

    @property
    def must_finish(self) -> bool:
        return self.remaining == 0 if self.matcher is None else self.matcher.must_finish

    @property
    def location(self) -> str:
        return "" if self.matcher is None else self.matcher.location

    def ends(self, token: int) -> bool:
        return token in self.masker.tokenizer.vocabulary.end_tokens and self.can_finish

    def allows(self, token: int) -> bool:
        return masks.holds(self.masker.free_mask, token) if self.matcher is None else self.matcher.allows(token)

    def mask(self) -> Mask:
        if self.matcher is None:
            return self.masker.free_mask
        started = time.perf_counter()
        mask = masks.empty_mask(len(self.masker.tokenizer.vocabulary))
        self.matcher.fill_mask(mask)
        self.masker.mask_seconds += time.perf_counter() - started
        return mask

    def after(self, token: int, *, forced: bool = False) -> "BudgetState | None":
        """None if the answer could no longer be finished in time. Raises if the constraint forbids the token."""
        remaining, matcher, held = self.remaining - 1, self.matcher, None
        if remaining < 0:
            return None
        if matcher is not None:
            matcher = matcher.fork()
            matcher.advance(token)
            if self.held and self.held[0] == token:
                held = self.held[1:]
            # Forced text is part of every completion, so it uses up at least as many bytes as tokens.
            elif not (forced and self.held is None) and _completion_size(matcher) > remaining:
                held = self._fitting_completion(token, matcher)
                if held is None:
                    return None
        recent = (self.recent + self.masker.tokenizer.vocabulary.pieces[token])[-_RECENT_BYTES:]
        tail = self.tail[1:] if self.tail[:1] == (token,) else ()
        return BudgetState(
            self.masker, matcher, remaining, held, token, recent, 0 if forced else self.free_tokens + 1, tail
        )

    def affords(self, text: bytes, after: TokenMatcher) -> bool:
        """Whether the answer can still be finished in time after `text`, which leads to the matcher `after`."""
        if len(text) + (size := _completion_size(after)) <= self.remaining or size == math.inf:
            return size != math.inf
        return len(self.masker.tokenizer.continuation(self.recent, text)) + len(after.completion()) <= self.remaining

    def follow(self, tokens: Iterable[int]) -> list["BudgetState"]:
        """The state after each token of a prefix that is known to be allowed and to fit."""
        steps, state = [], self
        for token in tokens:
            following = state.after(token)
            assert following is not None
            steps.append(state := following)
        return steps

    def ending(self, *, by_model: bool, steered: bool) -> FinishReason:
        """Why an answer that stops here is over. `by_model` says that it took an end token."""
        if self.matcher is None and not by_model:
            return "length"
        return "shortened" if steered else "complete"

    def _fitting_completion(self, token: int, after: TokenMatcher) -> tuple[int, ...] | None:
        try:
            if len(completion := after.completion()) < self.remaining:
                return tuple(completion)
        except StepLimitError:
            raise
        except ConstraintError:
            pass
        plan = self.plan()  # It may not have been spelled out before now.
        return plan[1:] if plan[:1] == (token,) else None

    def plan(self) -> tuple[int, ...]:
        """A completion that fits the budget."""
        if self.held is not None or self.matcher is None:
            return self.held or ()
        return tuple(self.matcher.completion())

    def steered(self) -> "BudgetState | None":
        """One step along the plan; None at its end."""
        plan = self.plan()
        return replace(self, held=plan).after(plan[0]) if plan else None

    def forced(self) -> tuple[list["BudgetState"], "BudgetState"]:
        """The state after each token that the constraint forces, and the state at which the model has a say again."""
        steps: list[BudgetState] = []
        state = self
        while state.matcher is not None and not state.tail and (data := state.matcher.forced_bytes()):
            more, state = state._spell(data)
            if not more:
                break
            steps += more
        return steps, state

    def _spell(self, data: bytes) -> tuple[list["BudgetState"], "BudgetState"]:
        pieces = self.masker.tokenizer.vocabulary.pieces
        tokens = self.masker.tokenizer.continuation(self.recent, data)
        steps: list[BudgetState] = []
        state, offset = self, 0
        for index, token in enumerate(tokens):
            assert state.matcher is not None
            if not state.matcher.allows(token):
                break
            # Forcing `"` where the model would write `"$` would leave it in a state that it never saw in training.
            if len(tokens) - index <= _TAIL_TOKENS and state.matcher.allows_longer(data[offset:]):
                return steps, replace(state, tail=tuple(tokens[index:]))
            following = state.after(token, forced=True)
            if following is None:
                # The plan spells the same text in fewer tokens.
                token = state.plan()[0]
                if data.startswith(pieces[token], offset) and (following := state.after(token, forced=True)):
                    steps.append(state := following)
                break
            steps.append(state := following)
            offset += len(pieces[token])
        return steps, state


def _completion_size(matcher: TokenMatcher) -> float:
    try:
        return matcher.completion_size()
    except StepLimitError:
        raise
    except ConstraintError:  # Too long even to write down, as in a branch with a huge minLength.
        return math.inf
