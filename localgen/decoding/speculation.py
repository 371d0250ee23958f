"""Guesses the next tokens, so that one forward pass can settle several choices.

A guess only decides which logits are computed early. Every token is still sampled from its own row, so guessing
cannot change the distribution.
"""

from collections.abc import Hashable
from typing import NamedTuple

from localgen.decoding.budget import BudgetState
from localgen.prompting.tokenizer import Tokenizer

_MOST_TOKENS = 24
_LEAST_CHANCE = 0.2
_COPIED_BYTES = 20
# A value of this many tokens is prose, where only a match of this many bytes is worth the time to look at.
_PROSE_TOKENS = 8
_PROSE_MATCH = 12
_MOST_ENTRIES = 4000
_PRIOR_WEIGHT = 2.0

# What comes next in the prompt, after the text that the answer has copied -> the chance that the answer goes on
# copying, and that it closes its value instead. Only a start: the rates seen take over within a few answers.
_PRIORS = {
    "word": (0.8, 0.05),
    "capital": (0.5, 0.4),
    "space": (0.3, 0.6),
    "mark": (0.2, 0.7),
    "nothing": (0.0, 0.4),
}


class _Guess(NamedTuple):
    token: int
    prior: float
    kind: tuple[Hashable, ...]


class HitRates:
    """How often each kind of guess came true on one model, overall and at each place of each constraint."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.closers = [tokens[0] for text in (b'",', b",") if (tokens := tokenizer.continuation(b"a", text))]
        self.habits: dict[Hashable, int] = {}
        self._counts: dict[Hashable, tuple[float, float]] = {}

    def chance(self, guess: _Guess, place: Hashable) -> float:
        chance = guess.prior
        for key in (guess.kind, (guess.kind, place)):
            hits, tries = self._counts.get(key, (0.0, 0.0))
            chance = (hits + _PRIOR_WEIGHT * chance) / (tries + _PRIOR_WEIGHT)
        return chance

    def observe(self, guess: _Guess, place: Hashable, hit: bool) -> None:
        if len(self._counts) + len(self.habits) > _MOST_ENTRIES:
            self._counts.clear()
            self.habits.clear()
        for key in (guess.kind, (guess.kind, place)):
            hits, tries = self._counts.get(key, (0.0, 0.0))
            self._counts[key] = (0.97 * hits + hit, 0.97 * tries + 1)


class Step(NamedTuple):
    """A guessed token and the forced ones after it. The model next has a say at `rest`."""

    states: list[BudgetState]
    rest: BudgetState


class Drafter:
    def __init__(self, hit_rates: HitRates, prompt: str, constraint_key: Hashable) -> None:
        self._hit_rates = hit_rates
        self._source = bytearray(prompt.encode())
        self._constraint_key = constraint_key
        self._guessed: dict[tuple[int, bytes], list[_Guess]] = {}

    def propose(self, state: BudgetState, token_cost: float) -> list[Step]:
        """The draft that saves the most time on average. `token_cost` is in units of the pass that a hit saves."""
        self._guessed.clear()
        steps: list[Step] = []
        chance, gain, best_gain, best_length, tokens = 1.0, 0.0, 0.0, 0, 0
        while tokens < _MOST_TOKENS:
            place = self._place(state)
            rated = [(self._hit_rates.chance(guess, place), guess.token) for guess in self._guesses(state)]
            odds, token = max(rated, default=(0.0, -1))
            chance *= odds
            # Past this point even a single token costs more than it is likely to save.
            if chance < max(_LEAST_CHANCE, token_cost / (1 + token_cost)) or not (guessed := state.after(token)):
                break
            forced, state = guessed.forced()
            if state.must_finish:
                break
            steps.append(Step([guessed, *forced], state))
            tokens += 1 + len(forced)
            gain += chance - (1 - chance) * token_cost * (1 + len(forced))
            if gain > best_gain and tokens <= _MOST_TOKENS:
                best_gain, best_length = gain, len(steps)
        return steps[:best_length]

    def learn(self, state: BudgetState, token: int, *, closed: bool) -> None:
        """`token` was chosen at `state`. `closed` says that forced text follows it."""
        place = self._place(state)
        for guess in self._guesses(state):
            self._hit_rates.observe(guess, place, guess.token == token)
        if state.matcher is not None and not state.free_tokens:
            self._hit_rates.habits[place, state.token] = token
        elif closed:
            self._hit_rates.habits[place] = token

    def extend(self, piece: bytes) -> None:
        """An answer may also repeat itself."""
        self._source += piece

    def _place(self, state: BudgetState) -> Hashable:
        return self._constraint_key, state.location

    def _guesses(self, state: BudgetState) -> list[_Guess]:
        key = state.remaining, state.recent
        if key not in self._guessed:
            guesses = self._copies_and_closers(state) if state.free_tokens else self._openers(state)
            if state.tail:
                guesses.append(_Guess(state.tail[0], 0.9, ("tail",)))
            self._guessed[key] = [guess for guess in guesses if state.allows(guess.token)]
        return self._guessed[key]

    def _openers(self, state: BudgetState) -> list[_Guess]:
        """Right after forced text, the model tends to do as it did the last time."""
        token = self._hit_rates.habits.get((self._place(state), state.token))
        return [] if token is None else [_Guess(token, 0.3, ("habit",))]

    def _copies_and_closers(self, state: BudgetState) -> list[_Guess]:
        matched, following = self._look_up(state.recent)
        short = state.free_tokens < _PROSE_TOKENS
        if not short and matched < _PROSE_MATCH:
            return []
        ahead = _classify(following)
        copying, closing = _PRIORS[ahead]
        kind = (state.matcher is None, ahead, matched.bit_length())
        guesses = []
        if following and (tokens := state.masker.tokenizer.continuation(state.recent, following)):
            # Free text copies much less than a field does, unless it has been copying for a while.
            prior = copying if state.matcher is not None else copying * matched / len(state.recent) / 2
            guesses.append(_Guess(tokens[0], prior, ("copy", *kind)))
        if state.matcher is not None and not state.recent.endswith(b'"'):
            habit = self._hit_rates.habits.get(self._place(state))
            closers = self._hit_rates.closers if habit is None else [habit]
            if (closer := next(filter(state.allows, closers), None)) is not None:
                guesses.append(_Guess(closer, closing if short else 0.1, ("close", short, *kind)))
        return guesses

    def _look_up(self, recent: bytes) -> tuple[int, bytes]:
        """The length of the longest end of `recent` that occurred before, and what followed it the last time."""
        size, end = 0, 0
        # The end of the source is the answer itself, where nothing follows yet.
        while size < len(recent) and (start := self._source.rfind(recent[-size - 1 :], 0, -1)) >= 0:
            size, end = size + 1, start + size + 1
        return size, bytes(self._source[end : end + _COPIED_BYTES]) if size else b""


def _classify(following: bytes) -> str:
    if not following:
        return "nothing"
    if following[:1] == b" ":
        return "capital" if following[1:2].isupper() else "space"
    return "word" if following[:1].isalnum() or following[0] > 127 else "mark"
