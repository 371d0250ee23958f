"""Counts the tokens of a prompt before it is run."""

import threading
from typing import Any, NamedTuple

import localgen
from localgen_tui.session.spec import RunSpec


class PromptSize(NamedTuple):
    tokens: int
    """With the chat template, the conversation and the description of the constraint."""
    context: int
    fits: bool


def measure(model: "localgen.Model", spec: RunSpec, constraint: "localgen.Constraint[Any] | None") -> PromptSize | None:
    """None if the call would fail for another reason, which running it reports."""
    (cancelled := threading.Event()).set()  # So the call is prepared in full, and the model reads nothing.
    options = {**spec.generate_options(), "max_tokens": None}
    try:
        with model.stream(spec.model_input(), constraint, **options, cancel=cancelled) as stream:
            return PromptSize(stream.usage.prompt_tokens, model.context, fits=True)
    except localgen.TooLongError as error:
        tokens = error.needed if error.part == "prompt" else model.context - error.available
        return PromptSize(tokens, model.context, fits=False)
    except localgen.LocalgenError:
        return None
