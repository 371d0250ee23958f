"""The free text that a model may write before its answer."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from localgen.decoding import masks
from localgen.decoding.budget import BudgetState
from localgen.decoding.sampling_loop import FIRST_OF_THOUGHT, SamplingLoop
from localgen.decoding.sequence import SequenceState
from localgen.decoding.text_buffer import TextBuffer
from localgen.decoding.token_sequence import Expected
from localgen.prompting.builder import Thought
from localgen.runtime.jobs import Steps

if TYPE_CHECKING:
    from localgen.runtime.sampler import Sampler


def think(
    sequence: SequenceState, on_token: Callable[[], None] = lambda: None, answer: Callable[[], list[Expected]] = list
) -> Steps[None]:
    """Lets the model reason, if it does. Afterwards the sequence stands where the answer starts.

    `answer` gives the tokens that are expected there, which can share the pass that finds that it does not.
    """
    if (thought := sequence.request.prompt.thought) is None:
        return
    start = len(sequence.tokens.tokens)
    if thought.optional and not (yield from _opens(sequence, thought, answer)):
        sequence.tokens.extend(thought.skipping[len(sequence.tokens.tokens) - start :])
        return
    sequence.tokens.extend(thought.opening[len(sequence.tokens.tokens) - start :])
    # A model that was only asked to reason has not been trained to, and samples as it does for its answer.
    with sequence.sampler(sequence.request.call.thought_settings if thought.end_marker else None) as sampler:
        yield from _write(sequence, thought, sampler, on_token)


def _opens(sequence: SequenceState, thought: Thought, answer: Callable[[], list[Expected]]) -> Steps[bool]:
    """Goes as far as the ways to the thought and to the answer agree, and lets the model choose between them."""
    opening, skipping = thought.opening, thought.skipping
    shared = 0
    while shared < min(len(opening) - 1, len(skipping)) and opening[shared] == skipping[shared]:
        shared += 1
    sequence.tokens.extend(opening[:shared])
    mask = sequence.masker.free_mask
    for token in (opening[shared], *skipping[shared : shared + 1]):
        mask = masks.changed(mask, token, allowed=True)
    is_unlikely = not sequence.request.call.resources.prompts.thinks_unasked() and shared == len(skipping)
    logits = yield from sequence.tokens.logits(answer if is_unlikely and sequence.stats.rewindable else list)
    with sequence.sampler() as sampler:
        return sampler.sample(logits, mask, FIRST_OF_THOUGHT - 1) == opening[shared]


def _write(sequence: SequenceState, thought: Thought, sampler: "Sampler", on_token: Callable[[], None]) -> Steps[None]:
    tokens, masker = sequence.tokens, sequence.masker
    if thought.end_marker is not None:
        sequence.thought = TextBuffer([thought.end_marker])
        masker = replace(masker, free_mask=masks.changed(masker.free_mask, thought.closing[0], allowed=True))
    start = len(tokens.tokens)
    state = BudgetState(masker, None, sequence.request.think_budget)
    yield from SamplingLoop(sequence, sampler, state, sequence.thought, on_token, is_thought=True).write()
    sequence.thought.flush()
    on_token()
    # However the thought ended, it is closed with the template's own tokens.
    kept = sequence.thought.tokens
    if (
        sequence.thought.stopped
        and kept
        and not sequence.tokenizer.spelling(kept[-1].id).endswith(kept[-1].text.encode())
    ):
        kept = kept[:-1]  # It overlaps the end marker.
    tokens.rewind(start + len(kept))
    tokens.extend([] if kept and kept[-1].text.endswith("\n") else thought.line_break)
    tokens.extend(thought.closing)
