"""Checks the parts of a schema that compiling never reaches, and finds what looks like a mistake."""

import difflib
from collections.abc import Iterator
from typing import Any

from localgen.constraints.schema.read import formats, keywords
from localgen.constraints.schema.read.references import Place, pointer_below
from localgen.constraints.schema.reduce.algebra import Algebra
from localgen.errors import ConstraintError

_MOST_WARNINGS = 100

_Path = tuple[str | int, ...]


def _subschemas(root: Any) -> Iterator[tuple[dict[str, Any], _Path]]:
    """Those of one dialect: a subschema that names its own is passed over."""
    pending: list[tuple[Any, _Path]] = [(root, ())]
    while pending:
        schema, path = pending.pop()
        if isinstance(schema, dict) and (not path or "$schema" not in schema):
            yield schema, path
            pending += [(member, path + steps) for steps, member in keywords.subschemas(schema)][::-1]


def check_unreached(algebra: Algebra) -> None:
    root = algebra.documents.root
    reached = {id(place.schema) for place in algebra.places.values()}
    for schema, path in _subschemas(root.schema):
        if id(schema) not in reached:
            algebra.keywords(Place(schema, pointer_below(root.pointer, path), root.base, root.dialect))


def warnings(algebra: Algebra) -> list[str]:
    return list(dict.fromkeys(map(str, _findings(algebra))))[:_MOST_WARNINGS]


def _findings(algebra: Algebra) -> Iterator[ConstraintError]:
    root = algebra.documents.root
    if isinstance(root.schema, dict) and not keywords.in_force(root.schema, root.dialect)[0] and algebra.ignored:
        yield root.error("no keyword here constrains anything, so any JSON is allowed; is this a schema?")
    for (pointer, name), (value, dialect) in list(algebra.ignored.items())[: 10 * _MOST_WARNINGS]:
        if reason := keywords.why_ignored(name, value, dialect):
            yield ConstraintError(reason, pointer=pointer)
    for schema, path in _subschemas(root.schema) if algebra.style.formats else ():
        wanted = schema.get("format")
        if isinstance(wanted, str) and wanted not in formats.NAMES:
            for near in difflib.get_close_matches(wanted, formats.NAMES, n=1, cutoff=0.65):
                yield root.error(f"unknown format {wanted!r} is not enforced; did you mean {near!r}?", *path)
