"""A job reads its input several times, over hours. Each time it must get the same rows."""

import os
import pickle
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from localgen.batch.rows import BatchError, InputRow

Reader = Callable[[], Iterator[InputRow]]


def spooled(rows: Iterable[InputRow], scratch: Path) -> Reader:
    """For rows that are slow to read, such as those of PDFs: reads them once, into a file."""
    count = 0
    with scratch.open("wb") as file:
        for row in rows:
            pickle.dump(row, file)
            count += 1

    def read() -> Iterator[InputRow]:
        with scratch.open("rb") as file:
            for _ in range(count):
                yield pickle.load(file)

    return read


class FileWatch:
    """A file that is saved in place shifts under its reader, who then skips or repeats rows."""

    def __init__(self, path: Path, name: str) -> None:
        self._path = path
        self._name = name
        self._first = self._stamp()

    def check(self) -> None:
        if self._stamp() != self._first:
            raise BatchError(
                f"{self._name} was saved or moved while the job was running. Finished rows are safe. "
                "If its rows are as they were, the same command goes on; otherwise add --overwrite to start again"
            )

    def guard(self, rows: Reader) -> Reader:
        def read() -> Iterator[InputRow]:
            try:
                for row in rows():
                    self.check()
                    yield row
            except Exception:
                self.check()  # A file that is half written fails in many ways, and this is their cause.
                raise
            self.check()

        return read

    def _stamp(self) -> tuple[int, int, int] | None:
        try:
            status = os.stat(self._path)
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns
