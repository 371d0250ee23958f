"""What one model's earlier answers have taught about guessing."""

from collections.abc import Hashable
from typing import NamedTuple

from localgen.decoding.speculation.value_finder import ValueFinder
from localgen.prompting.tokenizer import Tokenizer

_MOST_ENTRIES = 4000
_MOST_FIELDS = 256
_PRIOR_WEIGHT = 2.0


class Guess(NamedTuple):
    token: int
    prior: float
    kind: tuple[Hashable, ...]


def forecast_guess(token: int, chance: float, kind: str) -> Guess:
    """Forecasts that are equally sure share one rate, which corrects them."""
    return Guess(token, chance, (kind, int(min(chance, 0.99) * 5)))


class HitRates:
    """How often each kind of guess came true on one model, overall and at each spot in each constraint."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        spellings = (tokenizer.continuation(b"a", text) for text in (b'",', b",", b'"}', b"}"))
        self.closers = [tokens[0] for tokens in spellings if tokens]
        self.habits: dict[Hashable, int] = {}
        self._counts: dict[Hashable, tuple[float, float]] = {}
        self._finders: dict[Hashable, ValueFinder] = {}

    def finder(self, field: Hashable) -> ValueFinder:
        if field not in self._finders:
            if len(self._finders) >= _MOST_FIELDS:
                self._finders.clear()
            self._finders[field] = ValueFinder()
        return self._finders[field]

    def chance(self, guess: Guess, spot: Hashable) -> float:
        chance = guess.prior
        for key in (guess.kind, (guess.kind, spot)):
            hits, tries = self._counts.get(key, (0.0, 0.0))
            chance = (hits + _PRIOR_WEIGHT * chance) / (tries + _PRIOR_WEIGHT)
        return chance

    def observe(self, guess: Guess, spot: Hashable, hit: bool) -> None:
        if len(self._counts) + len(self.habits) > _MOST_ENTRIES:
            self._counts.clear()
            self.habits.clear()
        for key in (guess.kind, (guess.kind, spot)):
            hits, tries = self._counts.get(key, (0.0, 0.0))
            self._counts[key] = (0.97 * hits + hit, 0.97 * tries + 1)
