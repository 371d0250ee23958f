"""What is done about each kind of conflict."""

import math
import re
from collections.abc import Callable

from localgen.decoding.key_orders import KeyOrders
from localgen.decoding.path import OpenPath
from localgen.decoding.place import Container, Place
from localgen.decoding.recovery import reports, scope, weights
from localgen.decoding.recovery.conflicts import Conflict, classify, repeated_in
from localgen.decoding.recovery.intent import Intent
from localgen.decoding.recovery.respelling import Respeller, plain_number
from localgen.decoding.recovery.rollouts import Rollout

_MOST_DETOURS = 6
_TOKENS_A_DETOUR = 8
_ROOM_TO_WRITE_AGAIN = 64  # Tokens.
_CLEARLY_LIKELIER = math.log(3)
_FAR_LIKELIER = math.log(100)  # At the start of a value the model often just has another word for the same thing.


class Remedies:
    """Each works at the last position of the path, and returns whether it has redirected the answer or stepped back."""

    def __init__(self, path: OpenPath, intent: Intent, respeller: Respeller, key_orders: KeyOrders) -> None:
        self._path, self._intent, self._respeller, self._key_orders = path, intent, respeller, key_orders
        self._detours = 0

    @property
    def may_explore(self) -> bool:
        """Whether a step back may still try a token that has not been tried."""
        return self._detours < _MOST_DETOURS + self._path.positions[0].index // _TOKENS_A_DETOUR

    def apply(self, rollout: Rollout) -> bool:
        if self._respell_number(rollout) or self._add_skipped_key(rollout):
            return True
        remedies: dict[Conflict, Callable[[Rollout], bool]] = {
            Conflict.SPELLING: self._respell,
            Conflict.PREAMBLE: lambda _: False,
            Conflict.VALUE_OVER: self._end_value,
            Conflict.VALUE_CUT: self._cut_value,
            Conflict.TEXT_TOO_LONG: self._cut_text,
            Conflict.STRAY_QUOTE: self._escape_quote,
            Conflict.LIST_SIZE: self._keep_list_size,
            Conflict.REPEATED_ITEM: self._drop_repeat,
            Conflict.UNOPENED_ITEM: self._open_item,
            Conflict.OTHER_TYPE: self._refuse_type,
            Conflict.INSIDE_A_STRING: self._respell,
            Conflict.DEAD_END: self._step_back,
        }
        return remedies[classify(rollout, self._respeller)](rollout)

    def _respell(self, rollout: Rollout) -> bool:
        position = self._path.last
        position.note.excused = True
        if rollout.differs_in_layout and self._path.view.has_room:
            return self._intent.redirect(rollout.followed.place.text, rollout.text, own=rollout) is not None
        if not position.has_choice:
            return False
        if rollout.progresses:
            return self._intent.redirect(rollout.followed.place.text, rollout.text, ends=rollout.ends) is not None
        return self._end_value(rollout)

    def _respell_number(self, rollout: Rollout) -> bool:
        place, refused = rollout.place, rollout.followed.refused
        # Zeros that a pattern allows mean something, and so may a comma whose rival is nearly as likely.
        zeros = refused[:1].isdigit() and (place.is_json or not place.value)
        in_array = place.container is not None and place.container.is_array
        separators = bool(refused) and not in_array and self._path.last.gap() > _CLEARLY_LIKELIER
        if (number := plain_number(rollout.number, zeros=zeros, separators=separators)) is None:
            return False
        return self._intent.redirect(place.text[: rollout.number_start] + number, rollout.number) is not None

    def _add_skipped_key(self, rollout: Rollout) -> bool:
        for key, offset in rollout.skipped_keys(self._key_orders).items():
            if not rollout.names(key):
                continue
            has_room = rollout.member(key) or self._path.last.state.remaining > _ROOM_TO_WRITE_AGAIN
            if self._path.at(offset) is None or not self.may_explore or not has_room:
                note, container = self._path.last.note, rollout.followed.place.container
                note.wanted = key.decode(errors="replace")
                problem = f'the model wanted to add "{note.wanted}", but keys come in the schema\'s order'
                note.warning = container.pointer if container else "", problem
            elif self._intent.redirect(rollout.reordered(key, offset), rollout.text):
                self._detours += 1
                return True
        return False

    def _end_value(self, rollout: Rollout) -> bool:
        """What else the mask allows would only make the value longer."""
        position, (place, matcher, refused, _) = self._path.last, rollout.followed
        note = position.note
        note.excused = not note.cost
        if not position.has_choice or not (rollout.place.value or place.value):
            return False
        if rollout.progresses:
            return self._intent.redirect(place.text, rollout.text, ends=matcher.must_finish) is not None
        # In prose, a mark that is not allowed is no end: "Hello, world".
        goes_on = not place.is_json and not place.value[-1:].isdigit() and re.match(rb"[^\n]*\w", refused)
        if place.mode == "bare" and not goes_on:
            note.preferred, note.wanted = self._intent.closers(position), note.wanted or reports.shown(rollout.text)
        return False

    def _cut_value(self, rollout: Rollout) -> bool:
        if rollout.followed.place.mode == "bare":
            self._warn(rollout.followed.place, rollout.value)
            if self._path.last.gap() <= _CLEARLY_LIKELIER and rollout.followed.refused.startswith(b","):
                return False  # The model has nearly as good a way to write the rest.
        else:
            self._warn((self._path.previous or self._path.last).place, rollout.number)
        return self._end_value(rollout)

    def _cut_text(self, rollout: Rollout) -> bool:
        """Other words would be no closer to what was meant, so the string keeps the whole words that fit."""
        place, _, refused, _ = rollout.followed
        self._warn(place, rollout.value)
        whole_words = place.text.rpartition(b" ")[0] if refused[:1].isalnum() else place.text
        warning = reports.overruled(place, rollout.value)
        return any(
            self._intent.redirect(text + b'"', rollout.value, warning) for text in (whole_words.rstrip(), place.text)
        )

    def _escape_quote(self, rollout: Rollout) -> bool:
        return self._intent.redirect(rollout.place.text[:-1] + b'\\"', b'"' + rollout.text) is not None

    def _keep_list_size(self, rollout: Rollout) -> bool:
        place, _, refused, _ = rollout.followed
        note = self._path.last.note
        if place.container and self._path.last.gap() > _CLEARLY_LIKELIER:
            problem = "go on with the list" if refused.startswith(b",") else "end the list sooner"
            note.wanted, note.warning = reports.shown(rollout.text), (place.container.pointer, reports.refused(problem))
        return self._end_value(rollout)

    def _drop_repeat(self, rollout: Rollout) -> bool:
        """Ending the list is better than bending a repeat into something new."""
        array = repeated_in(rollout)
        return (array is not None and self.end_list(array, 0, rollout.followed.place)) or self._step_back(rollout)

    def end_list(self, array: Container, repeats: int, place: Place) -> bool:
        """Before its last `repeats` finished items, or as soon after as is allowed."""
        commas = [*(member.offset for member in array.members[len(array.members) - repeats :]), array.separator]
        warning = array.pointer, "the model began to repeat items, so the list was ended before them"
        return any(self._intent.redirect(place.text[:at] + b"]", place.text[at:][:40], warning) for at in commas)

    def _open_item(self, rollout: Rollout) -> bool:
        position, (place, matcher, _, _) = self._path.last, rollout.followed
        if position.has_choice and position.gap() > _CLEARLY_LIKELIER:
            for opener in (b'"', b"{", b"["):
                if self._respeller.follow(place, matcher, opener).place.text != place.text:
                    return self._intent.redirect(place.text + opener, rollout.text) is not None
        return self._refuse_type(rollout)

    def _refuse_type(self, rollout: Rollout) -> bool:
        place, matcher, refused, _ = rollout.followed
        digits = (self._respeller.follow(place, matcher, b"%c" % digit) for digit in b"0123456789")
        out_of_range = rollout.is_number and any(not followed.refused for followed in digits)
        if out_of_range or refused.startswith(b"null"):
            self._warn(place, rollout.text.lstrip())
        elif place.text and not self._path.last.state.tail:  # Where an opening mark is forced, more will show.
            self._warn(place, rollout.text.lstrip(), _FAR_LIKELIER)
        return False

    def _step_back(self, rollout: Rollout) -> bool:
        """To the first open choice that comes out otherwise, now that this conflict weighs on it."""
        path, place, conflict = self._path, rollout.followed.place, self._path.last.note
        self._warn(place, rollout.value, _FAR_LIKELIER if place.quoted and not place.value else _CLEARLY_LIKELIER)
        for earlier in scope.open_choices(path):
            if earlier.logits is None or not path.may_return_to(earlier):
                continue
            token = path.sample(earlier, earlier.mask, weights.bias(earlier, explore=self.may_explore))
            if token is None or token == earlier.token:
                continue
            if not (note := earlier.note).cost:
                if note.first_choice is None:
                    note.first_choice, note.wanted = earlier.token, conflict.wanted
                # A token that the model found nearly as likely is its own answer, too.
                overruled = earlier.logits[note.first_choice] - earlier.logits[token] > _CLEARLY_LIKELIER
                note.warning = (note.warning or conflict.warning) if overruled else None
            self._detours += token not in earlier.children
            path.step_back(earlier)
            return True
        return False

    def _warn(self, place: Place, wanted: bytes, least: float = _CLEARLY_LIKELIER) -> None:
        """Notes that the model does not get its way here; with a warning, if it cares by more than `least`."""
        note = self._path.last.note
        note.cost, note.wanted = self._path.last.gap(), reports.shown(wanted)
        if note.cost > least and place.mode != "key":
            note.warning = reports.overruled(place, wanted)
