"""Beam search under a constraint."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from localgen.decoding.budget import BudgetState
from localgen.decoding.logits import MaskedLogits
from localgen.decoding.results import FinishReason, Result, TokenKind
from localgen.decoding.sequence import SequenceState
from localgen.decoding.text_buffer import TextBuffer
from localgen.decoding.thinking import think
from localgen.runtime.cache import Query
from localgen.runtime.jobs import Steps

# Many tokens spell the start of the same forced text, so more are tried than there are beams.
_SPARE_CANDIDATES = 32


@dataclass(frozen=True)
class _Beam:
    state: BudgetState
    output: TextBuffer
    tokens: tuple[int, ...] = ()
    data: bytes = b""
    score: float = 0.0
    steered: bool = False
    ended: bool = False

    @property
    def reason(self) -> FinishReason | None:
        if self.output.stopped:
            return "stop"
        if not self.ended and not self.state.must_finish:
            return None
        return self.state.ending(by_model=self.ended, steered=self.steered)


class BeamSearch:
    def __init__(self, sequence: SequenceState, width: int) -> None:
        self.stats = sequence.stats
        self._sequence = sequence
        self._width = width
        self._tokenizer = sequence.tokenizer
        self._live: list[_Beam] = []
        self._finished: dict[str, _Beam] = {}

    def steps(self) -> Steps[list[Result[Any]]]:
        sequence = self._sequence
        yield from think(sequence)
        state = sequence.answer_start()
        root = _Beam(state, sequence.new_answer())
        for step in state.follow(sequence.settings.prefix):
            root = self._add(root, step, "free")
        self._keep(self._add_forced(root))
        while self._live:
            beams, self._live = self._live, []
            queries = [Query([*sequence.tokens.tokens, *beam.tokens]) for beam in beams]
            yield from sequence.tokens.ask(queries)
            self._expand(
                beams,
                [MaskedLogits(query.logits[0], beam.state.mask()) for beam, query in zip(beams, queries, strict=True)],
            )
        ranked = sorted(self._finished.values(), key=lambda beam: -beam.score)[: self._width]
        return [replace(sequence.result(beam.output, beam.reason or "complete"), score=beam.score) for beam in ranked]

    def cancelled(self) -> list[Result[Any]]:
        return [self._sequence.result(self._sequence.new_answer(), "cancelled")]

    def _expand(self, beams: list[_Beam], rows: list[MaskedLogits]) -> None:
        candidates = [
            (beam.score + row.logprob(token), index, token, steered)
            for index, (beam, row) in enumerate(zip(beams, rows, strict=True))
            for token, steered in self._candidates(beam.state, row)
        ]
        for score, index, token, steered in sorted(candidates, key=lambda candidate: -candidate[0]):
            if len(self._live) == self._width or score <= self._score_to_beat():
                break
            beam, row = beams[index], rows[index]
            child = replace(beam, output=beam.output.fork(), score=score, steered=beam.steered or steered)
            if beam.state.ends(token):
                self._keep(replace(child, ended=True))
            elif step := beam.state.after(token):
                kind: TokenKind = "steered" if steered else "overridden" if row.overridden else "free"
                self._keep(self._add_forced(self._add(child, step, kind, row)))

    def _candidates(self, state: BudgetState, row: MaskedLogits) -> Iterator[tuple[int, bool]]:
        """Each token worth trying, and whether the budget ruled out the model's first choice."""
        tokens = row.best_allowed(self._width + _SPARE_CANDIDATES)
        steered = not state.ends(tokens[0]) and state.after(tokens[0]) is None
        if steered:
            tokens += state.plan()[:1] or self._tokenizer.vocabulary.end_tokens
        return ((token, steered) for token in dict.fromkeys(tokens))

    def _score_to_beat(self) -> float:
        """Scores only fall, so a beam below the last of a full set of results is out."""
        scores = sorted((beam.score for beam in self._finished.values()), reverse=True)
        return scores[self._width - 1] if len(scores) >= self._width else -float("inf")

    def _keep(self, beam: _Beam) -> None:
        if beam.reason is not None:
            beam.output.flush()
            rival = self._finished.get(beam.output.text)
            if rival is None or rival.score < beam.score:
                self._finished[beam.output.text] = beam
        elif all(other.data != beam.data for other in self._live):
            self._live.append(beam)

    def _add(self, beam: _Beam, step: BudgetState, kind: TokenKind, row: MaskedLogits | None = None) -> _Beam:
        if beam.output.stopped:
            return beam
        piece, trace = self._tokenizer.vocabulary.pieces[step.token], None
        if row and self._sequence.settings.trace:
            trace = row.trace(
                step.token, beam.state.location, self._tokenizer, self._sequence.settings.trace_candidates
            )
        beam.output.add(step.token, piece, kind, trace, row.unmasked_logprob(step.token) if row else 0.0)
        return replace(beam, state=step, tokens=(*beam.tokens, step.token), data=beam.data + piece)

    def _add_forced(self, beam: _Beam) -> _Beam:
        steps, rest = beam.state.forced()
        for step in steps:
            beam = self._add(beam, step, "forced")
        return replace(beam, state=rest)
