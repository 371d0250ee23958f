"""One sequence's state, which sampling, beam search and scoring share."""

import contextlib
import time
from typing import TYPE_CHECKING, Any

from localgen.decoding.budget import BudgetState, Masker
from localgen.decoding.confidence import confidence
from localgen.decoding.options import Settings
from localgen.decoding.request import Request
from localgen.decoding.results import FinishReason, Result, Usage
from localgen.decoding.speculation.drafter import Drafter
from localgen.decoding.text_buffer import TextBuffer
from localgen.decoding.token_sequence import TokenSequence
from localgen.runtime.cache import WORTH_KEEPING
from localgen.runtime.jobs import BatchStats

if TYPE_CHECKING:
    from localgen.runtime.sampler import Sampler


class SequenceState:
    """A prompt, the thought that follows it, and what they have cost. The answers belong to whoever decodes."""

    def __init__(self, request: Request) -> None:
        self._resources = resources = request.call.resources
        self.request = request
        self.settings = request.call.settings
        self.constraint = request.call.constraint
        self.tokenizer = resources.tokenizer
        self.context = resources.backend.context
        self.masker = Masker(resources.tokenizer, resources.free_mask)
        keeps = resources.backend.prompt_folder is not None and not self.settings.deterministic
        keep = request.prompt.shared_lengths() if keeps and len(request.prompt.tokens) > WORTH_KEEPING else []
        self.tokens = TokenSequence(request.prompt.tokens, self.settings.logit_bias, keep)
        self.thought = TextBuffer(())
        self.stats = BatchStats()
        self.drafter = None
        if self.settings.speculate and not self.settings.deterministic:
            key = self.constraint and hash(self.constraint.source)
            self.drafter = Drafter(resources.hit_rates, request.prompt, key)

    def sampler(self, settings: Settings | None = None) -> "contextlib.closing[Sampler]":
        size = len(self.tokenizer.vocabulary)
        return contextlib.closing(
            self._resources.backend.sampler(settings or self.settings, self.request.seed, size, self.request.budget)
        )

    def new_answer(self) -> TextBuffer:
        return TextBuffer(self.settings.stop, self.constraint.accepts if self.constraint else None)

    def answer_start(self) -> BudgetState:
        """The state before the answer's first token, with the budget that the thought has left."""
        return self.request.call.start(self.masker, self.request.budget - len(self.thought.tokens))

    def usage(self, answer: TextBuffer) -> Usage:
        tokens, request = answer.tokens[:], self.request
        return Usage(
            prompt_tokens=len(request.prompt.tokens),
            cached_tokens=min(self.tokens.reused, len(request.prompt.tokens)),
            output_tokens=len(tokens),
            reasoning_tokens=len(self.thought.tokens),
            forced_tokens=sum(token.kind == "forced" for token in tokens),
            drafted_tokens=self.tokens.drafted,
            budget=request.budget,
            forward_passes=self.stats.passes,
            seconds=time.perf_counter() - request.started,
            first_token_seconds=(self.tokens.first_answered or request.started) - request.started,
            mask_seconds=self.masker.mask_seconds,
        )

    def result(self, answer: TextBuffer, reason: FinishReason) -> Result[Any]:
        """It lacks its `value`: validators are the caller's code, so they run on the caller's thread."""
        scores, given = None, self.settings.think
        if (self.settings.confidence or self.settings.trace) and reason != "cancelled":
            scores = confidence(answer.tokens, answer.logprobs, is_json=self.request.call.writes_json)
        return Result(
            text=answer.text,
            value=None,
            finish_reason=reason,
            tokens=tuple(answer.tokens),
            usage=self.usage(answer),
            seed=self.request.seed,
            reasoning=given if isinstance(given, str) else self.thought.text.lstrip(),
            prompt=self.request.prompt.text,
            confidence=scores,
            warnings=(*self.request.call.warnings, *self.request.prompt.warnings, *answer.warnings.values()),
            answer_warnings=tuple(answer.warnings.values()),
        )
