"""An answer as a row of cells. The columns come from the schema, since a header is written before the first answer."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from localgen.constraints import Constraint, Outline, pointer
from localgen.errors import InputError
from localgen.lazy import cached_property
from localgen.tables.rows import find_column, listed, plain_name

Keys = tuple[str | int, ...]
"""They lead to a place in an answer. 0 stands for the item of a list that gets a row for each."""

_MOST_COLUMNS = 1000
_DEEPEST = 8


@dataclass(frozen=True)
class Column:
    keys: Keys
    outline: Outline = field(compare=False, repr=False)
    beside: tuple[str, ...] = ()
    """For the column that holds the rest of an object: the keys that have columns of their own."""

    @cached_property
    def name(self) -> str:
        return _dotted((*self.keys, "*") if self.beside else self.keys)

    @cached_property
    def key(self) -> str:
        """What labels are stored under."""
        return self.pointer() + ("/~*" if self.beside else "")

    def pointer(self, item: int = 0) -> str:
        return pointer(item if key == 0 else key for key in self.keys)

    def holds(self, place: str) -> bool:
        return not self.beside and f"{place}/".startswith(f"{self.pointer()}/")

    def cell(self, answer: Any, item: int = 0) -> Any:
        for key in self.keys:
            if key == 0:
                answer = (answer[item] if answer else None) if isinstance(answer, list) else answer
            else:
                answer = answer.get(key) if isinstance(answer, dict) else None
        if self.beside and isinstance(answer, dict):
            return {key: member for key, member in answer.items() if key not in self.beside} or None
        return answer


def answer_columns(constraint: Constraint[Any] | None, explode: str | None = None) -> list[Column]:
    """An object is spread over its fields' columns. So is an item of the list `explode`."""
    extra_keys, lists, columns = bool(constraint and constraint.options.get("extra_keys")), [], list[Column]()

    def spread(outline: Outline, keys: Keys, enclosing: tuple[Outline, ...]) -> None:
        if "array" in outline.types and 0 not in keys:
            lists.append(_dotted(keys))
            if _dotted(keys) == explode:
                outline, keys, enclosing = outline.items or Outline.of(None), (*keys, 0), ()
        # A reference makes another outline of the same subschemas.
        is_inside_itself = any(outline.fields == outer.fields for outer in enclosing)
        fields = {} if is_inside_itself or len(keys) >= _DEEPEST or len(columns) >= _MOST_COLUMNS else outline.fields
        for key, member in fields.items():
            spread(member, (*keys, key), (*enclosing, outline))
        if not (fields and outline.is_record and outline.keyword("type") and outline.is_closed(extra_keys=extra_keys)):
            columns.append(Column(keys, outline, tuple(fields)))

    spread(Outline.of(constraint), (), ())
    if explode is not None and explode not in lists:
        known = f"the lists are {listed(lists)}" if lists else "the answer has no list"
        raise InputError(f"--explode {explode}: there is no such list; {known}")
    return columns


def named_columns(outline: Outline, names: Sequence[str], keys: Keys = ()) -> Iterator[tuple[Column, str]]:
    """The fields that these names stand for, each with its name."""
    if not outline.fields and outline.items and 0 not in keys:
        outline, keys = outline.items, (*keys, 0)
    for key, member in outline.fields.items():
        name = _dotted((*keys, key))
        if found := find_column(name, names):
            yield Column((*keys, key), member), found
        elif any(plain_name(other).startswith(plain_name(name) + ".") for other in names):
            yield from named_columns(member, names, (*keys, key))
    if outline.fields and (rest := Column(keys, outline, tuple(outline.fields))).name in names:
        yield rest, rest.name


def exploded_list(columns: Sequence[Column]) -> Column | None:
    keys = next((column.keys[: column.keys.index(0)] for column in columns if 0 in column.keys), None)
    return None if keys is None else Column(keys, Outline.of(None))


def has_room(value: Any, places: set[Keys], keys: Keys = ()) -> bool:
    """Whether all of a value falls into the columns with these keys."""
    if value is None or keys in places:
        return True
    if isinstance(value, list):
        return all(has_room(item, places, (*keys, 0)) for item in value)
    return isinstance(value, dict) and all(has_room(member, places, (*keys, key)) for key, member in value.items())


def joined(rows: Sequence[Mapping[Column, Any]], outline: Outline, keys: Keys = ()) -> Any:
    """The answer that has these cells, in one row or in one for each item.

    An empty cell, which is None, leaves out a field that is not required. So does an object of empty cells.
    """
    columns = [column for column in rows[0] if column.keys[: len(keys)] == keys]
    cells = (row[column] for row in rows for column in columns if column.keys == keys)
    own = next((cell for cell in cells if cell is not None), None)
    steps = dict.fromkeys(column.keys[len(keys)] for column in columns if column.keys != keys)
    if 0 in steps:
        items = (joined([row], outline.items or Outline.of(None), (*keys, 0)) for row in rows)
        return [item for item in items if item is not None]
    if not steps or not isinstance(own, dict | None):
        return own
    members = {str(key): joined(rows, outline.field(str(key)), (*keys, key)) for key in steps} | (own or {})
    if keys and all(member is None for member in members.values()):
        return None
    for key in outline.required & members.keys():
        members[key] = blank(outline.field(key)) if members[key] is None else members[key]
    kept = {key for key in outline.required if outline.field(key).nullable}
    return {key: member for key, member in members.items() if member is not None or key in kept}


def blank(outline: Outline) -> Any:
    """What an empty cell means where there must be a value."""
    return None if outline.nullable else [] if "array" in outline.types else {} if outline.fields else None


def _dotted(keys: Keys) -> str:
    return ".".join(key for key in keys if isinstance(key, str)) or "value"
