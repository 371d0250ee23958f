"""The error for whatever does not fit the context."""

from typing import Literal

from localgen.errors import TooLongError


def beyond_context(
    problem: str,
    culprit: str,
    *,
    maximum: int,
    needed: int,
    available: int,
    part: Literal["prompt", "answer"] = "prompt",
) -> TooLongError:
    """`culprit` is what could be shortened. `maximum` is the context that the model was trained on, or 0 if unknown."""
    advice = f"shorten {culprit} or load the model with a larger context"
    if maximum:
        advice += f" (this model's maximum is {maximum}{', which is too small as well' * (needed >= maximum)})"
    return TooLongError(f"{problem}; {advice}", part=part, needed=needed, available=available, option="context")
