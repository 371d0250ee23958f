"""Makes a right answer plain JSON in its schema's order, and checks it."""

import difflib
import json
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

from localgen.constraints import Constraint, Outline, choice, json_schema, validator_of
from localgen.errors import InputError
from localgen.lazy import cached_property
from localgen.tables.cells import SpelledNumber

_LAYOUTS: tuple[dict[str, Any], ...] = ({}, {"separators": (",", ":")}, {"indent": 2})


def labels_constraint(labels: Sequence[str], *, multiple: bool) -> Constraint[Any]:
    """What the right answer of a classification must fit."""
    distinct = list(dict.fromkeys(labels))
    return json_schema({"type": "array", "items": {"enum": distinct}}) if multiple else choice(distinct)


class AnswerChecker:
    def __init__(self, constraint: Constraint[Any] | None) -> None:
        self._constraint = constraint
        self.is_json = constraint is not None and constraint.kind == "json_schema"
        choices = constraint and constraint.choices
        self.outline = Outline.of({"enum": list(choices)} if choices else constraint)

    def checked(self, value: Any) -> Any:
        """Raises InputError, which says nothing of the row."""
        try:
            value = _arranged(_plain(value), self.outline)
            text = json.dumps(value, ensure_ascii=False, allow_nan=False)
        except (ValueError, RecursionError) as error:
            raise InputError(f"the value is not JSON: {error}") from None
        if self._constraint is None:
            return value
        if not self.is_json:
            return self._checked_text(self._constraint, value if isinstance(value, str) else text)
        layouts = (json.dumps(value, ensure_ascii=False, **layout) for layout in _LAYOUTS)
        if not any(map(self._constraint.accepts, layouts)):  # It also refuses valid values that are in another style.
            for path, cause in (*_unknown_keys(value, self.outline, ""), *self._faults(value)):
                raise InputError(f"field {path}: {cause}" if path else cause)
        return value

    def checked_part(self, value: Any, outline: Outline) -> Any:
        """For one field, whatever the others hold."""
        return self.checked(value) if outline is self.outline else AnswerChecker(outline.checker).checked(value)

    @staticmethod
    def _checked_text(constraint: Constraint[Any], text: str) -> str:
        for candidate in (text, text.strip()):
            if constraint.accepts(candidate):
                return candidate
        if constraint.choices:
            raise InputError(f"{text[:80]!r} is not one of the options{_suggestion(text, constraint.choices)}")
        raise InputError(f"{text[:80]!r} does not fit the {constraint.kind}: {constraint.explain(text)}")

    def _faults(self, value: Any) -> Iterator[tuple[str, str]]:
        from jsonschema.exceptions import best_match

        if error := best_match(self._validator.iter_errors(value)):
            cause = error.message if len(error.message) < 300 else f"{error.message[:140]} … {error.message[-140:]}"
            if error.validator == "enum" and isinstance(error.instance, str):
                cause += _suggestion(error.instance, error.validator_value)
            yield "".join(f"/{step}" for step in error.absolute_path), cause

    @cached_property
    def _validator(self) -> Any:
        return self._constraint and validator_of(self._constraint)


def _plain(value: Any) -> Any:
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, SpelledNumber):
        return float(value)
    if isinstance(value, Decimal) and value.is_finite():
        return int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, list | tuple | set | frozenset):
        return [_plain(item) for item in value]
    if isinstance(value, Mapping):
        return {_key(_plain(key)): _plain(member) for key, member in value.items()}
    from pydantic import TypeAdapter
    from pydantic_core import to_jsonable_python

    if hasattr(value, "dtype") and hasattr(value, "tolist"):  # From NumPy or pandas.
        return _plain(value.tolist())
    unpacked = TypeAdapter(Any).dump_python(value, by_alias=True, round_trip=True)
    return _plain(unpacked if isinstance(unpacked, dict | list) else to_jsonable_python(value))


def _key(key: Any) -> str:
    return key if isinstance(key, str) else json.dumps(key)


def _arranged(value: Any, outline: Outline) -> Any:
    """In the schema's order, with null for each field that must be there, may be null and is left out."""
    if isinstance(value, list) and outline.items:
        return [_arranged(item, outline.items) for item in value]
    if not isinstance(value, dict):
        return value
    declared = {
        key: _arranged(value.get(key), field)
        for key, field in outline.fields.items()
        if key in value or (key in outline.required and field.nullable)
    }
    return declared | {key: member for key, member in value.items() if key not in declared}


def _unknown_keys(value: Any, outline: Outline, path: str) -> Iterator[tuple[str, str]]:
    """JSON Schema allows them, but the model could not write them, and a misspelt field would be taken as absent."""
    if isinstance(value, list) and outline.items:
        for index, item in enumerate(value):
            yield from _unknown_keys(item, outline.items, f"{path}/{index}")
    for key, member in value.items() if isinstance(value, dict) else ():
        if key in outline.fields:
            yield from _unknown_keys(member, outline.fields[key], f"{path}/{key}")
        elif outline.is_closed():
            yield f"{path}/{key}", f"the schema has no such field{_suggestion(key, outline.fields)}"


def _suggestion(word: str, known: Any) -> str:
    spellings = {each.casefold(): each for each in known if isinstance(each, str)}
    return "".join(
        f"; did you mean {spellings[near]!r}?" for near in difflib.get_close_matches(word.casefold(), spellings, 1)
    )
