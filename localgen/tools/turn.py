"""One turn with tools: a thought, text, and calls. Each part is a run of the sampling loop over the same tokens."""

import copy
import json
import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from localgen.decoding import masks
from localgen.decoding.budget import BudgetState
from localgen.decoding.request import CallSetup, Request
from localgen.decoding.results import FinishReason, Result, TokenKind, ToolCall, Usage
from localgen.decoding.sampling import Sampling
from localgen.decoding.sampling_loop import SamplingLoop
from localgen.decoding.sequence import SequenceState
from localgen.decoding.text_buffer import TextBuffer
from localgen.decoding.thinking import think
from localgen.runtime.jobs import Steps
from localgen.runtime.passes import Mask
from localgen.tools.forms import marker_of
from localgen.tools.plan import CallPlan

MOST_CALLS = 16
_MOST_BLANKS = 4  # Tokens before a call.


@dataclass(frozen=True)
class CallRules:
    required: bool
    parallel: bool
    made: list[tuple[str, Any]] | None = None
    """The calls that must not be made again. None if the model may repeat itself."""
    uncounted: int = 0
    """Tokens that the budget has gained, and that the usage leaves out."""


class _Sequence(SequenceState):
    call_tokens = forced_call_tokens = uncounted = 0

    def usage(self, answer: TextBuffer) -> Usage:
        usage = super().usage(answer)
        output, forced = usage.output_tokens + self.call_tokens, usage.forced_tokens + self.forced_call_tokens
        output, forced, budget = (max(count - self.uncounted, 0) for count in (output, forced, usage.budget))
        return replace(usage, output_tokens=output, forced_tokens=forced, budget=budget)


class _TextBeforeCall(TextBuffer):
    """It stops at the marker, and leaves out the blanks before it."""

    def __init__(self, stops: tuple[str, ...], marker: str) -> None:
        super().__init__([*stops, *(gap + marker for gap in ("", " ", "\n", "\n\n"))])
        self._marker = marker.encode()
        self.pieces: list[bytes] = []

    def add(self, token: int, piece: bytes, kind: TokenKind, *details: Any, **named: Any) -> None:
        self.pieces.append(piece or self._marker)  # No other token without text is allowed.
        super().add(token, self.pieces[-1], kind, *details, **named)

    def opened(self) -> bytes:
        """What has been written of a call."""
        return b"".join(b"".join(self.pieces).partition(self._marker)[1:])


class ToolSampling(Sampling):
    sequence: _Sequence

    def __init__(self, request: Request, plan: CallPlan, rules: CallRules, *, streamed: bool) -> None:
        super().__init__(_Sequence(request), streamed=streamed)
        self._plan, self._rules = plan, rules
        self.sequence.uncounted = rules.uncounted
        self._calls: list[ToolCall] = []
        self._warnings: list[str] = []
        self._parts = 0

    def steps(self) -> Steps[Result[Any]]:
        sequence, form = self.sequence, self._plan.form
        yield from think(sequence, self._tell)
        if form.instead_of:
            return (yield from self._calls_or_answer())
        start, head = len(sequence.tokens.tokens), self._plan.head(form.opening)
        watched = form.marker if sequence.constraint is None else None
        if not self._rules.required and (watched or not (yield from self._wants(form.opening))):
            reason = yield from self._write_text(watched)
            if not (isinstance(self.answer, _TextBeforeCall) and self.answer.opened()):
                return self._finish(reason)
            head = self._rest_of(head, self.answer)
        reason = yield from self._write_calls(head)
        if self._calls or self.answer.text.strip() or (reason == "length" and sequence.constraint is None):
            return self._finish(reason)
        # The call was a repeat, or had no room, so the model answers instead.
        opener = (sequence.tokens.tokens[start:] or self._plan.encode(form.opening))[0]
        sequence.tokens.rewind(start)
        sequence.call_tokens = sequence.forced_call_tokens = 0
        ending = yield from self._write_text(watched, banned=opener)
        return self._finish("shortened" if reason == "length" else "complete" if ending == "stop" else ending)

    def _calls_or_answer(self) -> Steps[Result[Any]]:
        """Where the way to a call parts from that to an answer, which the sequence has already taken."""
        plan, tokens = self._plan, self.sequence.tokens
        reason: FinishReason = "complete"
        fork = len(tokens.tokens) - (plan.lead_length(tokens.tokens) or 0)
        lead = tokens.tokens[fork:]
        tokens.rewind(fork)
        if self._rules.required or (yield from self._leaves(lead)):
            reason = yield from self._write_calls(plan.head(plan.form.opening))
            if self._calls or self.sequence.constraint is None:
                return self._finish(reason)
        tokens.rewind(fork)
        tokens.extend(lead)
        self.sequence.call_tokens = self.sequence.forced_call_tokens = 0
        ending = yield from self._write_text(None)
        return self._finish("shortened" if reason == "length" else ending)

    def _leaves(self, lead: list[int]) -> Steps[bool]:
        """Whether the model opens a call before it is through `lead`. gpt-oss may name the channel first."""
        sequence, form = self.sequence, self._plan.form
        tokenizer, start, written = sequence.tokenizer, len(sequence.tokens.tokens), b""
        wanted = (marker_of(form.opening) or form.opening.strip()).encode()
        mask = self._allowing(form.instead_of + form.opening)
        most = min(len(self._plan.encode(form.opening + form.middle)) + len(lead), sequence.context - start)
        with self._part(sequence.request.call).sampler() as sampler:
            for index in range(most):
                token = sampler.sample((yield from sequence.tokens.logits()), mask, index) or 0
                written += tokenizer.spelling(token)
                if wanted in written or form.instead_of.encode() in written or token in tokenizer.vocabulary.end_tokens:
                    break
                sequence.tokens.extend([token])
        sequence.tokens.rewind(start)
        return wanted in written

    def _allowing(self, text: str) -> Mask:
        """Free text, and the control tokens that `text` names."""
        vocabulary, mask = self.sequence.tokenizer.vocabulary, self.sequence.masker.free_mask
        for name, token in vocabulary.special.items():
            if name in text and not vocabulary.pieces[token]:
                mask = masks.changed(mask, token, allowed=True)
        return mask

    def _finish(self, reason: FinishReason) -> Result[Any]:
        result = super()._finish(reason)
        return replace(
            result,
            tool_calls=tuple(self._calls),
            warnings=(*result.warnings, *self._warnings),
            answer_warnings=(*result.answer_warnings, *self._warnings),
        )

    @property
    def _room(self) -> int:
        sequence = self.sequence
        spent = len(sequence.thought.tokens) + len(self.answer.tokens) + sequence.call_tokens
        return min(sequence.request.budget - spent, sequence.context - len(sequence.tokens.tokens))

    def _wants(self, opening: str) -> Steps[bool]:
        """Whether the model would open a call here. It writes only while it may be doing so, and that is taken back."""
        sequence, tokenizer = self.sequence, self.sequence.tokenizer
        marker, mask = marker_of(opening), self._allowing(opening)
        ways = [marker] if marker else [opening + name for name in self._plan.tools]
        if not marker and self._calls:
            ways = re.findall(r"\S\w*", opening)[:1]  # Such as `,` or `<invoke`.
        wanted = ["".join(way.split()).encode() for way in ways]
        start, written = len(sequence.tokens.tokens), b""
        with self._part(sequence.request.call).sampler() as sampler:
            for index in range(_MOST_BLANKS + max(map(len, wanted))):
                token = sampler.sample((yield from sequence.tokens.logits()), mask, index) or 0
                written += b"".join(tokenizer.spelling(token).split())
                unsure = any(way.startswith(written) and way != written for way in wanted)
                if not unsure or token in tokenizer.vocabulary.end_tokens or index >= self._room - 1:
                    break
                sequence.tokens.extend([token])
        if len(sequence.tokens.tokens) > start:
            sequence.tokens.rewind(start)
        return written.startswith(tuple(wanted))

    def _write_text(self, marker: str | None, banned: int | None = None) -> Steps[FinishReason]:
        sequence = self.sequence
        self.answer, self._answer_told = sequence.new_answer(), 0
        state = sequence.answer_start()
        if marker:
            self.answer, mask = _TextBeforeCall(sequence.settings.stop, marker), sequence.masker.free_mask
            if (token := sequence.tokenizer.vocabulary.special.get(marker)) is not None:
                mask = masks.changed(mask, token, allowed=True)
            if banned is not None:
                mask = masks.changed(mask, banned, allowed=False)
            state = BudgetState(replace(sequence.masker, free_mask=mask), None, state.remaining)
        return (yield from self._run(sequence, state, self.answer, self._tell))

    def _rest_of(self, head: str, text: _TextBeforeCall) -> str:
        """Of a head that the text has begun. A last token that strays from it is taken back."""
        tokens, written = self.sequence.tokens, text.opened()
        self.sequence.call_tokens = len(text.pieces) - len(text.tokens)
        if not head.encode().startswith(written):
            tokens.rewind(len(tokens.tokens) - 1)
            written = written[: max(len(written) - len(text.pieces[-1]), 0)]
            self.sequence.call_tokens -= 1
        return head.encode()[len(written) :].decode(errors="ignore")

    def _write_calls(self, head: str) -> Steps[FinishReason]:
        plan = self._plan
        while (reason := (yield from self._write_call(head))) == "complete":
            opening = plan.form.next_opening
            if opening is None or not self._rules.parallel:
                break
            if self._room <= len(plan.tail):
                return "length"
            self._force(plan.tail)
            if not (yield from self._wants(opening)):
                break
            if len(self._calls) == MOST_CALLS:
                return "length"
            head = plan.head(opening)
        return "complete" if reason == "stop" else reason

    def _write_call(self, head: str) -> Steps[FinishReason]:
        """Gives "length" if there is no room for the call, and "stop" if it is a repeat. Neither is kept."""
        plan, tokens = self._plan, self._plan.encode(head)
        if len(tokens) + plan.names.shortest > self._room:
            return "length"
        self._force(tokens)
        needed = self._rules.required and not self._calls
        name, naming_warnings, steered = yield from self._write_name(needed)
        setup = plan.arguments[name]
        if setup.shortest > self._room or (steered and not needed):
            return "length"
        earlier = self._rules.made
        made = [] if earlier is None or needed else [*earlier, *((call.name, call.arguments) for call in self._calls)]
        call, text = ToolCall(f"call_{secrets.token_hex(12)}", name, "", plan.tools[name].run), TextBuffer(())

        def tell() -> None:
            if self._streamed and plan.form.tags is None and name not in dict(made):
                self.news.append(replace(call, text=text.text[: -len(plan.after) or None].removeprefix(plan.before)))

        reason = yield from self._write_part(setup, text, self._room, tell)
        assert setup.constraint is not None
        call = replace(call, text=setup.constraint.parse(text.text))
        if made and (name, json.loads(call.text)) in made:
            return "stop"
        self._calls.append(call)
        self._warnings += [f"{name}: {warning}" for warning in (*naming_warnings, *text.warnings.values())]
        if self._streamed:
            self.news.append(call)
        return "shortened" if steered else reason

    def _write_name(self, needed: bool) -> Steps[tuple[str, list[str], bool]]:
        """Also its warnings, and whether the budget had a say. A call that is `needed` is of a tool that fits."""
        plan, sequence, text, room = self._plan, self.sequence, TextBuffer(()), self._room
        before = len(sequence.tokens.tokens), sequence.call_tokens, sequence.forced_call_tokens
        reason = yield from self._write_part(plan.names, text, room)
        name = plan.name_in(text.text)
        if not needed or plan.arguments[name].shortest <= self._room:
            warnings = [warning.replace("the answer", "the name", 1) for warning in text.warnings.values()]
            return name, warnings, reason == "shortened"
        length, sequence.call_tokens, sequence.forced_call_tokens = before
        sequence.tokens.rewind(length)
        fitting = name if plan.least(name) <= room else plan.likely_shortest()
        yield from self._write_part(plan.naming([fitting]), TextBuffer(()), room - plan.arguments[fitting].shortest)
        return fitting, [] if fitting == name else [f"the model wanted to call {name}, which had no room"], True

    def _force(self, tokens: list[int]) -> None:
        self.sequence.tokens.extend(tokens)
        self.sequence.call_tokens += len(tokens)
        self.sequence.forced_call_tokens += len(tokens)

    def _part(self, setup: CallSetup) -> SequenceState:
        """The same tokens and sampler settings, under another constraint and with other random numbers."""
        self._parts += 1
        part, request = copy.copy(self.sequence), self.sequence.request
        part.request = replace(request, call=setup, seed=request.seed + (self._parts << 20))
        part.settings = replace(part.settings, trace=False, confidence=False, recover=setup.settings.recover)
        return part

    def _write_part(
        self, setup: CallSetup, text: TextBuffer, room: int, on_token: Callable[[], None] = lambda: None
    ) -> Steps[FinishReason]:
        try:
            return (yield from self._run(self._part(setup), setup.start(self.sequence.masker, room), text, on_token))
        finally:
            self.sequence.call_tokens += len(text.tokens)
            self.sequence.forced_call_tokens += sum(token.kind == "forced" for token in text.tokens)

    def _run(
        self, sequence: SequenceState, state: BudgetState, text: TextBuffer, on_token: Callable[[], None]
    ) -> Steps[FinishReason]:
        with sequence.sampler() as sampler:
            self._loop = SamplingLoop(sequence, sampler, state, text, on_token)
            return (yield from self._loop.write())
