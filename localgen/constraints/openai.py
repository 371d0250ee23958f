"""OpenAI's `response_format`."""

from collections.abc import Mapping
from typing import Any

from localgen.constraints.constraint import Constraint
from localgen.constraints.patterns import regex
from localgen.constraints.schema import json_schema
from localgen.errors import ConstraintError


def response_format(wanted: Mapping[str, Any]) -> Constraint[Any]:
    """The constraint that a `response_format` of type `json_object`, `json_schema` or `regex` asks for."""
    kind = wanted.get("type") if isinstance(wanted, Mapping) else None
    if kind in ("json_object", "json_schema"):
        return json_schema(dict(wanted))
    if kind != "regex":
        raise ConstraintError(f"expected 'json_object', 'json_schema' or 'regex', not {kind!r}", pointer="/type")
    pattern = wanted.get("regex", wanted.get("pattern"))
    if not isinstance(pattern, str):
        raise ConstraintError("expected the pattern, as a text", pointer="/regex")
    return regex(pattern)
