"""The user's own constraint files: finding, reading and writing them."""

import contextlib
import hashlib
import itertools
import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import localgen
from localgen_tui.session.spec import KINDS, ConstraintText, suffix_of

MOST_FILES = 50
LARGEST_FILE = 2 << 20
_MOST_ENTRIES = 3000
_DEEPEST = 2
_SKIPPED_FOLDERS = {"node_modules", "venv", "site-packages", "build", "dist", "target", "__pycache__", "Library"}
_KIND_BY_SUFFIX = {suffix: name for name, kind in KINDS.items() for suffix in kind.suffixes}
_OPENS_LIKE_JSON = re.compile(r"(?:\s|#.*|```.*)*+(?:[{/]|(?:true|false)\s*\Z)")
_SIGN_OF_SCHEMA = re.compile(
    r"""json-schema\.org|\btype["']?\s*:\s*["']?(?:object|array)\b|\b(?:anyOf|oneOf|allOf|enum)["']?\s*:"""
)


def find_files(folder: Path) -> list[Path]:
    """The constraint files in a folder and two levels below it. The work is bounded, as it may be a home folder."""
    files = (path for path in itertools.islice(_entries(folder), _MOST_ENTRIES) if _is_constraint(path))
    return list(itertools.islice(files, MOST_FILES))


def read(path: Path) -> ConstraintText:
    _check_file(path)
    if path.stat().st_size > LARGEST_FILE:
        raise localgen.InputError(f"{path} is over the editor's limit of {LARGEST_FILE >> 20} MiB; use `localgen run`")
    source = localgen.read_text(path).removesuffix("\n")
    kind = _KIND_BY_SUFFIX.get(path.suffix.lower()) or ("grammar" if "::=" in source else "json_schema")
    return ConstraintText(kind, source, path.name, str(path.absolute()), _stamp(source))


def holds_constraint(path: Path) -> bool:
    """By its name or else its text. A .txt file may be a grammar, a schema or a letter."""
    _check_file(path)
    if path.suffix.lower() in _KIND_BY_SUFFIX:
        return True
    try:
        written = read(path)
        if written.kind == "grammar" or _SIGN_OF_SCHEMA.search(written.source):
            return True
        constraint = written.build({})
    except localgen.LocalgenError:
        return False
    # The head of a mail is YAML, and so a schema whose keywords are all unknown.
    return constraint is not None and not (constraint.accepts("0") and constraint.accepts('""'))


def read_document(path: Path) -> str:
    """The text of a file of any format, for a prompt."""
    _check_file(path)
    text = localgen.read_document(path).text.removesuffix("\n")
    if len(text) > LARGEST_FILE:
        raise localgen.InputError(f"the text of {path} is over the editor's limit of {LARGEST_FILE >> 20} MiB")
    return text


def write(path: Path, written: ConstraintText) -> ConstraintText:
    if written.kind == "json_schema" and path.suffix.lower() in (".json", ".jsonc") and not _is_json(written):
        advice = 'save it as .yaml, or choose "Write out as JSON" in the palette first'
        raise localgen.InputError(f"{path.name} would not be read back, because this text is not JSON; {advice}")
    write_text(path, written.source.removesuffix("\n") + "\n")
    return replace(written, name=path.name, path=str(path), stamp=_stamp(written.source))


def is_saved(written: ConstraintText) -> bool:
    """Whether the text is as it was when its file was last read or written."""
    return written.stamp == _stamp(written.source)


def has_changed(written: ConstraintText) -> bool:
    try:
        return read(Path(written.path)).stamp != written.stamp
    except localgen.InputError:
        return os.path.exists(written.path)


def suggested_name(written: ConstraintText) -> str:
    is_yaml = written.kind == "json_schema" and not _is_json(written)
    return Path(written.name or "constraint").stem + (".yaml" if is_yaml else suffix_of(written.kind))


def _is_json(written: ConstraintText) -> bool:
    return _OPENS_LIKE_JSON.match(written.source) is not None


def _check_file(path: Path) -> None:
    if not path.is_file():
        raise localgen.InputError(f"there is no file {path}")


def _stamp(source: str) -> str:
    """Of the text, not of the file's bytes, so that it also tells whether the editor's text has been changed."""
    return hashlib.sha256((source.removesuffix("\n") + "\n").encode(errors="replace")).hexdigest()


def write_text(path: Path, text: str) -> None:
    """Replaces the file in one step, so that a full disk leaves the old one whole."""
    target = path.resolve()
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        raise localgen.InputError(f"cannot save {path}: it is not a file that can be written")
    scratch = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        scratch.write_bytes(text.encode(errors="replace"))
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        with contextlib.suppress(OSError):
            scratch.unlink()
        raise localgen.InputError(f"cannot save {path}: {error.strerror}") from error


def _entries(folder: Path) -> Iterator[Path]:
    level = [folder]
    for _ in range(_DEEPEST + 1):
        below = []
        for parent in level:
            with contextlib.suppress(OSError):
                for path in sorted(itertools.islice(parent.iterdir(), _MOST_ENTRIES)):
                    if not path.name.startswith(".") and path.name not in _SKIPPED_FOLDERS:
                        below += [path] if path.is_dir() else []
                        yield path
        level = below


def _is_constraint(path: Path) -> bool:
    kind = _KIND_BY_SUFFIX.get(path.suffix.lower())
    try:
        if kind is None or not path.is_file():
            return False
        if kind != "json_schema" or "schema" in path.name.lower():
            return True
        with path.open("rb") as file:  # Dropping NULs is enough to search UTF-16 for ASCII.
            return bool(_SIGN_OF_SCHEMA.search(file.read(2048).replace(b"\0", b"").decode(errors="replace")))
    except OSError:
        return False
