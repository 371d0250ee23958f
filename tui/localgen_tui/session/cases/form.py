"""An answer as a row of cells: taking it apart, putting it together, and reading what a person types."""

import contextlib
import csv
import functools
import json
import re
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import localgen
from localgen.batch import cell_text, shape_of


@dataclass(frozen=True)
class FieldColumn:
    keys: tuple[str, ...]
    beside: tuple[str, ...] = ()
    """For the column that holds the rest of an object: the keys that have columns of their own."""

    @functools.cached_property
    def pointer(self) -> str:
        return "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in self.keys)

    @functools.cached_property
    def key(self) -> str:
        """What its labels are stored under."""
        return self.pointer + "/~*" * bool(self.beside)

    @property
    def name(self) -> str:
        return ".".join([*self.keys, *"*" * bool(self.beside)]) or "answer"

    def cell(self, answer: Any) -> Any:
        for key in self.keys:
            answer = answer.get(key) if isinstance(answer, dict) else None
        if self.beside and isinstance(answer, dict):
            return {key: member for key, member in answer.items() if key not in self.beside} or None
        return answer

    def holds(self, pointer: str) -> bool:
        return not self.beside and f"{pointer}/".startswith(f"{self.pointer}/")


class AnswerForm:
    """The columns are those of `localgen batch`, and values are read and checked as those of `localgen eval`."""

    def __init__(self, constraint: "localgen.Constraint[Any] | None") -> None:
        self._constraint = constraint
        self.shape = shape_of(constraint.resolved_schema if constraint else None)
        self.columns = [FieldColumn(keys, tuple(cell.fields)) for keys, cell in self.shape.columns()]
        self._allowed: dict[tuple[tuple[str, ...], str], bool] = {}

    def whole(self, cells: Mapping[str, Any]) -> Any:
        """The answer with these cells, by the columns' keys. Raises InputError if the constraint forbids it."""
        answer = self.joined(cells)
        with contextlib.suppress(localgen.InputError):
            return self._checked(answer, self._constraint)
        return self._checked(self._without_forbidden_nulls(answer, ()), self._constraint)

    def joined(self, cells: Mapping[str, Any]) -> Any:
        top: dict[str, Any] = {}
        for column in self.columns:
            *parents, key = "", *column.keys
            holder = functools.reduce(lambda outer, parent: outer.setdefault(parent, {}), parents, top)
            value = cells.get(column.key)
            if column.beside and isinstance(value, dict | None):
                holder[key].update(value or {})
            else:
                holder[key] = value
        return top[""]

    def read(self, column: FieldColumn, text: str) -> Any:
        """The value of a typed cell, such as a date in words or a list with semicolons. Blank means no value."""
        if not (text := text.strip()) and column.keys:
            return [] if self._allows(column.keys, []) and not self._allows(column.keys, None) else None
        if self._constraint is None or self._constraint.kind != "json_schema":
            return self._checked(text, self._constraint)
        if self._lenient is None or column.beside:
            with contextlib.suppress(ValueError):
                return json.loads(text)
            return text
        with tempfile.TemporaryDirectory() as folder:
            path, name = Path(folder, "cell.csv"), ".".join(column.keys) or "value"
            taken = {key.casefold() for key in self.shape.fields}
            with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
                # With semicolons, 1.250 is not taken for certain to have a decimal point.
                table = csv.writer(file, delimiter=";")
                table.writerows([[min(("text", "prompt", "input"), key=taken.__contains__), name], ["-", text]])
            try:
                return column.cell(localgen.read_examples(path, self._lenient)[0].value)
            except localgen.InputError as error:
                place = rf"{re.escape(str(path))}(, row \d+)?: ((column|field) {re.escape(name)}: )?"
                raise localgen.InputError(re.sub(place, "", str(error))) from None

    def options(self, column: FieldColumn) -> list[Any]:
        """All the values that it can have, if the constraint lists them."""
        if self._constraint is None or self._constraint.kind != "json_schema":
            return list(self._constraint.choices or ()) if self._constraint else []
        parts = _parts([self._constraint.resolved_schema])
        for key in column.keys:
            parts = _parts([part.get("properties", {}).get(key) for part in parts])
        found: list[Any] = []
        for part in parts:
            types = [part["type"]] if isinstance(part.get("type"), str) else part.get("type", [])
            if "enum" in part or "const" in part:
                found += part["enum"] if "enum" in part else [part["const"]]
            elif set(types) <= {"boolean", "null"}:
                found += [True, False] * ("boolean" in types) + [None] * ("null" in types)
            else:
                return []
        return found

    def is_list(self, column: FieldColumn) -> bool:
        return self._allows(column.keys, [])

    @functools.cached_property
    def _lenient(self) -> "localgen.Constraint[Any] | None":
        """The schema with no field required, by which one cell can be judged alone."""
        with contextlib.suppress(localgen.ConstraintError):
            if self._constraint and self._constraint.kind == "json_schema":
                return localgen.json_schema(_nothing_required(self._constraint.schema))
        return None

    def _allows(self, keys: tuple[str, ...], value: Any) -> bool:
        if (asked := (keys, repr(value))) not in self._allowed:
            self._allowed[asked] = False
            with contextlib.suppress(localgen.InputError):
                self._checked(functools.reduce(lambda inner, key: {key: inner}, reversed(keys), value), self._lenient)
                self._allowed[asked] = self._lenient is not None
        return self._allowed[asked]

    def _without_forbidden_nulls(self, value: Any, keys: tuple[str, ...]) -> Any:
        """An empty cell is null where the schema lets it be, and else left out. So is an object of empty cells."""
        if not isinstance(value, dict) or any(column.keys == keys and not column.beside for column in self.columns):
            return value
        members = {key: self._without_forbidden_nulls(member, (*keys, key)) for key, member in value.items()}
        kept = {key: one for key, one in members.items() if one is not None or self._allows((*keys, key), None)}
        is_empty = all(one is None for one in kept.values())
        return None if is_empty and keys and (not kept or self._allows(keys, None)) else kept

    @staticmethod
    def _checked(value: Any, constraint: "localgen.Constraint[Any] | None") -> Any:
        try:
            return localgen.read_examples([("", value)], constraint)[0].value
        except localgen.InputError as error:
            raise localgen.InputError(str(error).removeprefix("examples[0]: ")) from None


def spelled(value: Any) -> str:
    """As a person would type it. `AnswerForm.read` gives the value back."""
    if isinstance(value, list) and all(isinstance(item, str) and _is_plain_item(item) for item in value):
        return "; ".join(value) + ";" * (len(value) == 1 and "," in value[0])
    return cell_text(value)


def _is_plain_item(item: str) -> bool:
    return bool(item) and item == item.strip() and not re.search(r"[;|\n]|^\[", item)


def _parts(schemas: list[Any]) -> list[dict[str, Any]]:
    found: dict[int, dict[str, Any]] = {}
    for part in (waiting := list(schemas)):
        if isinstance(part, dict) and id(part) not in found:
            found[id(part)] = part
            waiting += [part.get("$ref"), *_branches(part)]
    return list(found.values())


def _branches(part: dict[str, Any]) -> Iterator[Any]:
    return (branch for name in ("allOf", "anyOf", "oneOf") for branch in part.get(name, ()))


def _nothing_required(schema: Any) -> Any:
    if not isinstance(schema, dict):
        return schema
    lenient = {name: part for name, part in schema.items() if name not in ("required", "minProperties")}
    for name in lenient.keys() & {"properties", "$defs", "definitions"}:
        lenient[name] = {key: _nothing_required(part) for key, part in lenient[name].items()}
    if "oneOf" in lenient and "anyOf" not in lenient:  # What they require may be all that tells them apart.
        lenient["anyOf"] = lenient.pop("oneOf")
    for name in lenient.keys() & {"allOf", "anyOf"}:
        lenient[name] = [_nothing_required(part) for part in lenient[name]]
    return lenient
