"""A row for each file of a folder."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from localgen.documents import Document
from localgen.errors import InputError
from localgen.tables.rows import InputRow

_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx"}


def folder_rows(folder: Path, ignored: Iterable[Path], read: Callable[[Path], Document]) -> Iterator[InputRow]:
    skipped = {path.resolve() for path in ignored}
    for path in _files(folder):
        if path.resolve() in skipped:
            continue
        name = path.relative_to(folder).as_posix()
        try:
            if not path.is_file():
                raise InputError(f"{path} is not a regular file")
            row = InputRow.of_document(read(path), {"file": name})
        except InputError as error:
            yield InputRow({"file": name}, str(error).replace(str(path), name))
            continue
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
        digest.update(os.fsencode(name))
        yield replace(row, file_digest=digest.digest())


def _files(folder: Path) -> Iterator[Path]:
    def shown(names: list[str]) -> list[str]:
        return sorted(name for name in names if not name.startswith((".", "~$")) and name.lower() not in _CLUTTER)

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}")

    visited = set()
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:  # Links can form a loop.
            folders.clear()
            continue
        visited.add(real)
        folders[:] = shown(folders)
        yield from (Path(parent, name) for name in shown(files))
