"""Reads a request's JSON objects so that no field can be overlooked."""

import difflib
from collections.abc import Iterator
from typing import Any, TypeVar

from localgen.server.errors import ApiError

T = TypeVar("T")

_TYPE_NAMES = {str: "a string", int: "a whole number", bool: "true or false", list: "an array", dict: "an object"}


class Fields:
    """Each field is taken once, and `finish` refuses what is left. A null field counts as absent."""

    def __init__(self, value: object, path: str = "") -> None:
        if not isinstance(value, dict):
            raise ApiError(f"{path or 'the request body'} must be an object", param=path or None, code="invalid_type")
        self._left = {name: item for name, item in value.items() if item is not None}
        self._known: list[str] = []
        self.path = path

    def __contains__(self, name: str) -> bool:
        self._known.append(name)
        return name in self._left

    def place(self, name: str) -> str:
        return f"{self.path}.{name}" if self.path else name

    def refusal(self, name: str, problem: str, code: str = "invalid_value") -> ApiError:
        return ApiError(f"{self.place(name)} {problem}", param=self.place(name), code=code)

    def take(self, name: str) -> Any:
        self._known.append(name)
        return self._left.pop(name, None)

    def optional(self, name: str, kind: type[T]) -> T | None:
        value: T | None = self.take(name)
        if value is not None and type(value) is not kind:
            raise self.refusal(name, f"must be {_TYPE_NAMES[kind]}", "invalid_type")
        return value

    def required(self, name: str, kind: type[T]) -> T:
        value = self.optional(name, kind)
        if value is None:
            raise self.refusal(name, "is required", "missing_required_parameter")
        return value

    def count(self, name: str, least: int, most: int) -> int | None:
        value = self.optional(name, int)
        if value is not None and not least <= value <= most:
            raise self.refusal(name, f"must be from {least} to {most}")
        return value

    def one_of(self, name: str, *allowed: Any) -> Any:
        value = self.take(name)
        if value is not None and value not in allowed:
            raise self.refusal(name, f"can only be {' or '.join(map(repr, allowed))} here", "unsupported_value")
        return value

    def child(self, name: str) -> "Fields":
        return Fields(self.optional(name, dict) or {}, self.place(name))

    def children(self, name: str, most: int) -> Iterator["Fields"]:
        items = self.optional(name, list) or []
        if len(items) > most:
            raise self.refusal(name, f"has {len(items):,} items; the limit is {most:,}", "array_above_max_length")
        return (Fields(item, f"{self.place(name)}[{index}]") for index, item in enumerate(items))

    def exclude(self, *names: str) -> None:
        for name in names:
            if name in self._left:
                raise self.refusal(name, "is not a parameter of this route", "unsupported_parameter")

    def rest(self) -> dict[str, Any]:
        """In place of `finish`: the fields that are left, for another reader."""
        return dict(self._left)

    def finish(self, *without_effect: str) -> None:
        for name in self._left:
            if name not in without_effect:
                shown = name[:100]
                close = difflib.get_close_matches(shown, self._known, n=1, cutoff=0.75)
                advice = f"; did you mean {close[0]}?" if close else ""
                raise self.refusal(shown, f"is not supported{advice}", "unsupported_parameter")
