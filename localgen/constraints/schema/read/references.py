"""The one reader of references. It finds subschemas: by JSON Pointer, $id, anchor and file. Never on the network."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

from localgen.constraints.pointers import pointer, pointer_steps
from localgen.constraints.schema import nesting
from localgen.constraints.schema.documents import Files
from localgen.constraints.schema.read import keywords
from localgen.errors import ConstraintError, InputError
from localgen.kernel import spend

_NAMELESS = "http://localgen.invalid/schema"  # Relative ids need some base to be joined to.
_RECURSIVE_ANCHOR = ""  # 2019-09's $recursiveAnchor is a dynamic anchor without a name.
_NEEDS_INDEX = re.compile(r'"\$(anchor|dynamic|recursive|ref": "(?!#/))')


class SchemaPlace(NamedTuple):
    """A subschema, and all that its meaning depends on."""

    schema: Any
    pointer: str
    base: str
    dialect: int
    document: str = ""  # The URI that its text was read from.
    scope: tuple[tuple[str, str], ...] = ()  # Each dynamic anchor, and the outermost resource so far that has it.

    def error(self, reason: str, *path: str | int) -> ConstraintError:
        return ConstraintError(reason, pointer=pointer(path, self.pointer))


def _joined(base: str, reference: str) -> str:
    """urljoin follows RFC 3986 only for the schemes that it knows."""
    if urlsplit(reference).scheme:
        return reference
    scheme, _, rest = base.partition(":")
    return urljoin(base, reference) if scheme == "file" else scheme + urljoin(f"http:{rest}", reference)[4:]


def _path_of(uri: str, schema_file: Path) -> Path | None:
    """On Windows a path can name another machine. Of those, only the share that holds the schema is read."""
    from urllib.request import url2pathname

    scheme, host, rest, *_ = urlsplit(uri)
    if scheme != "file" or (host and not schema_file.drive):
        return None
    path = Path(url2pathname(f"//{host}{rest}" if host else rest))
    return None if path.drive.startswith("\\") and path.drive.lower() != schema_file.drive.lower() else path


class Documents:
    def __init__(self, text: str, files: Files | None) -> None:
        self._files = files
        self.other_files: dict[str, tuple[Path, SchemaPlace]] = {}  # By URI, each with its outermost schema.
        self._resources: dict[str, SchemaPlace] = {}
        self._sources: dict[str, str] = {}  # Where each document with an $id of its own was read from.
        self._anchors: dict[tuple[str, str], SchemaPlace] = {}
        self._dynamic_anchors: dict[str, list[str]] = {}
        self.targets: dict[tuple[object, ...], SchemaPlace] = {}  # Of the references that have been followed.
        uri = Path(os.path.abspath(files.path)).as_uri() if files else _NAMELESS  # As its siblings spell it: no "..".
        self._top = self._open(text, uri, "", keywords.UNDECLARED)
        self.root = self._in_scope(self._top, ())

    def child(self, parent: SchemaPlace, *path: str | int) -> SchemaPlace:
        schema = parent.schema
        for step in path:
            schema = schema[step]
        return self._inner(parent, schema, pointer(path, parent.pointer))

    def members(self, parent: SchemaPlace, keyword: str) -> Iterator[tuple[str, SchemaPlace]]:
        below = pointer((keyword,), parent.pointer)
        for name, schema in parent.schema[keyword].items():
            yield name, self._inner(parent, schema, pointer((name,), below))

    def _inner(self, parent: SchemaPlace, schema: Any, where: str) -> SchemaPlace:
        _, _, base, dialect, document, scope = parent
        place = tuple.__new__(SchemaPlace, (schema, where, base, dialect, document, scope))  # Twice as fast as a call.
        if isinstance(schema, dict) and ("$id" in schema or "id" in schema):
            place = self._identified(place)
            if place.base != parent.base:
                self._resources.setdefault(place.base, place)
            return self._in_scope(place, parent.scope)
        return place

    def referred(self, origin: SchemaPlace, keyword: str) -> SchemaPlace:
        key = origin.base, origin.scope, keyword, origin.schema[keyword]
        if key not in self.targets:
            self.targets[key] = self._target(origin, keyword)
        return self.targets[key]

    def _target(self, origin: SchemaPlace, keyword: str) -> SchemaPlace:
        reference = origin.schema[keyword]
        uri, fragment = (origin.base, reference[1:]) if reference.startswith("#") else self._split(origin, reference)
        fragment = unquote(fragment)
        resource = self._resource(uri, origin, keyword)
        target = self._within(resource, fragment) or self._anchors.get((resource.base, fragment))
        if target is None and reference.startswith("#"):  # Generators scatter ids, and still mean the whole file.
            target = self._within(self._top, fragment)
        if target is None:
            raise origin.error(f"{reference!r} refers to nothing", keyword)
        if keyword != "$ref" and fragment in self._dynamic_anchors.get(target.base, ()):
            target = self._anchors[dict(origin.scope).get(fragment, target.base), fragment]
        return self._in_scope(target, origin.scope)

    def _split(self, origin: SchemaPlace, reference: str) -> tuple[str, str]:
        try:
            uri, fragment = urldefrag(reference)
            return (_joined(origin.base, uri) if uri else origin.base), fragment
        except ValueError as error:
            raise origin.error(f"{reference!r} is not a URI: {error}") from None

    def _in_scope(self, place: SchemaPlace, scope: tuple[tuple[str, str], ...]) -> SchemaPlace:
        if not self._dynamic_anchors:
            return place
        outermost = dict.fromkeys(self._dynamic_anchors.get(place.base, ()), place.base) | dict(scope)
        return place._replace(scope=tuple(sorted(outermost.items())))

    def _within(self, resource: SchemaPlace, fragment: str) -> SchemaPlace | None:
        if not fragment.startswith("/"):
            return None if fragment else resource
        place = resource
        for step in pointer_steps(fragment):
            holder = place.schema
            if isinstance(holder, dict) and step in holder:
                place = self.child(place, step)
            elif isinstance(holder, list) and step.isdecimal() and len(step) < 10 and int(step) < len(holder):
                place = self.child(place, int(step))
            else:
                return None
        return place

    def _own_id(self, place: SchemaPlace) -> str | None:
        schema = place.schema
        own = schema.get("id" if place.dialect == keywords.DRAFT_4 else "$id")
        return own if isinstance(own, str) and (place.dialect > keywords.DRAFT_7 or "$ref" not in schema) else None

    def _identified(self, place: SchemaPlace) -> SchemaPlace:
        """Applies a subschema's own $id, and with it its $schema."""
        if (own := self._own_id(place)) is None or own.startswith("#"):
            return place
        return place._replace(base=self._split(place, own)[0], dialect=self._dialect(place))

    def _dialect(self, place: SchemaPlace) -> int:
        named = place.schema.get("$schema") if isinstance(place.schema, dict) else None
        dialect = keywords.dialect_named(named) if isinstance(named, str) else None
        if dialect is not None and dialect < keywords.DRAFT_4:
            raise place.error("drafts before 4 are not supported", "$schema")
        return dialect or place.dialect

    def _open(self, text: str, uri: str, name: str, dialect: int) -> SchemaPlace:
        schema = nesting.read(text)
        top = SchemaPlace(schema, name, uri, dialect, uri)
        if isinstance(schema, dict):
            top = self._identified(top._replace(dialect=self._dialect(top)))
        self._resources[uri] = self._resources[top.base] = top
        self._sources[top.base] = uri
        # Most schemas have only plain pointers, and a search of their text shows it quickly.
        if self._files or _NEEDS_INDEX.search(text):
            self._index(top)
        return top

    def _index(self, top: SchemaPlace) -> None:
        """Notes every id and anchor."""
        pending = [top] if isinstance(top.schema, dict) else []
        while pending:
            spend(100)
            self._register(place := pending.pop())
            members = keywords.subschemas(place.schema)
            pending.extend(self.child(place, *path) for path, member in members if isinstance(member, dict))

    def _register(self, place: SchemaPlace) -> None:
        schema, own = place.schema, self._own_id(place)
        if own is None and place.dialect == keywords.UNDECLARED and isinstance(schema.get("id"), str):
            own = schema["id"]
        if own is not None:
            uri, fragment = self._split(place, own)
            if self._own_id(place) is not None:  # Then the place has taken it as its base already.
                uri = place.base
            if fragment:
                self._anchors.setdefault((uri, unquote(fragment)), place)
            if not own.startswith("#"):
                self._resources.setdefault(uri, place)
        if isinstance(name := schema.get("$anchor"), str):
            self._anchors.setdefault((place.base, name), place)
        name = _RECURSIVE_ANCHOR if schema.get("$recursiveAnchor") is True else schema.get("$dynamicAnchor")
        if isinstance(name, str):
            self._anchors.setdefault((place.base, name), place)
            self._dynamic_anchors.setdefault(place.base, []).append(name)

    def _resource(self, uri: str, origin: SchemaPlace, keyword: str) -> SchemaPlace:
        if uri in self._resources:
            return self._resources[uri]
        if not origin.schema[keyword].partition("#")[0]:
            return self._top
        if keywords.dialect_named(uri):
            from jsonschema_specifications import REGISTRY

            for known in REGISTRY:
                if known.partition(":")[2] == uri.partition(":")[2]:
                    return self._open(json.dumps(REGISTRY.contents(known)), uri, f"{uri}#", origin.dialect)
        reference = origin.schema[keyword]
        if self._files is None or (path := self._file_of(uri, origin, reference, self._files)) is None:
            reason = "only a schema loaded from a file can refer to the files beside it, and nothing is downloaded"
            raise origin.error(f"cannot follow {reference!r}: {reason}", keyword)
        try:
            if path.as_uri() not in self._resources:
                top = self._open(
                    keywords.with_null_types_named(self._files.read(path)),
                    path.as_uri(),
                    f"{path.name}#",
                    origin.dialect,
                )
                self.other_files[top.document] = path, top
        except (InputError, OSError, ValueError) as error:
            raise origin.error(f"cannot follow {reference!r}: {error}", keyword) from None
        return self._resources.setdefault(uri, self._resources[path.as_uri()])

    def _file_of(self, uri: str, origin: SchemaPlace, reference: str, files: Files) -> Path | None:
        """A relative reference names a file beside the referring one, and so does a URI beside the schema's $id."""
        published_folder = _joined(self._top.base, ".")
        if origin.base in self._sources and not urlsplit(reference).scheme:
            uri = urljoin(self._sources[origin.base], reference.partition("#")[0])
        elif uri.startswith(published_folder):
            uri = urljoin(files.path.as_uri(), "./" + uri.removeprefix(published_folder))
        return _path_of(uri, files.path)
