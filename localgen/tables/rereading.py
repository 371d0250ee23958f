"""A job reads its input several times, over hours. Each time it must get the same rows."""

import contextlib
import os
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from localgen.errors import InputError
from localgen.tables.rows import InputRow

Rows = Callable[[], Iterator[InputRow]]


@contextlib.contextmanager
def scratch_file(chunks: Iterable[bytes]) -> Iterator[BinaryIO]:
    """It has no name, so nothing is left of it however the process ends."""
    with tempfile.TemporaryFile(buffering=0) as file:
        for chunk in chunks:
            try:
                while chunk:
                    chunk = chunk[file.write(chunk) :]
            except OSError as error:
                raise no_scratch_room(error.strerror) from None
        yield file


def no_scratch_room(cause: object) -> InputError:
    return InputError(
        f"the temporary folder {tempfile.gettempdir()} cannot be written: {cause}. "
        "Make room there, or name another in TMPDIR, then run the same command"
    )


@contextlib.contextmanager
def spooled(rows: Iterable[InputRow]) -> Iterator[Rows]:
    """For rows that are slow to read, such as those of PDFs: reads them once, into a file."""
    pickles = map(pickle.dumps, rows)
    with scratch_file(len(data).to_bytes(8) + data for data in pickles) as file:

        def read() -> Iterator[InputRow]:
            offset = 0  # Several readers may be under way.
            while file.seek(offset) == offset and (size := int.from_bytes(file.read(8))):
                offset += 8 + size
                yield pickle.loads(file.read(size))

        yield read


class FileWatch:
    """A file that is saved in place shifts under its reader, who then skips or repeats rows."""

    def __init__(self, path: Path, name: str) -> None:
        self._path = path
        self._name = name
        self._first = self._stamp()

    def check(self) -> None:
        if self._stamp() != self._first:
            raise InputError(
                f"{self._name} was saved or moved while the job was running. Finished rows are safe. "
                "If its rows are as they were, the same command goes on; otherwise add --overwrite to start again"
            )

    def guard(self, rows: Rows) -> Rows:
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
