"""Chooses between JSON and YAML."""

import os
import re
from collections.abc import Callable

from localgen.errors import InputError
from localgen.files.jsonc import parse_json
from localgen.files.syntax import DataError
from localgen.files.text import MAX_TEXT_BYTES, read_text

# Text that opens like JSON is never retried as YAML, which would read many JSON typos as something else.
_OPENS_LIKE_JSON = re.compile(r'(?:\s|#[^\n]*)*+(?:[{\[]|//|/\*|```|"(?:[^"\\]|\\.)*+"\s*\Z)')

OtherSyntax = Callable[[str], object]
"""Is tried on text that would be read as YAML. It returns None for text that is not its own."""


def read_data(path: str | os.PathLike[str], other: OtherSyntax | None = None, *, encoding: str | None = None) -> object:
    """The value in a JSON or YAML file. The extension decides which it is; failing that, the content."""
    name, text = os.fspath(path), read_text(path, encoding=encoding)
    try:
        return _parse(text, os.path.splitext(name)[1].lower(), other)
    except DataError as error:
        raise DataError(error.reason, error.line, error.column, name) from None


def parse_data(text: str, other: OtherSyntax | None = None) -> object:
    """The value of JSON (comments and trailing commas allowed) or YAML text."""
    if len(text) > MAX_TEXT_BYTES:
        raise InputError(f"the text is larger than the limit of {MAX_TEXT_BYTES >> 20} MiB")
    return _parse(text.removeprefix("\ufeff"), "", other)


def _parse(text: str, extension: str, other: OtherSyntax | None) -> object:
    if not text or text.isspace():
        raise DataError("it is empty; expected JSON or YAML", 1, 1)
    try:
        if extension in (".json", ".jsonc") or (extension not in (".yaml", ".yml") and _OPENS_LIKE_JSON.match(text)):
            return parse_json(text)
        if other and (value := other(text)) is not None:
            return value
        from localgen.files.yaml_values import parse_yaml

        return parse_yaml(text)
    except DataError as error:  # Hundreds of frames say nothing, and are too many for Dask to pickle.
        raise error.with_traceback(None) from None
    except RecursionError:  # Within the limit on depth, if the caller's own stack is deep.
        raise DataError("the data nests too deeply", 1, 1) from None
