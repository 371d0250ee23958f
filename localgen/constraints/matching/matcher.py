"""The state of one output."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from localgen.constraints.matching.compiled import STOPS, CompiledGrammar, Linked
from localgen.constraints.matching.sample_texts import TOO_LONG
from localgen.errors import ConstraintError
from localgen.kernel import MatchState

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

T = TypeVar("T")

_MOST_BEHIND = 16  # Tokens, which each fork that is asked for its location must read again.


class RuleNames:
    """Compiled for masks, a grammar has lost the names of its rules. This is a twin that has them, made on demand."""

    def __init__(self, link: Callable[[], Linked]) -> None:
        self._link = link
        self.linked: Linked | None = None

    def matcher(self, size: int) -> "Matcher":
        self.linked = self.linked or self._link()
        return Matcher(self.linked, *self.linked.start(), size, None)


class Matcher:
    """Follows one sequence of tokens through an automaton. Use it from one thread at a time."""

    __slots__ = ("_compiled", "_linked", "_named", "_names", "_size", "_state")

    def __init__(
        self, linked: Linked, compiled: CompiledGrammar, state: MatchState, size: int, names: RuleNames | None
    ) -> None:
        self._linked, self._compiled, self._state, self._size, self._names = linked, compiled, state, size, names
        self._named: tuple[Matcher | None, int] = None, 0  # A matcher of the twin, and how many tokens it has taken.

    def fill_mask(self, words: "NDArray[np.uint32]") -> None:
        """Writes the allowed tokens: token t is bit t % 32 of word t // 32."""
        try:
            self._state.fill_mask(words)
        except STOPS as stop:
            self._again(stop, lambda: self._state.fill_mask(words))
        except (TypeError, ValueError):
            size = (self._size + 31) // 32
            raise ConstraintError(f"the mask must be a writable, contiguous numpy array of {size} uint32") from None

    def allows(self, token: int) -> bool:
        try:
            return self._state.allows(token)
        except STOPS as stop:
            return self._again(stop, lambda: self._state.allows(token))

    def advance(self, token: int) -> None:
        """Takes a token. One that is not allowed raises ConstraintError and changes nothing."""
        try:
            taken = self._state.advance(token)
        except STOPS as stop:
            taken = self._again(stop, lambda: self._state.advance(token))
        except TypeError:
            raise ConstraintError(f"{token!r} is not a token id") from None
        if not taken:
            raise ConstraintError(f"token {token} is not allowed here")

    @property
    def can_finish(self) -> bool:
        """Whether the text is complete, so that end tokens are allowed."""
        return self._ask(MatchState.can_finish)

    @property
    def must_finish(self) -> bool:
        """Whether only end tokens are allowed."""
        return self._ask(MatchState.must_finish)

    def fork(self) -> "Matcher":
        if self._names and self._names.linked and len(self._state.tokens_from(self._named[1])) > _MOST_BEHIND:
            self._catch_up(self._names)
        state = self._ask(MatchState.fork)
        twin = Matcher(self._linked, self._compiled, state, self._size, self._names)
        twin._named = self._named
        return twin

    def forced_bytes(self) -> bytes:
        """What every continuation begins with. It may end inside a character."""
        return self._ask(MatchState.forced_bytes)

    def allows_longer(self, prefix: bytes) -> bool:
        """Whether some allowed token begins with `prefix` and goes on past it."""
        return self._ask(lambda state: state.allows_longer(prefix))

    def completion(self) -> list[int]:
        """A shortest way to complete the text, in the fewest tokens, without an end token."""
        if (tokens := self._ask(MatchState.completion_tokens)) is None:
            raise ConstraintError(TOO_LONG)
        return tokens

    def completion_size(self) -> int:
        """The bytes of `completion()`: cheaper to find than its tokens, and never fewer."""
        if (text := self._ask(MatchState.completion)) is None:
            raise ConstraintError(TOO_LONG)
        return len(text)

    @property
    def location(self) -> str:
        """The JSON Pointer of the schema in force, or the name of the grammar rule."""
        if self._names:
            return self._catch_up(self._names).location
        return self._ask(lambda state: self._compiled.location(state))

    def _catch_up(self, names: RuleNames) -> "Matcher":
        earlier, taken = self._named
        tokens = self._state.tokens_from(taken)
        if earlier and not tokens:
            return earlier
        named = earlier.fork() if earlier else names.matcher(self._size)  # Forks of this matcher share `earlier`.
        for token in tokens:
            named.advance(token)
        self._named = named, taken + len(tokens)
        return named

    def _ask(self, question: Callable[[MatchState], T]) -> T:
        try:
            return question(self._state)
        except STOPS as stop:
            return self._again(stop, lambda: question(self._state))

    def _again(self, stop: Exception, step: Callable[[], T]) -> T:
        """Carries the match to another machine, and takes the step there."""
        tokens = self._state.tokens_from(0)

        def replay(compiled: CompiledGrammar, state: MatchState) -> T:
            for token in tokens:
                state.advance(token)
            self._compiled, self._state = compiled, state
            return step()

        self._linked.recover(self._compiled, stop)
        return self._linked.run(replay)
