"""Every error that localgen raises on purpose."""

from typing import Any, Literal


class LocalgenError(Exception):
    """Base class. The message is written for the person who caused the error."""


class InputError(LocalgenError):
    """A file cannot be read, or could be read in more than one way."""


class ConstraintError(LocalgenError):
    """A constraint is invalid, unsatisfiable or too large, or a token breaks it.

    The place is `pointer` (a JSON Pointer into the schema), or `line` and `column` (from 1) in a source text.
    """

    def __init__(
        self, reason: str, *, pointer: str | None = None, line: int | None = None, column: int | None = None
    ) -> None:
        place = ""
        if pointer is not None:
            place = f"at {pointer if '#' in pointer else '#' + pointer}: "
        elif line is not None:
            place = f"line {line}, column {column}: "
        super().__init__(place + reason)
        self.reason = reason
        self.pointer = pointer
        self.line = line
        self.column = column


class ModelError(LocalgenError):
    """A model cannot be found, fetched, read or loaded."""


class GenerationError(LocalgenError):
    """A generation cannot start or go on.

    `text` holds the output, where there is any. `option` names the option at fault, where one is.
    """

    option: str | None = None

    def __init__(self, message: str, *, text: str | None = None, option: str | None = None) -> None:
        super().__init__(message)
        self.text = text
        self.option = option


class TooLongError(GenerationError):
    """The prompt does not fit the context, or even a shortest answer does not fit the budget. Sizes are in tokens.

    `option` is "context" or "max_tokens", whichever sets the limit.
    """

    def __init__(
        self,
        message: str,
        *,
        part: Literal["prompt", "answer"] = "prompt",
        needed: int = 0,
        available: int = 0,
        option: str | None = None,
    ) -> None:
        super().__init__(message, option=option)
        self.part = part
        self.needed = needed
        self.available = available


class MissingFieldsError(GenerationError):
    """The text gives no value for fields that the schema requires. `fields` holds their JSON Pointers.

    `result` is the `Result` with the rest of the answer. Its value is plain JSON, with None for those fields.
    """

    def __init__(self, message: str, *, fields: tuple[str, ...] = (), result: Any = None) -> None:
        super().__init__(message, text=None if result is None else result.text)
        self.fields = fields
        self.result = result
