"""What a schema asks for at each place, in the terms of extraction: a quote, a judgement, free text or a container."""

from typing import TypeAlias

from localgen.constraints import Outline
from localgen.lazy import cached_property
from localgen.values import Kind, value_kind

KeyPath: TypeAlias = tuple[str | int, ...]

_STRING_LIMITS = ("pattern", "format", "minLength", "maxLength", "not", "if")


class Slot(Outline):
    def accepts_as_answer(self, text: str) -> bool:
        """For the root. `accepts` takes a `oneOf` for an `anyOf`; further down, the check of the parent mends that."""
        return not self.keyword("oneOf") or (self.root_checker is not None and self.root_checker.accepts(text))

    @cached_property
    def quoted(self) -> bool:
        return not self.freeform and not self.types.isdisjoint({"string", "number", "integer"})

    @cached_property
    def kind(self) -> Kind | None:
        """What a quote is read as. None for a string."""
        return value_kind(self.unlisted) if self.quoted else None

    @cached_property
    def limits_strings(self) -> bool:
        return any(map(self.keyword, _STRING_LIMITS))

    @cached_property
    def has_default(self) -> bool:
        return any(default is not None for default in self.keyword("default"))

    @property
    def is_record(self) -> bool:
        return super().is_record and bool(self.properties) and not self.freeform

    @cached_property
    def properties(self) -> dict[str, "Slot"]:
        """Every key that can have a value."""
        slots = self.fields | {key: self.field(key) for key in self.undeclared}
        return {key: slot for key, slot in slots.items() if slot.branches}


def item_of(path: KeyPath) -> KeyPath:
    """The path of the innermost item that holds this place. Empty if none does."""
    return next((path[:end] for end in range(len(path), 0, -1) if isinstance(path[end - 1], int)), ())
