"""Counts which token has followed which in one answer, to guess at prose that copies nothing."""

from collections import Counter, defaultdict
from collections.abc import Hashable

from localgen.decoding.budget import BudgetState
from localgen.decoding.speculation.hit_rates import Guess

_LONG_CONTEXT = 8  # Bytes.
_PRIORS = (0.3, 0.1, 0.07)  # By context, the longest first. Only a start: the rates seen take over.


class Followers:
    def __init__(self) -> None:
        self._counts: defaultdict[Hashable, Counter[int]] = defaultdict(Counter)
        self._commonest: dict[Hashable, int] = {}

    def observe(self, state: BudgetState, token: int) -> None:
        for context in _contexts(state):
            counts = self._counts[context]
            counts[token] += 1
            if counts[token] >= counts[self._commonest.get(context, token)]:
                self._commonest[context] = token

    def guesses(self, state: BudgetState) -> list[Guess]:
        """From the longest context that has been seen."""
        for order, context in enumerate(_contexts(state)):
            if (token := self._commonest.get(context)) is not None:
                return [Guess(token, _PRIORS[order], ("follows", order, self._counts[context][token] > 1))]
        return []


def _contexts(state: BudgetState) -> tuple[Hashable, ...]:
    return state.recent[-_LONG_CONTEXT:], state.token, None
