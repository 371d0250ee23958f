"""Why a schema's constraint refuses a text. The kernel decides whether it is valid; jsonschema only finds the words."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from localgen.constraints.constraint import Constraint
from localgen.constraints.explanation import Explanation, Fault, as_fault, fault_at
from localgen.constraints.schema.style import Style
from localgen.constraints.schema.wording import Complaint, complaints
from localgen.files import DataError
from localgen.files.jsonc import parse_json

_BLANKS = " \t\r\n"
_MOST_FAULTS = 100
_BETWEEN_VALUES = re.compile(r"[ \t\r\n,:]*")
# For each option of `json_schema`: what frees a style of it, and what it alone has against a valid text.
_OPTIONS: dict[str, tuple[dict[str, Any], str]] = {
    "whitespace": ({"whitespace": "flexible", "gap_pattern": ""}, "the model would space or spell this differently"),
    "key_order": ({"ordered": False}, "the model would write the keys in the schema's order"),
    "extra_keys": ({"extra_keys": True}, "the model would write only the keys that the schema declares"),
}

Restyled = Callable[[Style], Constraint[Any] | None]
"""The same schema in another style, or None if it is past the limits in that one."""


def find_faults(text: str, style: Style, restyled: Restyled, validator: Callable[[], Any]) -> tuple[Fault, ...]:
    """A model writes no blanks around a document, but files have them. Places still count those before it."""
    document, start = text.strip(_BLANKS), len(text) - len(text.lstrip(_BLANKS))

    def explained(*freed: str) -> Explanation | None:
        changes = {name: value for option in freed for name, value in _OPTIONS[option][0].items()}
        constraint = restyled(style._replace(**changes))
        return None if constraint is None else constraint.explain(document)

    if (strict := explained()) is None or strict.accepted:
        return ()
    if not (lenient := explained(*_OPTIONS)):
        return _invalid(text, start, validator) or (as_fault(strict if lenient is None else lenient, text, start),)
    faults = [
        replace(fault_at(text, start + found.offset, f"valid, but {words}"), option=option)
        for option, (_, words) in _OPTIONS.items()
        if (found := explained(*(other for other in _OPTIONS if other != option))) is not None and not found.accepted
    ]
    return _in_order(faults) or (as_fault(strict, text, start),)


def _invalid(text: str, start: int, validator: Callable[[], Any]) -> tuple[Fault, ...]:
    try:
        parse_json(text)  # It has the better messages, and sees a key that stands twice.
        value = json.loads(text)
    except DataError as error:
        return (Fault(error.reason, error.line, error.column),)
    except json.JSONDecodeError as error:
        return (fault_at(text, error.pos, "invalid JSON: it allows no comments, trailing commas or unusual blanks"),)
    try:
        found = list(dict.fromkeys(complaints(validator().iter_errors(value))))
    except Exception:  # It cannot read every schema that the kernel can, such as a key's pattern with \p{L}.
        return ()
    places = _Places(text, start)
    return _in_order([fault_at(text, places.of(complaint), str(complaint)) for complaint in found[:_MOST_FAULTS]])


def _in_order(faults: list[Fault]) -> tuple[Fault, ...]:
    return tuple(sorted(faults, key=lambda fault: (fault.line, fault.column)))


class _Places:
    """Finds the values of a JSON text that is known to be well formed."""

    def __init__(self, text: str, start: int) -> None:
        self._text, self._start = text, start
        self._members: dict[int, dict[str | int, tuple[int, int]]] = {}

    def of(self, complaint: Complaint) -> int:
        key = value = self._start
        for step in complaint.path:
            if value not in self._members:
                self._members[value] = self._read(value)
            key, value = self._members[value][step]
        return key if complaint.about_key else value

    def _read(self, opening: int) -> dict[str | int, tuple[int, int]]:
        """Where the key and the value of each member begin."""
        members: dict[str | int, tuple[int, int]] = {}
        text, decode, at = self._text, json.JSONDecoder().raw_decode, self._next(opening + 1)
        while text[at] not in "]}":
            name, end = decode(text, at) if text[opening] == "{" else (len(members), at)
            members[name] = at, (value := self._next(end))
            at = self._next(decode(text, value)[1])
        return members

    def _next(self, at: int) -> int:
        gap = _BETWEEN_VALUES.match(self._text, at)
        return gap.end() if gap else at
