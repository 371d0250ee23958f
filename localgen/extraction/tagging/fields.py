"""The places of a schema that examples can teach, and the regression's outputs that stand for each."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

from localgen.constraints import pointer
from localgen.extraction.findings import Finding, Tree
from localgen.extraction.questions import FieldQuestion, Plan, questions_in
from localgen.extraction.slots import KeyPath, Slot


@dataclass(frozen=True, eq=False)
class QuotedField:
    name: str
    """A JSON Pointer, with * for any item of a list."""
    slot: Slot
    tag: int


@dataclass(frozen=True, eq=False)
class ChosenField:
    """An enum or a boolean, or a list of an enum's members. In an item it is learnt from the item's words."""

    name: str
    slot: Slot
    options: list[Any]
    columns: slice
    is_multiple: bool


@dataclass(frozen=True, eq=False)
class ListField:
    name: str
    slot: Slot
    members: dict[KeyPath, "Field"]
    """By their paths in an item. That of an item which is no object is empty."""
    required: frozenset[KeyPath]

    @property
    def are_strings(self) -> bool:
        member = self.members.get(())
        return isinstance(member, QuotedField) and member.slot.kind is None


Field: TypeAlias = QuotedField | ChosenField | ListField


class Fields:
    def __init__(self, plan: Plan) -> None:
        self.quotes: list[QuotedField] = []
        self.lists: list[ListField] = []
        self.of_items: list[ChosenField] = []
        self.of_texts: list[ChosenField] = []
        teachable = [each for each in plan.questions if _is_teachable(each, ())]
        self.by_question = {each: self._field(each, "", self.of_texts) for each in teachable}
        """Lacks what only the model can write: its own words, keys that the schema does not name, and the like."""

    def _field(self, question: FieldQuestion, below: str, choices: list[ChosenField]) -> Field:
        name, slot = pointer(question.path, below), question.slot
        if slot.quoted:
            self.quotes.append(QuotedField(name, slot, len(self.quotes)))
            return self.quotes[-1]
        if slot.items is None or slot.items.options:
            options = slot.items.options if slot.items else slot.options + [None] * question.is_optional
            columns = slice(width(choices), width(choices) + len(options))
            choices.append(ChosenField(name, slot, options, columns, slot.items is not None))
            return choices[-1]
        inner = list(questions_in(slot.items))
        members = {each.path: self._field(each, f"{name}/*", self.of_items) for each in inner}
        required = [each.path for each in inner if not each.is_optional and isinstance(members[each.path], QuotedField)]
        self.lists.append(ListField(name, slot, members, frozenset(required)))
        return self.lists[-1]


def width(choices: list[ChosenField]) -> int:
    return choices[-1].columns.stop if choices else 0


def at(value: Any, path: KeyPath) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def quotes_in(field: Field, tree: Tree) -> Iterator[tuple[QuotedField, Finding]]:
    if isinstance(field, QuotedField) and isinstance(tree, Finding):
        yield field, tree
    for item in tree if isinstance(tree, list) else ():
        for path, member in field.members.items() if isinstance(field, ListField) else ():
            yield from quotes_in(member, at(item, path))


def items_in(field: Field, tree: Tree) -> Iterator[tuple[ListField, list[Tree]]]:
    """Each list, however deep."""
    if isinstance(field, ListField) and isinstance(tree, list):
        yield field, tree
        for item in tree:
            for path, member in field.members.items():
                yield from items_in(member, at(item, path))


def _is_teachable(question: FieldQuestion, above: tuple[Slot, ...]) -> bool:
    slot = question.slot
    if slot.freeform or slot in above:
        return False
    if slot.quoted:
        return not slot.options and slot.types.isdisjoint({"object", "array"})
    if slot.is_enumerated:
        return len(slot.options) + question.is_optional > 1
    if slot.items is None or slot.options or not slot.types <= {"array", "null"}:
        return False
    if slot.items.options:
        return slot.items.is_enumerated
    inner = list(questions_in(slot.items))
    has_words = any(each.slot.quoted or (each.slot.items and not each.slot.items.options) for each in inner)
    return has_words and all(_is_teachable(each, (*above, slot)) or _is_constant(each) for each in inner)


def _is_constant(question: FieldQuestion) -> bool:
    return question.slot.is_enumerated and len(question.slot.options) == 1
