"""The state of one output."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from localgen import kernel
from localgen.constraints.matching.compiled import CompiledGrammar
from localgen.constraints.matching.examples import TOO_LONG
from localgen.errors import ConstraintError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_Start = Callable[[], tuple[CompiledGrammar, kernel.MatchState]]


class Matcher:
    """Follows one sequence of tokens through an automaton. Use it from one thread at a time."""

    __slots__ = ("_compiled", "_naming", "_size", "_start_naming", "_state")

    def __init__(
        self, state: kernel.MatchState, compiled: CompiledGrammar, size: int, start_naming: _Start | None
    ) -> None:
        self._state, self._compiled, self._size, self._start_naming = state, compiled, size, start_naming
        self._naming: tuple[CompiledGrammar, kernel.MatchState, int] | None = None

    def fill_mask(self, words: "NDArray[np.uint32]") -> None:
        """Writes the allowed tokens: token t is bit t % 32 of word t // 32."""
        try:
            self._state.fill_mask(words)
        except (TypeError, ValueError):
            size = (self._size + 31) // 32
            raise ConstraintError(f"the mask must be a writable, contiguous numpy array of {size} uint32") from None

    def allows(self, token: int) -> bool:
        return self._state.allows(token)

    def advance(self, token: int) -> None:
        """Takes a token. One that is not allowed raises ConstraintError and changes nothing."""
        try:
            taken = self._state.advance(token)
        except TypeError:
            raise ConstraintError(f"{token!r} is not a token id") from None
        if not taken:
            raise ConstraintError(f"token {token} is not allowed here")

    @property
    def can_finish(self) -> bool:
        """Whether the text is complete, so that end tokens are allowed."""
        return self._state.can_finish()

    @property
    def must_finish(self) -> bool:
        """Whether only end tokens are allowed."""
        return self._state.must_finish()

    def fork(self) -> "Matcher":
        twin = Matcher(self._state.fork(), self._compiled, self._size, self._start_naming)
        twin._naming = self._naming
        return twin

    def forced_bytes(self) -> bytes:
        """What every continuation begins with. It may end inside a character."""
        return self._state.forced_bytes()

    def allows_longer(self, prefix: bytes) -> bool:
        """Whether some allowed token begins with `prefix` and goes on past it."""
        return self._state.allows_longer(prefix)

    def completion(self) -> list[int]:
        """A shortest way to complete the text, in the fewest tokens, without an end token."""
        if (tokens := self._state.completion_tokens()) is None:
            raise ConstraintError(TOO_LONG)
        return tokens

    def completion_size(self) -> int:
        """The bytes of `completion()`: cheaper to find than its tokens, and never fewer."""
        if (text := self._state.completion()) is None:
            raise ConstraintError(TOO_LONG)
        return len(text)

    @property
    def location(self) -> str:
        """The JSON Pointer of the schema in force, or the name of the grammar rule."""
        if self._start_naming is None:
            return self._compiled.location(self._state)
        # Compiled for masks, a grammar has lost its names, so a second match state catches up in one that has them.
        compiled, state, taken = self._naming or (*self._start_naming(), 0)
        state, tokens = state.fork(), self._state.tokens_from(taken)
        for token in tokens:
            state.advance(token)
        self._naming = compiled, state, taken + len(tokens)
        return compiled.location(state)
