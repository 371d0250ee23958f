"""The decoding loop: writes a thought or an answer, one token at a time."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from localgen.decoding import masks
from localgen.decoding.budget import BudgetState
from localgen.decoding.guide import Guide
from localgen.decoding.path import OpenPath, Position
from localgen.decoding.place import Place
from localgen.decoding.recovery.recovery import Recovery
from localgen.decoding.recovery.reports import report
from localgen.decoding.results import FinishReason, TokenKind
from localgen.decoding.sequence import SequenceState
from localgen.decoding.text_buffer import TextBuffer
from localgen.decoding.token_sequence import Expected
from localgen.errors import GenerationError
from localgen.runtime.jobs import Steps

if TYPE_CHECKING:
    from localgen.runtime.sampler import Sampler

_SECOND_CHOICES = 3  # Tried before the budget takes the plan's token.
_KNOWN_AT_ONCE = 32
FIRST_OF_THOUGHT = 1 << 32  # Keeps the random numbers of the thought apart from those of the answer.


class SamplingLoop:
    def __init__(
        self,
        sequence: SequenceState,
        sampler: "Sampler",
        start: BudgetState,
        output: TextBuffer,
        on_token: Callable[[], None],
        *,
        is_thought: bool = False,
        guide: Guide | None = None,
    ) -> None:
        settings, tokenizer = sequence.settings, sequence.tokenizer
        self._sequence, self._output, self._on_token = sequence, output, on_token
        self._spell = tokenizer.spelling if is_thought else tokenizer.vocabulary.pieces.__getitem__
        self._traces = settings.trace and not is_thought
        self._scores = (settings.trace or settings.confidence) and not is_thought
        place = Place.first(is_json=sequence.request.call.writes_json and not is_thought)
        first = Position.first(start, place, () if is_thought else settings.prefix)
        self._path = OpenPath(first, sequence, sampler, FIRST_OF_THOUGHT if is_thought else 0)
        self._guide = guide
        recovers = settings.recover and start.matcher is not None and self._guide is None
        self._recovery = Recovery(sequence, self._path) if recovers else None
        self._steered = False

    def write(self) -> Steps[FinishReason]:
        try:
            by_model = yield from self._write()
        finally:
            self.release_all()
        if self._output.stopped:
            return "stop"
        last = self._path.last
        report(last, self._output)
        return last.state.ending(by_model=by_model, steered=self._steered or last.kind == "steered")

    def release_all(self) -> None:
        self._release(len(self._path.positions) - 1)

    def _write(self) -> Steps[bool]:
        """Returns whether the model ended the text."""
        path, recovery = self._path, self._recovery
        while True:
            position = path.last
            if recovery and recovery.mend_text():
                continue
            self._release(recovery.settled() if recovery else len(path.positions) - 1)
            if self._output.stopped:
                return False
            if recovery:
                recovery.intent.lend_logits(position)
            if self._needs_logits(position) and position.logits is None:
                position.logits = yield from self._sequence.tokens.logits(self.look_ahead)
            if recovery and (yield from recovery.mend_conflict()):
                continue
            if not position.is_choice:
                self._take(position.known.steps[position.known_index], "free" if position.is_prefix else "forced")
            elif position.state.must_finish:
                return False
            else:
                step, position.kind = self._choose(position)
                if step is None:
                    return True
                self._take(step, position.kind)

    def _needs_logits(self, position: Position) -> bool:
        if position.has_choice:
            return True
        if not position.is_choice and (self._traces or (self._scores and position.is_prefix)):
            return True
        return self._recovery is not None and self._recovery.needs_logits(position)

    def _choose(self, position: Position) -> tuple[BudgetState | None, TokenKind]:
        """The state after the next token, or None to end here."""
        state, mask = position.state, position.mask
        adviser = self._guide or self._recovery
        bias = adviser.bias(position) if adviser else {}
        if (token := self._path.sample(position, mask, bias)) is None:
            self.release_all()
            raise GenerationError("the constraint allows no token here", text=self._output.text)
        kind: TokenKind = "overridden" if position.in_conflict or position.note.diverts(token) else "free"
        for _ in range(1 + _SECOND_CHOICES):
            position.token = token
            if state.ends(token):
                return None, kind
            if chosen := state.after(token):
                return chosen, kind
            mask, kind = masks.changed(mask, token, allowed=False), "steered"
            if (token := self._path.sample(position, mask, bias)) is None:
                break
        return state.steered(), "steered"

    def _take(self, step: BudgetState, kind: TokenKind) -> None:
        position, drafter = self._path.last, self._sequence.drafter
        following = self._path.take(step, kind, self._spell(step.token))
        if self._traces:
            tokenizer, count = self._sequence.tokenizer, self._sequence.settings.trace_candidates
            position.trace = position.row.trace(step.token, position.state.location, tokenizer, count)
        if self._guide:
            position.logprob = self._guide.logprob(position, following)
        elif self._scores:
            position.logprob = position.confidence()
        if drafter and position.is_choice:
            drafter.learn(position.state, position.place, step.token, closed=not following.is_choice)
        if drafter:
            drafter.learn_value(position.place, following.place)

    def _release(self, count: int) -> None:
        """Gives the caller the first tokens of the open path, which can then never be taken back."""
        for _ in range(count):
            position = self._path.positions.popleft()
            if self._output.stopped:
                continue
            self._steered |= position.kind == "steered"
            self._sequence.tokens.drafted += position.drafted
            report(position, self._output)
            piece = self._spell(position.token)
            wanted = position.note.wanted if position.note.diverts(position.token) else ""
            self._output.add(position.token, piece, position.kind, position.trace, position.logprob, wanted)
            if self._sequence.drafter:
                self._sequence.drafter.extend(piece)
        if count:
            self._on_token()

    def look_ahead(self) -> list[Expected]:
        """The known tokens from here on, and then a draft."""
        position, ahead = self._path.last, list[Expected]()
        while not position.is_choice and len(ahead) < _KNOWN_AT_ONCE:
            step = position.known.steps[position.known_index]
            position = position.child(step, self._spell(step.token))
            ahead.append(Expected(step.token, self._needs_logits(position)))
        drafter, stats = self._sequence.drafter, self._sequence.stats
        if not stats.rewindable or not position.has_choice:
            return ahead
        if self._recovery and (intended := self._recovery.intent.expected(position))[1:]:
            ahead += [Expected(token, True) for token in intended[: position.state.remaining]]
        elif drafter:
            # Sequences that share a pass also share its fixed cost, so a hit saves each of them less.
            token_cost = stats.token_cost * stats.sequences
            is_lone_token = stats.sequences == 1 and position.index > 0 and not position.known.steps
            for draft in drafter.propose(position.state, position.place, token_cost, stats.batch_cost * is_lone_token):
                guess, *forced = draft.states
                checked = self._recovery is not None and b'"' not in self._spell(guess.token)
                ahead.append(Expected(guess.token, self._traces or checked or not forced))
                ahead += [Expected(state.token, self._traces or state is forced[-1]) for state in forced]
        return ahead
