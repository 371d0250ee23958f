"""Lets a model write the names of an enum's members, and turns what it wrote into their values."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from localgen.constraints.schema.read import keywords

_Schema = dict[str, Any]
_Step = str | int | None  # A key, an index, or None for the keys themselves.

_ANY: _Schema = {}
_OTHER_KEY = "\0"
_MOST_POSITIONS = 10_000


def _values(schema: _Schema) -> list[Any] | None:
    return [schema["const"]] if "const" in schema else schema.get("enum")


class EnumNames:
    """A position is all the subschemas that could apply at one path into an answer.

    An enum goes by name only if, at each of its positions, that leaves one spelling for each value and one value for
    each spelling. Then the path alone says what a string stands for, and an answer can be translated as it streams.
    """

    def __init__(self, source: str, spell: Callable[[Any], str]) -> None:
        self._source, self._root, self._spell = source, json.loads(source), spell
        self.start = self._position([self._root])
        positions = list(self._positions())
        complete = len(positions) < _MOST_POSITIONS
        self._named = {id(one) for position in positions for one in position if keywords.NAMES in one and complete}
        while unclear := {id(one) for position in positions if not self._is_clear(position) for one in position}:
            self._named -= unclear
        self._tables: dict[tuple[int, ...], dict[str, str]] = {}

    def __bool__(self) -> bool:
        return bool(self._named)

    def schema(self) -> Any:
        """The schema with names for values. Its subschemas are where they were."""
        root = json.loads(self._source)
        pending = [(self._root, root)]
        while pending:
            old, new = pending.pop()
            if not isinstance(old, dict):
                continue
            if "default" in old:
                pairs = self._pairs(self._position([old]))
                new["default"] = next((name for name, value in pairs if value == old["default"]), old["default"])
            if id(old) in self._named:
                for keyword in ("type", "const", keywords.NAMES):
                    new.pop(keyword, None)
                new["enum"] = [name for name, _ in self._pairs([old])]
            members = zip(keywords.subschemas(old), keywords.subschemas(new), strict=True)
            pending += [(before, after) for (_, before), (_, after) in members]
        return root

    def below(self, position: list[_Schema], step: _Step) -> list[_Schema]:
        members = []
        for schema in position:
            kind = "array" if isinstance(step, int) else "object"
            if schema.get("type", kind) != kind or _values(schema) is not None:
                continue
            if isinstance(step, int):
                leading = schema.get("prefixItems", ())
                is_closed = step >= schema.get("maxItems", step + 1)
                members.append(leading[step] if step < len(leading) else not is_closed and schema.get("items", True))
            elif step is None:
                members.append(schema.get("propertyNames", True))
            else:
                other = schema.get("additionalProperties", "properties" not in schema)
                members.append(schema.get("properties", {}).get(step, other))
        return self._position(members)

    def table(self, position: list[_Schema]) -> dict[str, str]:
        """The JSON text for each name."""
        if (key := tuple(map(id, position))) not in self._tables:
            pairs = self._pairs([one for one in position if id(one) in self._named])
            self._tables[key] = {name: self._spell(value) for name, value in pairs if isinstance(name, str)}
        return self._tables[key]

    def named(self, value: Any, position: list[_Schema]) -> Any:
        """A JSON value as the model would write it."""
        if isinstance(value, list):
            return [self.named(item, self.below(position, index)) for index, item in enumerate(value)]
        if isinstance(value, dict):
            keys = self.below(position, None)
            return {self.named(key, keys): self.named(each, self.below(position, key)) for key, each in value.items()}
        return next((name for name, text in self.table(position).items() if json.loads(text) == value), value)

    def _position(self, schemas: list[Any]) -> list[_Schema]:
        found: dict[int, _Schema] = {}
        seen, pending = set(), [_ANY if schema is True else schema for schema in schemas if schema is not False]
        while pending:
            if id(schema := pending.pop()) in seen or schema.get("$comment") == keywords.UNSHOWN:
                continue
            seen.add(id(schema))
            inner = [arm for keyword in ("anyOf", "oneOf", "allOf") for arm in schema.get(keyword, ())]
            inner = [_ANY if arm is True else arm for arm in inner if arm is not False]
            if "$ref" in schema:
                inner.append(self._root.get("$defs", {}).get(schema["$ref"].removeprefix("#/$defs/"), _ANY))
            pending += inner
            leads_on = any(arm.get("$comment") != keywords.UNSHOWN for arm in inner)
            if not leads_on or schema.keys() & {"properties", "items", "enum", "const"}:
                found[id(schema)] = schema
        return [found[key] for key in sorted(found)]

    def _positions(self) -> Iterator[list[_Schema]]:
        seen: set[tuple[int, ...]] = set()
        pending = [self.start]
        while pending and len(seen) < _MOST_POSITIONS:
            if (key := tuple(map(id, position := pending.pop()))) not in seen:
                seen.add(key)
                yield position
                names = {name for schema in position for name in schema.get("properties", ())}
                indices = range(1 + max((len(schema.get("prefixItems", ())) for schema in position), default=0))
                steps: list[_Step] = [*names, *indices, _OTHER_KEY, None]
                pending += [self.below(position, step) for step in steps]

    def _pairs(self, position: list[_Schema]) -> list[tuple[Any, Any]]:
        """What the model writes, and what that stands for."""
        pairs: list[tuple[Any, Any]] = []
        for schema in position:
            values = _values(schema) or []
            names = schema[keywords.NAMES] if id(schema) in self._named else [None] * len(values)
            pairs += [(name or value, value) for name, value in zip(names, values, strict=True)]
        return pairs

    def _is_clear(self, position: list[_Schema]) -> bool:
        if not any(id(schema) in self._named for schema in position):
            return True
        if any(_values(one) is None and one.get("type") not in ("null", "object", "array") for one in position):
            return False
        pairs = {(json.dumps(written), json.dumps(value)) for written, value in self._pairs(position)}
        return len(pairs) == len({written for written, _ in pairs}) == len({value for _, value in pairs})


@dataclass
class _Container:
    position: list[_Schema]
    step: _Step


class NamesToValues:
    """Follows one answer, a piece at a time. A name is held back until it is whole, and comes out as its value."""

    def __init__(self, names: EnumNames) -> None:
        self._names = names
        self._open: list[_Container] = []
        self._string = ""  # As written so far, from its opening quote.
        self._escaped = False
        self._table: dict[str, str] = {}

    def feed(self, text: str) -> str:
        return "".join(map(self._read, text))

    def _here(self) -> list[_Schema]:
        return self._names.below(self._open[-1].position, self._open[-1].step) if self._open else self._names.start

    def _read(self, character: str) -> str:
        if self._string:
            return self._read_in_string(character)
        if character == '"':
            self._string, self._table = character, self._names.table(self._here())
            return "" if self._table else character
        if character in "[{":
            self._open.append(_Container(self._here(), 0 if character == "[" else None))
        elif character in "]}":
            self._open.pop()
        elif character == ",":
            inner = self._open[-1]
            inner.step = inner.step + 1 if isinstance(inner.step, int) else None
        return character

    def _read_in_string(self, character: str) -> str:
        self._string += character
        closes = character == '"' and not self._escaped
        self._escaped = character == "\\" and not self._escaped
        if not closes:
            return "" if self._table else character
        written, self._string = self._string, ""
        if self._open and self._open[-1].step is None:
            self._open[-1].step = json.loads(written)
        return self._table.get(json.loads(written), written) if self._table else character
