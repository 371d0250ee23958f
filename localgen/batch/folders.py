"""A row for each file of a folder."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import localgen
from localgen import InputError
from localgen.batch.rows import InputRow

_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx"}


def folder_rows(
    folder: Path, ignored: Iterable[Path], read: Callable[[Path], "localgen.Document"]
) -> Iterator[InputRow]:
    skipped = {path.resolve() for path in ignored}
    for path in _files(folder):
        if path.resolve() in skipped:
            continue
        name = path.relative_to(folder).as_posix()
        try:
            if not path.is_file():
                raise InputError(f"{path} is not a regular file")
            document = read(path)
        except InputError as error:
            yield InputRow({"file": name}, str(error).replace(str(path), name))
            continue
        text = document.text.rstrip()
        yield InputRow(
            {"file": name, "text": text.lstrip()},
            untrimmed={"text": text} if text[:1].isspace() else {},
            page_starts=document.page_starts,
            warnings=document.warnings,
        )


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
