"""Hands what the references resolved to over to programs that read a schema for their own ends."""

import contextlib
import copy
from collections.abc import Iterator

from localgen.constraints.matching.compiled import Resolution
from localgen.constraints.schema.read.keywords import HOLDS_NAMED_SCHEMAS
from localgen.constraints.schema.read.references import Documents, SchemaPlace
from localgen.errors import ConstraintError

_HOLDS_DATA = ("const", "enum", "default", "examples")


def resolve(compiled: Documents) -> Resolution:
    """A reference stays a text if it names a meta-schema, or leads nowhere from a part that never applies."""
    documents = copy.deepcopy(compiled)  # With the ids and files that compiling met, so that both agree.
    links: list[tuple[SchemaPlace, SchemaPlace]] = []
    # Depth first and last reference first: batch progress holds a digest of the files in this order.
    met: dict[str, None] = {}
    pending = [*(top for _, top in documents.other_files.values()), documents.root]
    while pending:
        top = pending.pop()
        if top.document in met:
            continue
        met[top.document] = None
        for origin in _with_references(documents, top):
            with contextlib.suppress(ConstraintError):
                target = documents.referred(origin, "$ref")
                if target.document in documents.other_files:
                    pending.append(documents.other_files[target.document][1])
                elif target.document != documents.root.document:
                    continue
                links.append((origin, target))
    for origin, target in links:
        origin.schema["$ref"] = target.schema
    return Resolution(documents.root.schema, tuple(documents.other_files[uri][0] for uri in list(met)[1:]))


def _with_references(documents: Documents, top: SchemaPlace) -> Iterator[SchemaPlace]:
    """In the order written, and under unknown keywords too, such as OpenAPI's `components`."""

    def steps(place: SchemaPlace, are_names: bool) -> list[tuple[SchemaPlace, str | int, bool]]:
        keys = place.schema if isinstance(place.schema, dict) else range(len(place.schema))
        return [(place, key, are_names) for key in reversed(keys)]

    pending = steps(top, False) if isinstance(top.schema, dict | list) else []
    while pending:
        holder, key, is_name = pending.pop()
        value = holder.schema[key]
        if key == "$ref" and isinstance(value, str):
            yield holder
        elif isinstance(value, dict | list) and (is_name or key not in _HOLDS_DATA):
            with contextlib.suppress(ConstraintError):
                pending += steps(documents.child(holder, key), not is_name and key in HOLDS_NAMED_SCHEMAS)
