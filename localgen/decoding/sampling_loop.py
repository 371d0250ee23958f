"""The decoding loop: writes a thought or an answer, one token at a time."""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from localgen.decoding import masks
from localgen.decoding.budget import BudgetState
from localgen.decoding.logits import MaskedLogits
from localgen.decoding.results import FinishReason, TokenKind
from localgen.decoding.sequence import SequenceState
from localgen.decoding.text_buffer import TextBuffer
from localgen.decoding.token_sequence import Expected
from localgen.errors import GenerationError
from localgen.runtime.jobs import Steps
from localgen.runtime.passes import Logits, Mask

if TYPE_CHECKING:
    from localgen.runtime.sampler import Sampler

_SECOND_CHOICES = 3  # Tried before the budget takes the plan's token.
_TRACED_AT_ONCE = 32


@dataclass
class SamplingLoop:
    sequence: SequenceState
    output: TextBuffer
    sampler: "Sampler"
    on_token: Callable[[], None]
    spell: Callable[[int], bytes]
    first_position: int = 0
    """Random numbers are keyed by position."""
    trace: bool = False
    score: bool = False
    _written: int = 0

    def write(self, state: BudgetState, prefix: Iterable[int] = ()) -> Steps[FinishReason]:
        known: deque[tuple[BudgetState, TokenKind]] = deque((step, "free") for step in state.follow(prefix))
        forced, rest = (known[-1][0] if known else state).forced()
        steered = False
        while True:
            known.extend((step, "forced") for step in forced)
            while known and not self.output.stopped:
                row = None
                if self.trace or (self.score and known[0][1] != "forced"):
                    row = MaskedLogits((yield from self._logits(known, rest)), state.mask())
                step, kind = known.popleft()
                self._emit(state, step.token, kind, row)
                state = step
            state = rest
            if self.output.stopped or state.must_finish:
                break
            logits = yield from self._logits(known, rest)
            mask = state.mask()
            chosen, kind = self._choose(state, logits, mask)
            steered |= kind == "steered"
            if chosen is None:
                return state.ending(by_model=True, steered=steered)
            self.sampler.accept(chosen.token)
            self.sequence.tokens.drafted += self.sequence.tokens.expects(chosen.token)
            forced, rest = chosen.forced()
            if self.sequence.drafter:
                self.sequence.drafter.learn(state, chosen.token, closed=bool(forced))
            self._emit(state, chosen.token, kind, MaskedLogits(logits, mask) if self.trace or self.score else None)
            state = chosen
        return "stop" if self.output.stopped else state.ending(by_model=False, steered=steered)

    def _choose(self, state: BudgetState, logits: Logits, mask: Mask) -> tuple[BudgetState | None, TokenKind]:
        """The state after the next token, or None to end here."""
        position = self.first_position + self._written
        token, favourite = self.sampler.sample(logits, mask, position)
        if token is None:
            raise GenerationError("the constraint allows no token here", text=self.output.text)
        kind: TokenKind = "free" if masks.holds(mask, favourite) else "overridden"
        for _ in range(1 + _SECOND_CHOICES):
            if state.ends(token):
                return None, kind
            if chosen := state.after(token):
                return chosen, kind
            mask, kind = masks.changed(mask, token, allowed=False), "steered"
            if (token := self.sampler.sample(logits, mask, position)[0]) is None:
                break
        return state.steered(), "steered"

    def _emit(self, state: BudgetState, token: int, kind: TokenKind, row: MaskedLogits | None) -> None:
        trace = row.trace(token, state.location, self.sequence.tokenizer) if row and self.trace else None
        logprob = row.logprob(token) if row and kind != "forced" else 0.0
        piece = self.spell(token)
        self.output.add(token, piece, kind, trace, logprob)
        self.sequence.tokens.extend([token])
        self._written += 1
        if self.sequence.drafter:
            self.sequence.drafter.extend(piece)
        self.on_token()

    def _logits(self, known: deque[tuple[BudgetState, TokenKind]], rest: BudgetState) -> Steps[Logits]:
        return self.sequence.tokens.logits(lambda: self._look_ahead(known, rest))

    def _look_ahead(self, known: deque[tuple[BudgetState, TokenKind]], rest: BudgetState) -> list[Expected]:
        ahead = [Expected(step.token, True) for step, _ in list(known)[:_TRACED_AT_ONCE]]
        drafter, stats = self.sequence.drafter, self.sequence.stats
        if drafter and stats.rewindable and len(ahead) == len(known) and not rest.must_finish:
            # Sequences that share a pass also share its fixed cost, so a hit saves each of them less.
            for step in drafter.propose(rest, stats.token_cost * stats.sequences):
                ahead += [Expected(state.token, self.trace or state is step.states[-1]) for state in step.states]
        return ahead
