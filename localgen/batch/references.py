"""Follows a schema's references by pointer, within it and to the files beside it."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import localgen


class References:
    def __init__(self, schema: object, file: Path | None) -> None:
        self._documents: dict[str | None, object] = {}
        self._homes: dict[int, str | None] = {}  # The file of each subschema, by identity.
        self._add(os.path.abspath(file) if file else None, schema)

    def target(self, part: dict[str, Any]) -> object:
        """What the subschema's `$ref` leads to. None if it has none, or one by anchor or `$id`."""
        reference = part.get("$ref")
        if not isinstance(reference, str):
            return None
        name, _, pointer = map(unquote, reference.partition("#"))
        if pointer and not pointer.startswith("/"):
            return None
        home = self._homes[id(part)]
        target: Any = self._beside(home, name) if name else self._documents[home]
        for step in pointer.split("/")[1:]:
            try:
                target = target[int(step) if isinstance(target, list) else step.replace("~1", "/").replace("~0", "~")]
            except (LookupError, TypeError, ValueError):
                return None
        return target

    def _beside(self, home: str | None, name: str) -> object:
        if home is None:
            return None
        path = os.path.normpath(os.path.join(os.path.dirname(home), name))
        if path not in self._documents:
            try:
                self._add(path, localgen.json_schema(Path(path)).schema if os.path.isfile(path) else None)
            except localgen.LocalgenError:  # Its value then stays one cell of JSON.
                self._add(path, None)
        return self._documents[path]

    def _add(self, path: str | None, document: object) -> None:
        self._documents[path] = document
        waiting = [document]
        while waiting:
            value = waiting.pop()
            if isinstance(value, dict | list) and id(value) not in self._homes:
                self._homes[id(value)] = path
                waiting += value.values() if isinstance(value, dict) else value
