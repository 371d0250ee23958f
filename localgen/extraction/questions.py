"""Splits a schema into questions: one for each field, or for each list.

A model that writes all fields in a row lets each answer lean on those before it, and after one null it tends to write
more. Asked alone, as the first key of the answer, a field's probability says how well the text supports it.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from localgen.constraints import Constraint, json_schema
from localgen.constraints.outline import Subschema
from localgen.extraction.cues import Cues
from localgen.extraction.slots import KeyPath, Slot
from localgen.lazy import cached_property
from localgen.prompting.describe import describe

_KIND_NOTES = {"integer": "number", "date-time": "date and time"}


@dataclass(frozen=True, eq=False)
class FieldQuestion:
    path: KeyPath
    slot: Slot
    is_optional: bool
    """The answer is valid without it."""

    @property
    def is_list(self) -> bool:
        return self.slot.items is not None and not self.slot.freeform and not self.slot.quoted

    @property
    def lists_strings(self) -> bool:
        items = self.slot.items
        return self.is_list and items is not None and items.quoted and items.kind is None

    @property
    def lists_objects(self) -> bool:
        return self.is_list and self.slot.items is not None and self.slot.items.is_record

    @property
    def is_quoted(self) -> bool:
        """Whether its answer is a quote, or a plain list of them."""
        slot = self.slot.items if self.is_list else self.slot
        return slot is not None and slot.quoted

    @cached_property
    def cues(self) -> Cues:
        return Cues(str(self.path[-1]) if self.path else "", self.slot.description)

    @cached_property
    def constraint(self) -> Constraint[Any]:
        """An object with this one field, in which every quote is a string and may be null."""
        writer = _SchemaWriter()
        schema = writer.write(self.slot, nullable=self.is_optional or self.slot.quoted)
        for key in reversed(self.path):
            schema = {"type": "object", "properties": {key: schema}, "required": [key]}
        return json_schema(writer.document(schema))


class Plan:
    """All that follows from the schema alone."""

    def __init__(self, slot: Slot) -> None:
        self.slot = slot
        self.questions = list(questions_in(self.slot))
        writer = _ShownSchemaWriter()
        self.instruction = describe(json_schema(writer.document(writer.write(self.slot, nullable=False))))
        self.shape = self.instruction.split("\n", 1)[-1]
        """The instruction without the sentence that leads to it."""


def plan_for(constraint: Constraint[Any]) -> Plan:
    """A schema that is given anew with each text, as a class or a dict is, keeps its plan and its cached masks."""
    return Plan(Slot.of(constraint)) if constraint.referenced_files else _plan_for_source(constraint.source)


@lru_cache(maxsize=16)
def _plan_for_source(source: str) -> Plan:
    return Plan(Slot.of(json_schema(source)))


def questions_in(
    slot: Slot, path: KeyPath = (), is_optional: bool = False, above: tuple[Slot, ...] = ()
) -> Iterator[FieldQuestion]:
    is_optional |= slot.nullable
    if not slot.is_record or slot in above:
        yield FieldQuestion(path, slot, is_optional)
        return
    for key, child in slot.properties.items():
        yield from questions_in(child, (*path, key), is_optional or key not in slot.required, (*above, slot))


class _SchemaWriter:
    """Writes the schema that the model's answer follows. Limits on quotes are left to the quotes' own sets."""

    def __init__(self) -> None:
        self._names: dict[Slot, str] = {}
        self._definitions: Subschema = {}

    def document(self, root: Subschema) -> str:
        return json.dumps({**root, "$defs": self._definitions} if self._definitions else root)

    def write(self, slot: Slot, *, nullable: bool) -> Subschema:
        if slot not in self._names:
            name = self._names[slot] = str(len(self._names))
            self._definitions[name] = {"anyOf": list(self._branches(slot, name)) or [{"type": "null"}]}
        reference = {"$ref": f"#/$defs/{self._names[slot]}"}
        return {"anyOf": [reference, {"type": "null"}]} if nullable or slot.nullable else reference

    def _branches(self, slot: Slot, name: str) -> Iterator[Subschema]:
        if slot.freeform:
            yield {"$id": f"urn:localgen:{name}", **slot.schema}
        else:
            yield from self._unfree_branches(slot)

    def _unfree_branches(self, slot: Slot) -> Iterator[Subschema]:
        if slot.quoted:
            yield {"type": "string"}
        if slot.options:
            yield {"enum": slot.options}
        if slot.properties:
            members = {key: self._member(child, key in slot.required) for key, child in slot.properties.items()}
            yield {"type": "object", "properties": members, "required": list(members)}
        elif slot.other_fields:
            yield {"type": "object", "additionalProperties": self.write(slot.other_fields, nullable=False)}
        if first := [self._member(item, True) for item in slot.first_items]:
            yield {"type": "array", "prefixItems": first, "items": False, "minItems": len(first)}
        elif slot.items:
            yield {"type": "array", "items": self.write(slot.items, nullable=False)}

    def _member(self, slot: Slot, is_required: bool) -> Subschema:
        return self.write(slot, nullable=slot.quoted or not is_required)


class _ShownSchemaWriter(_SchemaWriter):
    """Writes the schema that the model is told of."""

    def write(self, slot: Slot, *, nullable: bool) -> Subschema:
        kind: str = slot.kind or "".join(slot.keyword("format")[:1])
        notes = [slot.description, _KIND_NOTES.get(slot.kind or "", kind)]
        note = "; ".join(filter(None, notes))
        return super().write(slot, nullable=nullable) | ({"description": note} if note else {})

    def _branches(self, slot: Slot, name: str) -> Iterator[Subschema]:
        if slot.freeform:
            yield from ({"type": each} for each in ("string", "number", "integer") if each in slot.types)
        yield from self._unfree_branches(slot)

    def _member(self, slot: Slot, is_required: bool) -> Subschema:
        return self.write(slot, nullable=not is_required)
