"""Keeps the constraint in step with its file, and with the files that it refers to."""

import contextlib
from pathlib import Path

import localgen
from localgen_tui.session import constraint_files
from localgen_tui.session.changes import Change, Changes
from localgen_tui.session.checking import Checker
from localgen_tui.session.spec import ConstraintText
from localgen_tui.session.worksheets import Worksheets

_Version = tuple[int, int, int] | None


class FileFollower:
    """`look` is cheap until a file changes. It never replaces a text that has unsaved edits."""

    def __init__(self, worksheets: Worksheets, checker: Checker, changes: Changes) -> None:
        self._worksheets, self._checker, self._changes = worksheets, checker, changes
        self._seen: dict[Path, _Version] = {}
        self._conflict: tuple[str, str] | None = None
        changes.watch(self._overlook, Change.OPENED)

    @property
    def has_conflict(self) -> bool:
        """Whether both the file and the editor's text have changed."""
        written = self._worksheets.spec.constraint
        return self._conflict == (written.path, written.stamp)

    def look(self) -> None:
        written = self._worksheets.spec.constraint
        if not written.path:
            return
        if [path for path in self._checker.referenced_files if path in self._seen if self._has_changed(path)]:
            self._checker.forget()
            self._changes.announce(Change.CONSTRAINT)
        self._seen = {path: _version(path) for path in self._checker.referenced_files} | self._seen
        if self._has_changed(Path(written.path)):
            with contextlib.suppress(localgen.InputError):  # It is gone or half written; the editor's text stays.
                self._follow()

    def reload(self) -> None:
        """Takes the file's text in any case. Edits are set aside as a draft."""
        if not (path := self._worksheets.spec.constraint.path):
            raise localgen.InputError("the constraint has no file to reload")
        self._take(constraint_files.read(Path(path)))

    def _follow(self) -> None:
        written = self._worksheets.spec.constraint
        on_disk = constraint_files.read(Path(written.path))
        if on_disk.stamp == written.stamp:
            return
        if on_disk.source == written.source or constraint_files.is_saved(written):
            self._take(on_disk)
            self._changes.tell(f"Reloaded {written.name}.")
        elif not self.has_conflict:
            self._conflict = written.path, written.stamp
            self._changes.announce(Change.CONSTRAINT)
            self._changes.tell(f"{written.name} has changed on disk. Your edits stay in the editor.")

    def _take(self, on_disk: ConstraintText) -> None:
        self._conflict = None
        self._checker.forget()
        self._worksheets.rewrite_constraint(on_disk)

    def _overlook(self) -> None:
        """A past run opens with the text that it had, whatever its file holds by now."""
        if path := self._worksheets.spec.constraint.path:
            self._has_changed(Path(path))

    def _has_changed(self, path: Path) -> bool:
        before, self._seen[path] = self._seen.get(path), _version(path)
        return before != self._seen[path]


def _version(path: Path) -> _Version:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino
