"""A row for each file of a folder."""

import contextlib
import functools
import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from localgen.documents import Document
from localgen.errors import InputError
from localgen.tables.rows import InputRow

_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx"}


def folder_rows(
    folder: Path, ignored: Iterable[Path], read: Callable[[Path], Document]
) -> Iterator[tuple[InputRow, bool]]:
    """Each with whether it is a PDF. A row reads its file when it is loaded, since a scan takes seconds."""

    def loaded(path: Path, name: str, digest: bytes) -> InputRow:
        try:
            if path.exists() and not path.is_file():
                raise InputError(f"{path} is not a regular file")
            return replace(InputRow.of_document(read(path), {"file": name}), file_digest=digest)
        except InputError as error:
            return InputRow({"file": name}, str(error).replace(str(path), name), file_digest=digest)

    skipped = {path.resolve() for path in ignored}
    for path in (path for path in _files(folder) if path.resolve() not in skipped):
        name, start = path.relative_to(folder).as_posix(), b""
        digest = hashlib.sha256(os.fsencode(name) + b"\0")
        if path.is_file():
            with contextlib.suppress(OSError), path.open("rb") as file:  # Its row will name the cause.
                digest.update(start := file.read(1024))
                digest.update(hashlib.file_digest(file, "sha256").digest())
        load = functools.partial(loaded, path, name, digest.digest())
        yield InputRow({"file": name}, file_digest=digest.digest(), read=load), b"%PDF-" in start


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
