"""Watches the last position of an answer for conflicts and loops, and says which tokens can be released.

The answer always ends: a position is looked at once, no redirection is made twice, and steps back are limited.
"""

from localgen.decoding import masks
from localgen.decoding.path import OpenPath, Position
from localgen.decoding.recovery import scope, weights
from localgen.decoding.recovery.intent import Intent
from localgen.decoding.recovery.loops import Loops, start_of_repeats
from localgen.decoding.recovery.remedies import Remedies
from localgen.decoding.recovery.respelling import Respeller, WindowsPaths
from localgen.decoding.recovery.rollouts import RolloutReader
from localgen.decoding.sequence import SequenceState
from localgen.runtime.jobs import Steps

_OPENERS = 16  # How far down the model's list its opening bracket is looked for.
_HELD_FOR_KEYS = 40
_HELD_FOR_LOOPS = 400
_LONGEST_WAY_OUT = 16  # Bytes that may be written to end a loop.


class Recovery:
    def __init__(self, sequence: SequenceState, path: OpenPath) -> None:
        prompt, tokenizer = sequence.request.prompt.text.encode(), sequence.tokenizer
        respeller = Respeller(tokenizer.byte_tokens)
        self._path, self._pieces = path, tokenizer.vocabulary.pieces
        self._key_orders = sequence.request.call.key_orders
        self._has_lists = sequence.request.call.has_lists
        self._rollouts = RolloutReader(sequence, respeller)
        self.intent = Intent(path, tokenizer, respeller)
        self._remedies = Remedies(path, self.intent, respeller, self._key_orders)
        self._loops, self._windows_paths = Loops(prompt), WindowsPaths(prompt)

    def needs_logits(self, position: Position) -> bool:
        """Whether the logits before a forced token, or a forced end, are worth a look."""
        place = position.place
        if position.is_prefix or self.intent.covers(position):
            return False
        at_key = place.mode == "key" or (place.mode == "between" and position.known_index == 0)
        if at_key and self._key_orders.skipped(place.container):
            return True
        following = b"" if position.is_choice else self._pieces[position.known.steps[position.known_index].token]
        may_break_line = place.text[-1:] in b"{[," or following.lstrip()[:1] in (b"]", b"}")
        if self._path.view.has_own_layout and place.mode == "between" and following and may_break_line:
            return True
        return self._may_open_layout(position) or scope.needs_check(position, following)

    def _may_open_layout(self, position: Position) -> bool:
        """A flat record comes out as well on one line, where most of it is forced. Lists do not."""
        return position.index == 0 and not position.is_choice and self._has_lists

    def bias(self, position: Position) -> dict[int, float]:
        if self.intent.covers(position):
            position.note.preferred = self.intent.tokens(position)
        return weights.bias(position, explore=self._remedies.may_explore)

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

    def mend_text(self) -> bool:
        """Acts on the faults that show in the text alone. Returns whether the answer was redirected."""
        position = self._path.last
        place, previous = position.place, self._path.previous
        if position.note.text_seen or position.is_prefix or previous is None or self.intent.covers(position):
            return False
        position.note.text_seen = True
        if (mended := self._windows_paths.mended(place)) and self.intent.redirect(mended, place.value):
            return True
        for array in place.containers():
            if array.is_array and array.separator >= previous.offset and (repeats := self._loops.in_items(array)):
                return self._remedies.end_list(array, repeats, place)
        is_text = place.quoted or not place.is_json
        if not (is_text and position.has_choice and self._loops.in_text(place.value)):
            return False
        way_out = b'"' if place.is_json else b"".join(self._pieces[token] for token in position.state.plan())
        if len(way_out) > _LONGEST_WAY_OUT:
            return False
        warning = place.pointer, "the model began to repeat itself, so the text was ended"
        return self.intent.redirect(place.text + way_out, place.value, warning, ends=True) is not None

    def mend_conflict(self) -> Steps[bool]:
        """Acts if the mask forbids the model's favourite. Returns whether the answer was redirected."""
        position = self._path.last
        note = position.note
        note.excused |= self.intent.covers(position)
        if note.logits_seen or note.excused or not (position.has_choice or self.needs_logits(position)):
            return False
        note.logits_seen = True
        if self._may_open_layout(position):
            return (yield from self._open_layout(position))
        if not position.in_conflict:
            return False
        # Sampled, so that a temperature gives the model's own distribution, respelled.
        first = self._path.sample(position, position.state.masker.free_mask, {})
        if first is None or masks.holds(position.mask, first):
            return False
        rollout = yield from self._rollouts.read(position, first, to_next_mark=self._path.view.has_own_layout)
        return self._remedies.apply(rollout)

    def _open_layout(self, position: Position) -> Steps[bool]:
        """Lets the model start with a line break after the first bracket, if it would."""
        forced = self._pieces[position.known.steps[0].token]
        starts = (token for token in position.row.best(_OPENERS) if self._pieces[token][:1] == forced[:1])
        if (first := next(starts, None)) is None or self._pieces[first].rstrip() not in (b"{", b"["):
            return False
        rollout = yield from self._rollouts.read(position, first, to_next_mark=True)
        return rollout.differs_in_layout and self._remedies.apply(rollout)
