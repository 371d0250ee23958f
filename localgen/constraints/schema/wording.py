"""Puts jsonschema's errors into plain words, with values spelled as JSON."""

import difflib
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

_LONGEST_VALUE = 60
_MOST_OPTIONS = 8
_PLAIN_KEY = re.compile(r"[\w-]+")
_TYPES = {"null": "null", "boolean": "true or false", "integer": "an integer", "array": "an array"}
_TYPES |= {"object": "an object", "number": "a number", "string": "a string"}
_SENTENCES = {
    "minimum": "{value} is below the minimum, {wanted}",
    "maximum": "{value} is above the maximum, {wanted}",
    "exclusiveMinimum": "{value} must be above {wanted}",
    "exclusiveMaximum": "{value} must be below {wanted}",
    "multipleOf": "{value} is not a multiple of {wanted}",
    "const": "{value} must be {wanted}",
    "pattern": "{value} does not match the pattern {raw}",
    "format": "{value} is not a valid {raw}",
    "uniqueItems": "the items must all differ",
    "contains": 'no item fits "contains"',
    "minContains": 'fewer than {wanted} items fit "contains"',
    "maxContains": 'more than {wanted} items fit "contains"',
    "not": '{value} is ruled out by "not"',
}
_COUNTED = {"Length": "character", "Items": "item", "Properties": "key"}


class Complaint(NamedTuple):
    path: tuple[str | int, ...]
    """To the value at fault."""
    words: str
    about_key: bool = False

    def __str__(self) -> str:
        place = "".join(f"[{step}]" if isinstance(step, int) else f".{_key(step)}" for step in self.path)
        return f"{place.removeprefix('.')}: {self.words}" if place else self.words


def complaints(errors: Iterable[Any]) -> Iterator[Complaint]:
    """Each `ValidationError` as one or more complaints. Some may come twice."""
    for error in errors:
        path, keyword, value = tuple(error.absolute_path), error.validator, error.instance
        if keyword in ("anyOf", "oneOf"):
            yield from _alternatives(error)
        elif keyword == "required":
            missing = [key for key in error.validator_value if key not in value]
            yield from (Complaint(path, f"the key {_shown(key)} is missing") for key in missing)
        elif keyword == "additionalProperties" and "patternProperties" not in error.schema:
            declared = error.schema.get("properties", {})
            absent = [key for key in declared if key not in value]
            for key in (key for key in value if key not in declared):
                yield Complaint((*path, key), f"the schema has no such key{_suggestion(key, absent)}", about_key=True)
        else:
            is_key = "propertyNames" in error.relative_schema_path
            yield Complaint(path, "the key " * is_key + _sentence(error))


def _sentence(error: Any) -> str:
    keyword, wanted, value = error.validator, error.validator_value, error.instance
    if keyword is None:
        return f"{_shown(value)} is not allowed here"
    if keyword in ("type", "enum"):
        return _none_of(value, [error])
    if keyword in ("minimum", "maximum") and error.schema.get(f"exclusive{keyword.title()}") is True:
        keyword = f"exclusive{keyword.title()}"
    if keyword in _SENTENCES:
        return _SENTENCES[keyword].format(value=_shown(value), wanted=_shown(wanted), raw=wanted)
    if unit := _COUNTED.get(keyword[3:]) if keyword[:3] in ("min", "max") else None:
        limit = "below the minimum" if keyword.startswith("min") else "above the maximum"
        return f"{len(value)} {unit}{' is' if len(value) == 1 else 's are'} {limit}, {_shown(wanted)}"
    message: str = error.message
    return message if len(message) < 300 else f"{message[:140]} … {message[-140:]}"


def _alternatives(error: Any) -> Iterator[Complaint]:
    """Speaks of the one alternative that the value seems meant for, if its type or its tag points to one."""
    path, value = tuple(error.absolute_path), error.instance
    if not error.context:
        yield Complaint(path, f'{_shown(value)} fits more than one alternative of "oneOf"')
        return
    branches: dict[object, list[Any]] = {}
    for number, cause in enumerate(error.context):  # A false schema's error has no path.
        branches.setdefault(next(iter(cause.relative_schema_path), -1 - number), []).append(cause)
    kinds = [next((cause for cause in causes if _is_other_kind(cause, 0)), None) for causes in branches.values()]
    meant = [causes for causes, other_kind in zip(branches.values(), kinds, strict=True) if other_kind is None]
    tagged = [causes for causes in meant if not any(_is_other_kind(cause, 1) for cause in causes)]
    if not meant:
        yield Complaint(path, _none_of(value, kinds))
    elif len(meant) == 1 or len(tagged) == 1:
        yield from complaints((tagged or meant)[0])
    else:
        count = len(error.validator_value)
        yield Complaint(path, f'{_shown(value)} fits none of the {count} alternatives of "{error.validator}"')


def _is_other_kind(error: Any, depth: int) -> bool:
    signs = ("const", "enum") if depth else ("const", "enum", "type")
    return len(error.relative_path) == depth and error.validator in signs


def _none_of(value: Any, errors: list[Any]) -> str:
    """`errors` are of `type`, `enum` and `const`."""
    types: list[str] = []
    options: list[Any] = []
    for error in errors:
        wanted = error.validator_value
        if error.validator == "type":
            types += [wanted] if isinstance(wanted, str) else wanted
        else:
            options += wanted if error.validator == "enum" else [wanted]
    names = list(dict.fromkeys([*map(_shown, options), *(_TYPES[name] for name in types)]))
    if len(names) > _MOST_OPTIONS:
        names[_MOST_OPTIONS - 1 :] = [f"{len(names) - _MOST_OPTIONS + 1} others"]
    listed = f"{', '.join(names[:-1])} or {names[-1]}" if len(names) > 1 else "".join(names) or "allowed"
    return f"{_shown(value)} is not {listed}{_suggestion(value, options)}"


def _suggestion(word: Any, known: Iterable[Any]) -> str:
    spellings = {each.casefold(): each for each in known if isinstance(each, str)}
    near = difflib.get_close_matches(word[:200].casefold(), spellings, 1) if isinstance(word, str) else []
    return "".join(f"; did you mean {_shown(spellings[each])}?" for each in near)


def _key(key: str) -> str:
    return key if _PLAIN_KEY.fullmatch(key) and len(key) <= _LONGEST_VALUE else _shown(key)


def _shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()
    return text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 1] + "…"
