"""One generation from start to end: the thought, if there is one, then the answer."""

import contextlib
import time
from collections import deque
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from localgen.errors import GenerationError
from localgen.generation import masks
from localgen.generation.cursor import Cursor, Shared
from localgen.generation.drafting import Drafter
from localgen.generation.jobs import Load, Steps
from localgen.generation.output import Output
from localgen.generation.partial import PartialJson
from localgen.generation.prompt import Thought
from localgen.generation.request import Request
from localgen.generation.results import FinishReason, Result, Token, Usage
from localgen.generation.scores import confidence
from localgen.generation.writer import Tape, Writer

if TYPE_CHECKING:
    from localgen.runtime.sampler import Sampler

_THOUGHT_POSITIONS = 1 << 32


class Generation:
    """Its results still lack their `value`: validators are the caller's code, and `parsed` runs them on its thread."""

    def __init__(self, request: Request, *, streamed: bool = False) -> None:
        call = request.call
        self.request = request
        self.settings = call.settings
        self.news: deque[Token | str] = deque()
        """When streamed: tokens of the answer, and text of the thought."""
        self.tape = Tape(request.prompt.tokens[:], dict(self.settings.logit_bias))
        self.answer = Output(self.settings.stop, call.constraint.accepts if call.constraint else None)
        self._toolkit = call.toolkit
        self._shared = Shared(call.toolkit.tokenizer, call.toolkit.free_mask)
        self._streamed = streamed
        self._thought = Output(())
        self._thought_size = 0
        self._thought_begun = False
        self._told = [0, 0]
        self._load = Load()
        self._drafter = None
        if self.settings.speculate and not self.settings.deterministic:
            key = call.constraint and hash(call.constraint.source)
            self._drafter = Drafter(call.toolkit.experience, request.prompt.text, key)

    def steps(self, load: Load) -> Steps[Result[Any]]:
        cursor = yield from self.think(load)
        with contextlib.closing(self._sampler()) as sampler:
            spell = self._toolkit.vocabulary.pieces.__getitem__
            writer = Writer(self.tape, self.answer, sampler, load, spell, self._tell, drafter=self._drafter)
            writer.trace, writer.score = self.settings.trace, self.settings.confidence
            reason = yield from writer.write(cursor, self.settings.prefix)
        return self._finish(reason)

    def cancelled(self) -> Result[Any]:
        return self._finish("cancelled")

    def think(self, load: Load) -> Steps[Cursor]:
        """Lets the model reason, if it does, and returns the cursor at which the answer starts."""
        self._load = load
        thought = self.request.prompt.thought
        if thought is not None:
            with contextlib.closing(self._sampler()) as sampler:
                if not thought.optional or (yield from self._opens(thought, sampler)):
                    yield from self._write_thought(thought, sampler)
        return self.request.call.start(self._shared, self.request.budget - self._thought_size)

    def _opens(self, thought: Thought, sampler: "Sampler") -> Steps[bool]:
        opener = thought.opening[0]
        mask = masks.changed(self._toolkit.free_mask, opener, allowed=True)
        return sampler.sample((yield from self.tape.logits()), mask, _THOUGHT_POSITIONS - 1)[0] == opener

    def _write_thought(self, thought: Thought, sampler: "Sampler") -> Steps[None]:
        tokenizer, shared = self._toolkit.tokenizer, self._shared
        if thought.end_marker is not None:
            self._thought = Output([thought.end_marker])
            shared = replace(shared, free_mask=masks.changed(shared.free_mask, thought.closing[0], allowed=True))
        self.tape.extend(thought.opening)
        start = len(self.tape.tokens)
        writer = Writer(self.tape, self._thought, sampler, self._load, tokenizer.spelling, self._tell)
        writer.first_position, writer.drafter = _THOUGHT_POSITIONS, self._drafter
        yield from writer.write(Cursor(shared, None, self.request.think_budget))
        self._thought.flush()
        self._tell()
        # However the thought ended, it is closed with the template's own tokens.
        self._thought_size = len(self._thought.tokens)
        kept = self._thought.tokens
        if self._thought.stopped and kept and not tokenizer.spelling(kept[-1].id).endswith(kept[-1].text.encode()):
            kept = kept[:-1]  # It overlaps the end marker.
        self.tape.rewind(start + len(kept))
        self.tape.extend([] if kept and kept[-1].text.endswith("\n") else thought.line_break)
        self.tape.extend(thought.closing)

    def _sampler(self) -> "Sampler":
        settings = self.settings
        return self._toolkit.backend.sampler(
            seed=self.request.seed,
            temperature=settings.temperature,
            top_k=settings.top_k,
            top_p=settings.top_p,
            min_p=settings.min_p,
            penalties=(settings.repeat_penalty, settings.frequency_penalty, settings.presence_penalty),
            vocabulary_size=len(self._toolkit.vocabulary),
            window=self.request.budget,
        )

    def _tell(self) -> None:
        if not self._streamed:
            return
        for token in self._thought.tokens[self._told[0] :]:
            if text := token.text if self._thought_begun else token.text.lstrip():
                self._thought_begun = True
                self.news.append(text)
        self.news.extend(self.answer.tokens[self._told[1] :])
        self._told = [len(self._thought.tokens), len(self.answer.tokens)]

    def _finish(self, reason: FinishReason) -> Result[Any]:
        self.answer.flush()
        self._tell()
        return self.result(self.answer, reason)

    def usage(self, answer: Output) -> Usage:
        tokens = answer.tokens[:]
        return Usage(
            prompt_tokens=len(self.request.prompt.tokens),
            cached_tokens=min(self.tape.reused, len(self.request.prompt.tokens)),
            output_tokens=len(tokens),
            reasoning_tokens=len(self._thought.tokens),
            forced_tokens=sum(token.kind == "forced" for token in tokens),
            drafted_tokens=self.tape.drafted,
            budget=self.request.budget,
            forward_passes=self._load.passes,
            seconds=time.perf_counter() - self.request.started,
            first_token_seconds=(self.tape.first_answered or self.request.started) - self.request.started,
            mask_seconds=self._shared.mask_seconds,
        )

    def result(self, answer: Output, reason: FinishReason) -> Result[Any]:
        call, given = self.request.call, self.settings.think
        scores = None
        if (self.settings.confidence or self.settings.trace) and reason != "cancelled":
            is_json = call.constraint is not None and call.constraint.kind == "json_schema"
            scores = confidence(answer.tokens, answer.logprobs, is_json=is_json)
        return Result(
            text=answer.text,
            value=None,
            finish_reason=reason,
            tokens=tuple(answer.tokens),
            usage=self.usage(answer),
            seed=self.request.seed,
            reasoning=given if isinstance(given, str) else self._thought.text.lstrip(),
            prompt=self.request.prompt.text,
            confidence=scores,
            warnings=call.warnings,
        )

    def parsed(self, result: Result[Any]) -> Result[Any]:
        constraint = self.request.call.constraint
        if result.finish_reason == "cancelled":
            return result
        try:
            return replace(result, value=result.text if constraint is None else constraint.parse(result.text))
        except GenerationError as error:
            if not isinstance(error.__cause__, RecursionError):
                raise
            return replace(result, value=PartialJson().feed(result.text).value())  # This parser does not recurse.
