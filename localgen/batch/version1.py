"""What a job whose journal has version 1 needs in order to resume: its files must be read as when it started."""

import contextlib
import os
import re
from pathlib import Path
from urllib.parse import unquote

import localgen

CODE_PAGE = "cp1252"
"""Such a job read no other, unless it was told to."""

BUNDLED_SOURCES = {
    "entities": """{
  "type": "object",
  "properties": {
    "people": {"type": "array", "items": {"type": "string", "minLength": 1}, "maxItems": 30},
    "organizations": {"type": "array", "items": {"type": "string", "minLength": 1}, "maxItems": 30},
    "places": {"type": "array", "items": {"type": "string", "minLength": 1}, "maxItems": 30}
  },
  "required": ["people", "organizations", "places"],
  "additionalProperties": false
}""",
}
"""The text that such a job means by a bundled name, where it is not the library's."""

_FILE_NAME = re.compile(r"""\$ref["']?\s*:\s*["']?([^#"'\n,}]*[^#"'\s,}])""")


def encoding_of(path: Path) -> str | None:
    for encoding in ("utf-8", CODE_PAGE):
        with contextlib.suppress(localgen.InputError), localgen.open_text(path, encoding=encoding):
            return encoding
    return None


def plain_document(path: Path, encoding: str | None) -> "localgen.Document":
    """Such a job refused PDFs, and took HTML and mail for plain text."""
    return localgen.Document(localgen.read_text(path, encoding=encoding).strip())


def mentioned_texts(schema: str | None) -> list[str]:
    """The files in the digest of its constraint: those whose path stands after a `$ref`, whether used or not."""
    texts: dict[str, str] = {}
    waiting = [schema] if schema else []
    while waiting:
        path = os.path.abspath(waiting.pop())
        if path not in texts and os.path.isfile(path):
            texts[path] = ""
            with contextlib.suppress(localgen.InputError):
                texts[path] = localgen.read_text(path, encoding=encoding_of(Path(path)))
            waiting += [os.path.join(os.path.dirname(path), unquote(name)) for name in _FILE_NAME.findall(texts[path])]
    return list(texts.values())[1:]
