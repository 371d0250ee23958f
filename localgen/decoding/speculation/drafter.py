"""Makes the drafts of one answer."""

import re
from collections.abc import Hashable
from typing import NamedTuple

from localgen.decoding.budget import BudgetState
from localgen.decoding.place import Place
from localgen.decoding.speculation.followers import Followers
from localgen.decoding.speculation.hit_rates import Guess, HitRates, forecast_guess
from localgen.decoding.speculation.value_finder import Floats, Passage, ValueFinder
from localgen.lazy import cached_property
from localgen.prompting.builder import Prompt

_MOST_TOKENS = 48
_LEAST_CHANCE = 0.04
_SAVED_BY_HIT = 0.75  # Less than a whole pass, since the pass that it spares would have had a draft too.
_COPIED_BYTES = 20
# A value of this many tokens is prose, where only a match of this many bytes is worth the time to look at.
_PROSE_TOKENS = 8
_PROSE_MATCH = 12
_END_OF_STRING, _END_OF_WORD = re.compile(b'"'), re.compile(rb"[\s,\]}]")

# What comes next in the prompt, after the text that the answer has copied -> the chance that the answer goes on
# copying, and that it closes its value instead. Only a start: the rates seen take over within a few answers.
_PRIORS = {
    "word": (0.8, 0.05),
    "capital": (0.5, 0.4),
    "space": (0.3, 0.6),
    "mark": (0.2, 0.7),
    "nothing": (0.0, 0.4),
}


class Step(NamedTuple):
    """A guessed token and the forced ones after it. The model next has a say at `rest`."""

    states: list[BudgetState]
    rest: BudgetState


class Drafter:
    def __init__(self, hit_rates: HitRates, prompt: Prompt, constraint_key: Hashable) -> None:
        self._hit_rates = hit_rates
        self._source = bytearray(prompt.text.encode())
        self._message = prompt.last_message
        self._constraint_key = constraint_key
        self._guessed: dict[tuple[int, bytes], list[Guess]] = {}
        self._starts: dict[bytes, Floats] = {}
        self._followers = Followers()

    def propose(self, state: BudgetState, place: Place, token_cost: float, entry_cost: float) -> list[Step]:
        """The draft that saves the most time on average. Costs are shares of the fixed cost of a pass.

        `entry_cost` is what having any draft adds, beyond its tokens.
        """
        token_cost /= _SAVED_BY_HIT
        self._guessed.clear()
        steps: list[Step] = []
        chance, gain, best_gain, best_length, tokens = 1.0, -entry_cost, 0.0, 0, 0
        pieces = state.masker.tokenizer.vocabulary.pieces
        while tokens < _MOST_TOKENS:
            spot = self._spot(state)
            rated = [(self._hit_rates.chance(guess, spot), guess.token) for guess in self._guesses(state, place)]
            odds, token = max(rated, default=(0.0, -1))
            chance *= odds
            # Past this point even a single token costs more than it is likely to save.
            if chance < max(_LEAST_CHANCE, token_cost / (1 + token_cost)) or not (guessed := state.after(token)):
                break
            forced, state = guessed.forced()
            if state.must_finish:
                break
            steps.append(Step([guessed, *forced], state))
            place = place.after(b"".join(pieces[each.token] for each in steps[-1].states))
            tokens += 1 + len(forced)
            spared = 1 if forced else 1 - entry_cost  # With no forced text, the spared pass would be a cheap one too.
            gain += chance * spared - (1 - chance) * token_cost * (1 + len(forced))
            if gain > best_gain and tokens <= _MOST_TOKENS:
                best_gain, best_length = gain, len(steps)
        return steps[:best_length]

    def learn(self, state: BudgetState, place: Place, token: int, *, closed: bool) -> None:
        """`token` was chosen at `state`. `closed` says that forced text follows it."""
        spot = self._spot(state)
        for guess in self._guesses(state, place):
            self._hit_rates.observe(guess, spot, guess.token == token)
        self._followers.observe(state, token)
        if state.matcher is not None and not state.free_tokens:
            self._hit_rates.habits[spot, state.token] = token
        elif closed and not (place.quoted and state.masker.tokenizer.vocabulary.pieces[token][:1] != b'"'):
            self._hit_rates.habits[spot] = token
        if _in_value(place) and state.free_tokens < _PROSE_TOKENS:
            self._hit_rates.habits[spot, "after", state.free_tokens] = token

    def learn_value(self, before: Place, after: Place) -> None:
        """Of any token, chosen or forced: it may have finished a value."""
        if _in_value(before) and (after.mode, after.start) != (before.mode, before.start):
            ending = _END_OF_STRING if before.quoted else _END_OF_WORD
            end = found.start() if (found := ending.search(after.text, len(before.text))) else len(before.text)
            self._finder(before).learn(self._passage, _before_value(before), after.text[before.start : end])
            self._starts.clear()

    def extend(self, piece: bytes) -> None:
        """An answer may also repeat itself."""
        self._source += piece

    @cached_property
    def _passage(self) -> Passage:
        return Passage(self._message)

    def _spot(self, state: BudgetState) -> Hashable:
        return self._constraint_key, state.location

    def _finder(self, place: Place) -> ValueFinder:
        keys = (each.members[-1].text for each in place.containers() if not each.is_array and each.members)
        return self._hit_rates.finder((self._constraint_key, *keys))

    def _guesses(self, state: BudgetState, place: Place) -> list[Guess]:
        key = state.remaining, state.recent
        if key not in self._guessed:
            guesses = self._from_message(state, place) if _in_value(place) or _expects_value(place) else []
            if not state.free_tokens:
                guesses += self._openers(state)
            elif not (guesses and _in_value(place)):
                guesses += self._copies_and_closers(state, place)
            # Values that are not copied often have a form, such as a date's.
            if (again := self._hit_rates.habits.get((self._spot(state), "after", state.free_tokens))) is not None:
                guesses.append(Guess(again, 0.1, ("again", state.free_tokens)))
            if state.free_tokens > 1:
                guesses += self._followers.guesses(state)
            if state.tail:
                guesses.append(Guess(state.tail[0], 0.9, ("tail",)))
            self._guessed[key] = [guess for guess in guesses if state.allows(guess.token)]
        return self._guessed[key]

    def _from_message(self, state: BudgetState, place: Place) -> list[Guess]:
        """For a value that is expected, or has so far been copied from the last message."""
        finder, answer = self._finder(place), _before_value(place)
        if answer not in self._starts:
            self._starts[answer] = finder.starts(self._passage, answer)
        starts = self._starts[answer]
        if (forecast := finder.forecast(self._passage, starts, place.value)) is None:
            return []
        closer = self._closer(state, place) if place.value else None
        ending = state.masker.tokenizer.vocabulary.pieces[closer] if forecast.is_whole and closer is not None else b""
        options = [(forecast.following + ending, forecast.goes_on, "value" if place.value else "start")]
        leads: tuple[bytes, ...] = (b"",)
        if place.mode == "between":
            copied = float(starts.sum())
            options += [(b'"', copied, "string"), (b"null", 1 - copied, "null")]
            leads = (b"",) if place.text[-1:].isspace() else (b" ", b"")
        guesses = []
        for text, chance, kind in options:
            spellings = (state.masker.tokenizer.continuation(state.recent, lead + text) for lead in leads)
            if tokens := next((each for each in spellings if each and state.allows(each[0])), None):
                guesses.append(forecast_guess(tokens[0], chance, kind))
        if forecast.closes and closer is not None:
            guesses.append(forecast_guess(closer, forecast.closes, "end"))
        return guesses

    def _closer(self, state: BudgetState, place: Place) -> int | None:
        habit = self._hit_rates.habits.get(self._spot(state))
        closers = self._hit_rates.closers if habit is None else [habit]
        if place.quoted:  # A string would allow a comma too.
            closers = [token for token in closers if b'"' in state.masker.tokenizer.vocabulary.pieces[token]]
        return next(filter(state.allows, closers), None)

    def _openers(self, state: BudgetState) -> list[Guess]:
        """Right after forced text, the model tends to do as it did the last time."""
        token = self._hit_rates.habits.get((self._spot(state), state.token))
        return [] if token is None else [Guess(token, 0.3, ("habit",))]

    def _copies_and_closers(self, state: BudgetState, place: Place) -> list[Guess]:
        matched, following = self._look_up(state.recent)
        length = min(state.free_tokens, _PROSE_TOKENS)
        short = length < _PROSE_TOKENS
        if not short and matched < _PROSE_MATCH:
            return []
        ahead = _classify(following)
        copying, closing = _PRIORS[ahead]
        kind = (state.matcher is None, ahead, matched.bit_length())
        guesses = []
        if following and (tokens := state.masker.tokenizer.continuation(state.recent, following)):
            # Free text copies much less than a field does, unless it has been copying for a while.
            prior = copying if state.matcher is not None else copying * matched / len(state.recent) / 2
            guesses.append(Guess(tokens[0], prior, ("copy", *kind)))
        may_close = state.matcher is not None and not state.recent.endswith(b'"')
        if may_close and (closer := self._closer(state, place)) is not None:
            guesses.append(Guess(closer, closing if short else 0.1, ("close", length, ahead)))
        return guesses

    def _look_up(self, recent: bytes) -> tuple[int, bytes]:
        """The length of the longest end of `recent` that occurred before, and what followed it the last time."""
        size, end = 0, 0
        # The end of the source is the answer itself, where nothing follows yet.
        while size < len(recent) and (start := self._source.rfind(recent[-size - 1 :], 0, -1)) >= 0:
            size, end = size + 1, start + size + 1
        return size, bytes(self._source[end : end + _COPIED_BYTES]) if size else b""


def _in_value(place: Place) -> bool:
    return place.is_json and place.mode in ("string", "bare")


def _expects_value(place: Place) -> bool:
    marks = b"[," if place.container and place.container.is_array else b":"
    return place.mode == "between" and place.text[-_COPIED_BYTES:].rstrip()[-1:] in marks


def _before_value(place: Place) -> bytes:
    return (place.text if place.mode == "between" else place.text[: place.start]).rstrip(b' "')


def _classify(following: bytes) -> str:
    if not following:
        return "nothing"
    if following[:1] == b" ":
        return "capital" if following[1:2].isupper() else "space"
    return "word" if following[:1].isalnum() or following[0] > 127 else "mark"
