"""One sampled answer, from the thought to the result."""

import functools
from collections import deque
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from localgen.decoding.guide import Guide
from localgen.decoding.results import FinishReason, Result, Token, ToolCall
from localgen.decoding.sampling_loop import SamplingLoop
from localgen.decoding.sequence import SequenceState
from localgen.decoding.thinking import think
from localgen.runtime.jobs import Steps

if TYPE_CHECKING:
    from localgen.runtime.sampler import Sampler


class Sampling:
    def __init__(self, sequence: SequenceState, *, streamed: bool = False, guide: Guide | None = None) -> None:
        self.sequence = sequence
        self.stats = sequence.stats
        self.answer = sequence.new_answer()
        self.news: deque[Token | ToolCall | str] = deque()
        """When streamed: tokens of the answer, calls as far as they are written, and text of the thought."""
        self._streamed, self._guide = streamed, guide
        self._loop: SamplingLoop | None = None
        self._thought_begun = False
        self._thought_told = self._answer_told = 0

    def steps(self) -> Steps[Result[Any]]:
        sequence = self.sequence
        with sequence.sampler() as sampler:
            # Unless the model thinks first, the answer has the whole budget.
            unthinking = functools.cache(lambda: self._new_loop(sampler))
            yield from think(sequence, self._tell, lambda: unthinking().look_ahead())
            self._loop = self._new_loop(sampler) if sequence.thought.tokens else unthinking()
            reason = yield from self._loop.write()
        return self._finish(reason)

    def _new_loop(self, sampler: "Sampler") -> SamplingLoop:
        start, guide = self.sequence.answer_start(), self._guide
        if guide is not None and start.matcher is not None:
            start = replace(start, matcher=guide.narrow(start.matcher))
        return SamplingLoop(self.sequence, sampler, start, self.answer, self._tell, guide=guide)

    def cancelled(self) -> Result[Any]:
        if self._loop is not None:
            self._loop.release_all()
        return self._finish("cancelled")

    def _finish(self, reason: FinishReason) -> Result[Any]:
        self._loop = None  # It holds rows of logits, and refers back to this object.
        self.answer.flush()
        self._tell()
        return self.sequence.result(self.answer, reason)

    def _tell(self) -> None:
        if not self._streamed:
            return
        thought = self.sequence.thought.tokens
        for token in thought[self._thought_told :]:
            if text := token.text if self._thought_begun else token.text.lstrip():
                self._thought_begun = True
                self.news.append(text)
        self.news.extend(self.answer.tokens[self._answer_told :])
        self._thought_told, self._answer_told = len(thought), len(self.answer.tokens)
