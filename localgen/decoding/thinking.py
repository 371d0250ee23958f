"""The free text that a model may write before its answer."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from localgen.decoding import masks
from localgen.decoding.budget import BudgetState
from localgen.decoding.sampling_loop import SamplingLoop
from localgen.decoding.sequence import SequenceState
from localgen.decoding.text_buffer import TextBuffer
from localgen.prompting.builder import Thought
from localgen.runtime.jobs import Steps

if TYPE_CHECKING:
    from localgen.runtime.sampler import Sampler

_FIRST_POSITION = 1 << 32  # Keeps the random numbers of the thought apart from those of the answer.


def think(sequence: SequenceState, on_token: Callable[[], None] = lambda: None) -> Steps[None]:
    """Lets the model reason, if it does. Afterwards the sequence stands where the answer starts."""
    if (thought := sequence.request.prompt.thought) is None:
        return
    with sequence.sampler() as sampler:
        if not thought.optional or (yield from _opens(sequence, thought, sampler)):
            yield from _write(sequence, thought, sampler, on_token)


def _opens(sequence: SequenceState, thought: Thought, sampler: "Sampler") -> Steps[bool]:
    opener = thought.opening[0]
    mask = masks.changed(sequence.masker.free_mask, opener, allowed=True)
    return sampler.sample((yield from sequence.tokens.logits()), mask, _FIRST_POSITION - 1)[0] == opener


def _write(sequence: SequenceState, thought: Thought, sampler: "Sampler", on_token: Callable[[], None]) -> Steps[None]:
    tokens, masker = sequence.tokens, sequence.masker
    if thought.end_marker is not None:
        sequence.thought = TextBuffer([thought.end_marker])
        masker = replace(masker, free_mask=masks.changed(masker.free_mask, thought.closing[0], allowed=True))
    tokens.extend(thought.opening)
    start = len(tokens.tokens)
    loop = SamplingLoop(sequence, sequence.thought, sampler, on_token, sequence.tokenizer.spelling, _FIRST_POSITION)
    yield from loop.write(BudgetState(masker, None, sequence.request.think_budget))
    sequence.thought.flush()
    on_token()
    # However the thought ended, it is closed with the template's own tokens.
    kept = sequence.thought.tokens
    if sequence.thought.stopped and kept and not loop.spell(kept[-1].id).endswith(kept[-1].text.encode()):
        kept = kept[:-1]  # It overlaps the end marker.
    tokens.rewind(start + len(kept))
    tokens.extend([] if kept and kept[-1].text.endswith("\n") else thought.line_break)
    tokens.extend(thought.closing)
