"""The one generation error that callers need to tell from the others."""

from typing import Literal

from localgen.errors import GenerationError


class TooLongError(GenerationError):
    """The prompt does not fit the context, or even a shortest answer does not fit the budget. Sizes are in tokens."""

    def __init__(
        self, message: str, *, part: Literal["prompt", "answer"] = "prompt", needed: int = 0, available: int = 0
    ) -> None:
        super().__init__(message)
        self.part = part
        self.needed = needed
        self.available = available
