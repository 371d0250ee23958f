"""Looks into each conflict between the model and the mask, and decides where the answer goes on from."""

import math
import re

from localgen.decoding import masks
from localgen.decoding.path import OpenPath, Position
from localgen.decoding.place import Container, Place
from localgen.decoding.recovery import reports, scope, weights
from localgen.decoding.recovery.intent import Intent
from localgen.decoding.recovery.loops import Loops, start_of_repeats
from localgen.decoding.recovery.respelling import Respeller, WindowsPaths, plain_number
from localgen.decoding.recovery.wishes import Wish, WishReader
from localgen.decoding.sequence import SequenceState
from localgen.runtime.jobs import Steps

_MOST_DETOURS = 6
_TOKENS_A_DETOUR = 8
_HELD_FOR_KEYS = 40
_HELD_FOR_LOOPS = 400
_LONGEST_WAY_OUT = 64  # Bytes that may be written to end a loop.
_WORTH_A_WARNING = math.log(3)
_WORTH_A_WARNING_AT_START = math.log(100)  # There the model often just has another wording for the same thing.
_NUMBER = re.compile(rb"[-\d.]*")


class Recovery:
    """Its methods concern the last position of the path. Those that return True have changed the way on."""

    def __init__(self, sequence: SequenceState, path: OpenPath) -> None:
        prompt = sequence.request.prompt.text.encode()
        self._path, self._tokenizer = path, sequence.tokenizer
        self._pieces = sequence.tokenizer.vocabulary.pieces
        self._key_orders = sequence.request.call.key_orders
        self._respeller = Respeller(sequence.tokenizer.byte_tokens)
        self._wishes = WishReader(sequence, self._respeller)
        self._intent = Intent(path, sequence.tokenizer, self._respeller)
        self._loops, self._windows_paths = Loops(prompt), WindowsPaths(prompt)
        self._detours = 0

    def checks(self, position: Position) -> bool:
        """Whether the logits before a forced token, or a forced end, are worth a look."""
        if position.is_prefix:
            return False
        at_key = position.place.mode == "key" or (position.place.mode == "between" and position.known_index == 0)
        if at_key and self._key_orders.skipped(position.place.container):
            return True
        following = b"" if position.is_choice else self._pieces[position.known.steps[position.known_index].token]
        return scope.needs_check(position, following)

    def bias(self, position: Position) -> dict[int, float]:
        if self._intent.covers(position):
            position.note.preferred = self._intent.tokens(position)
        return weights.bias(position, explore=self._may_explore)

    def expected(self, position: Position) -> list[int]:
        return self._intent.expected(position)

    @property
    def _may_explore(self) -> bool:
        return self._detours < _MOST_DETOURS + self._path.positions[0].index // _TOKENS_A_DETOUR

    def settled(self) -> int:
        """How many of the open positions no later token can change."""
        path = self._path
        last, place = path.last, path.last.place
        kept = [last, *scope.open_choices(path)[:1]]
        if path.previous and path.previous.is_choice:
            kept.append(path.previous)
        for container in place.containers():
            if container.is_array:
                offset, limit = start_of_repeats(container, place), _HELD_FOR_LOOPS
            else:
                offset, limit = min(self._key_orders.skipped(container).values(), default=None), _HELD_FOR_KEYS
            if offset is not None and (position := path.at(offset)) and last.index - position.index <= limit:
                kept.append(position)
        path.forget_logits_before(last.choices_before - scope.OPEN_CHOICES)
        return min(position.index for position in kept) - path.positions[0].index

    def review(self) -> bool:
        """Finds the faults that show in the text alone."""
        position = self._path.last
        place, previous = position.place, self._path.previous
        if position.note.reviewed or position.is_prefix or previous is None or self._intent.covers(position):
            return False
        position.note.reviewed = True
        if (mended := self._windows_paths.mended(place)) and self._respell(mended, place.value):
            return True
        for array in place.containers():
            if array.is_array and array.members and array.separator >= previous.offset and self._loops.in_items(array):
                return self._end_list(array, place)
        is_text = place.mode == "string" or not place.is_json
        return is_text and position.is_choice and self._loops.in_text(place.value) and self._end_text(position)

    def examine(self) -> Steps[bool]:
        """Finds out what it means if the mask forbids the model's favourite, and acts on that."""
        position = self._path.last
        note, takes_choice = position.note, position.is_choice and not position.state.must_finish
        if note.examined or not (takes_choice or self.checks(position)):
            return False
        note.examined = True
        if self._intent.covers(position):
            note.excused = True
        if note.excused or not position.in_conflict:
            return False
        # Sampled, so that a temperature gives the model's own distribution, respelled.
        first = self._path.sample(position, position.state.masker.free_mask, {})
        if first is None or masks.holds(position.mask, first):
            return False
        wish = yield from self._wishes.read(position, first)
        if self._respell_number(wish):
            return True
        if not wish.followed.refused:
            return self._follow(position, wish)
        if self._add_skipped_key(position, wish) or self._drop_repeat(wish):
            return True
        return self._overrule(position, wish)

    def _respell(self, text: bytes, wanted: bytes, *, ends: bool = False) -> bool:
        if start := self._intent.redirect(text, ends=ends):
            start.note.wanted = start.note.wanted or reports.shown(wanted)
        return start is not None

    def _respell_number(self, wish: Wish) -> bool:
        place = wish.place
        plain = plain_number(wish.number, in_array=place.container is not None and place.container.is_array)
        if plain == wish.number or not (number := _NUMBER.match(plain)):
            return False
        return self._respell(place.text[: wish.number_start] + number[0], wish.number)

    def _follow(self, position: Position, wish: Wish) -> bool:
        """The model wants nothing that the constraint forbids, but for its spelling."""
        position.note.excused = True
        if position.is_choice and not position.state.must_finish:
            if wish.progresses:
                return self._respell(wish.followed.place.text, wish.text, ends=wish.ends)
            if wish.ends and wish.place.value and not self._respeller.can_end_value(*wish.followed[:2]):
                return self._blame(position, wish)
            self._close_value(position, wish)
        return False

    def _overrule(self, position: Position, wish: Wish) -> bool:
        place, matcher, refused = wish.followed
        mark, note = refused[:1], position.note
        if wish.number_start < position.offset and place.mode == "between" and not wish.progresses:
            self._warn(position, wish, (self._path.previous or position).place, wish.number)
            return False
        in_word = mark.isalnum() or mark > b"\x7f"
        if place.quoted and position.place.mode == "between":
            return self._respell(place.text, wish.text)  # Only once inside the string can the model reconsider.
        if place.mode == "string" and b" " in place.value and matcher.forced_bytes().startswith(b'"'):
            return self._cut_text(position, wish)
        if place.is_json and place.mode == "bare" and place.value.endswith(b".") and mark.isdigit():
            self._warn(position, wish, place, wish.value)  # An integer that may be spelled 22.0 cannot be 22.8.
            return False
        if place.quoted or (place.mode == "bare" and (in_word or not self._respeller.can_end_value(place, matcher))):
            return self._blame(position, wish)
        if place.mode == "bare" and re.match(rb"[^\w\s]\d", refused) and place.value[-1:].isdigit():
            if not place.is_json and mark != b".":
                return self._blame(position, wish)
            self._warn(position, wish, place, wish.value)
        elif place.container and place.container.is_array and mark in b",]":
            problem = "go on with the list" if mark == b"," else "end the list sooner"
            note.warning = place.container.pointer, reports.refused(problem)
        elif place.mode == "between" and place.container and _expects_value(place) and mark not in b",]}":
            return self._start_value(position, wish)
        elif place.mode == "between" and not place.text and self._is_refused_number(wish):
            self._warn(position, wish, place, refused)
        elif not place.is_json and position.state.must_finish and b" " in place.value and re.match(rb" \w", refused):
            self._warn(position, wish, place, wish.value)
        note.excused = not note.cost
        note.wanted = note.wanted or reports.shown(wish.text)
        if position.is_choice and not position.state.must_finish and position.place.value:
            if wish.progresses:
                return self._respell(place.text, wish.text)
            self._close_value(position, wish)
        return False

    def _start_value(self, position: Position, wish: Wish) -> bool:
        """The model wants a value of a form that is not allowed. In a list, the mask would rather have it end."""
        place, matcher, refused = wish.followed
        position.note.excused = True
        if refused.startswith(b"null") or self._is_refused_number(wish):
            position.note.excused = False
            self._warn(position, wish, place, refused)
        elif position.is_choice and place.container and place.container.is_array:
            for opener in (b'"', b"{", b"["):
                if self._respeller.follow(place, matcher, opener).place.text != place.text:
                    return self._respell(place.text + opener, wish.text)
        return False

    def _is_refused_number(self, wish: Wish) -> bool:
        place, matcher, refused = wish.followed
        takes_numbers = (self._respeller.follow(place, matcher, b"%c" % digit) for digit in b"-0123456789")
        return bool(re.match(rb"-?\d|-$", refused)) and any(not followed.refused for followed in takes_numbers)

    def _cut_text(self, position: Position, wish: Wish) -> bool:
        """A string of words has reached its greatest length. Other words would be no closer to what was meant."""
        place, _, refused = wish.followed
        self._warn(position, wish, place, wish.value)
        warning, wanted = reports.overruled(place, wish.value), position.note.wanted
        whole_words = place.text.rpartition(b" ")[0] if refused[:1].isalnum() else place.text
        for text in (whole_words.rstrip(), place.text):
            if start := self._intent.redirect(text + b'"'):
                start.note.cost, start.note.excused = position.note.cost, False
                start.note.wanted, start.note.warning = wanted, warning
                return True
        return False

    def _close_value(self, position: Position, wish: Wish) -> None:
        """The model has finished a number or a text. What else the mask allows would only make it longer."""
        place, refused = position.place, wish.followed.refused
        goes_on = re.match(rb"[^\n]*\w", refused) and not place.value[-1:].isdigit()
        if place.mode != "bare" or not place.value or (goes_on and not place.is_json):
            return
        closers = self._intent.starting_with(position, (b",", b"]", b"}", b"\n")) if place.container else ()
        position.note.preferred = (*closers, *filter(position.state.ends, self._tokenizer.vocabulary.end_tokens))

    def _warn(self, position: Position, wish: Wish, place: Place, wanted: bytes) -> None:
        note = position.note
        note.cost, note.wanted = position.gap(), reports.shown(wanted)
        least = _WORTH_A_WARNING if place.value or not place.quoted else _WORTH_A_WARNING_AT_START
        is_preamble = not position.place.text and not re.match(rb"\s*-?\d", wish.text)
        if note.cost > least and place.mode != "key" and not is_preamble:
            note.warning = reports.overruled(place, wanted)

    def _blame(self, position: Position, wish: Wish) -> bool:
        """The model cannot have its way. Steps back to the first open choice that this changes, if there is one."""
        place = wish.followed.place
        position.note.excused = False
        self._warn(position, wish, place, wish.value)
        for earlier in scope.open_choices(self._path):
            if earlier.logits is None or not self._path.may_return_to(earlier):
                continue
            token = self._path.sample(earlier, earlier.mask, weights.bias(earlier, explore=self._may_explore))
            if token is not None and token != earlier.token:
                note = earlier.note
                if not note.cost and note.first_choice is None:
                    note.first_choice, note.wanted = earlier.token, position.note.wanted
                if not note.cost and note.first_choice is not None:
                    doubt = earlier.logits[note.first_choice] - earlier.logits[token]
                    note.warning = (note.warning or position.note.warning) if doubt > _WORTH_A_WARNING else None
                self._detours += token not in earlier.children
                self._path.step_back(earlier)
                return True
        return False

    def _add_skipped_key(self, position: Position, wish: Wish) -> bool:
        for key, offset in wish.skipped_keys(self._key_orders).items():
            if not wish.names(key):
                continue
            if self._may_explore and any(self._respell(text, wish.text) for text in wish.reordered(key, offset)):
                self._detours += 1
                return True
            name = key.decode(errors="replace")
            problem = f'the model wanted to add "{name}", but keys come in the schema\'s order'
            container = wish.followed.place.container
            position.note.warning, position.note.wanted = (container.pointer if container else "", problem), name
        return False

    def _drop_repeat(self, wish: Wish) -> bool:
        """Where items must be unique, ending the list is better than bending a repeat into something new."""
        place, _, refused = wish.followed
        for array in place.containers():
            begun = place.text[array.separator + 1 :].lstrip() + refused[:1]
            if array.is_array and any(member.text.startswith(begun) for member in array.members):
                return self._end_list(array, place)
        return False

    def _end_list(self, array: Container, place: Place) -> bool:
        first = start_of_repeats(array, place) or array.separator
        commas = [*(member.offset for member in array.members if member.offset >= first), array.separator]
        for start in filter(None, (self._intent.redirect(place.text[:comma] + b"]") for comma in commas)):
            start.note.wanted = reports.shown(place.text[start.offset :][:40])
            start.note.warning = array.pointer, "the model began to repeat items, so the list was ended before them"
            return True
        return False

    def _end_text(self, position: Position) -> bool:
        place, state = position.place, position.state
        if state.must_finish:
            return False
        way_out = b'"' if place.is_json else b"".join(self._pieces[token] for token in state.plan())
        if len(way_out) > _LONGEST_WAY_OUT or not (start := self._intent.redirect(place.text + way_out, ends=True)):
            return False
        start.note.wanted = reports.shown(place.value)
        start.note.warning = place.pointer, "the model began to repeat itself, so the text was ended"
        return True


def _expects_value(place: Place) -> bool:
    return not (place.container and place.container.expects_key) and place.text.rstrip()[-1:] in b":[,"
