"""Where rows go. A row is in the journal before it is in the file, so the file can always be made whole again."""

import abc
import contextlib
import hashlib
import itertools
import os
import shutil
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO, Self

from localgen.batch.destination import Destination
from localgen.batch.job_format import JobFormat
from localgen.batch.layouts import Layout
from localgen.batch.review import MAX_REVIEWED
from localgen.private_files import create_like, make_private
from localgen.tables.reading import InputTable
from localgen.tables.rows import InputRow
from localgen.tasks.answerers import ModelIdentity
from localgen.tasks.journal import BatchError, FinishedRow, Journal, write_failure
from localgen.tasks.outcomes import RowOutcome
from localgen.tasks.retention import set_finished

START_AGAIN = "Choose another output, or add --overwrite to start again"
_MAY_CHANGE_FOR_RETRY = ("--context", "--max-tokens")  # Too little room is the usual reason why a row fails.


def own_files(path: Path) -> list[Path]:
    """The output, the journal, the copy that replaces the output, and SQLite's files."""
    suffixes = ("", ".progress", ".progress-new", ".progress-journal", ".progress-wal")
    return [path.with_name(path.name + suffix) for suffix in suffixes]


class StreamOutput(contextlib.nullcontext["StreamOutput"]):
    """A pipe or a terminal: nothing is saved, and nothing can be resumed."""

    earlier_model = None

    def __init__(self, write: Callable[[str], None], layout: Layout) -> None:
        super().__init__(self)
        self._write, self._layout = write, layout
        self._kept: list[RowOutcome] = []

    def outcomes(self) -> Iterator[RowOutcome]:
        return iter(tuple(self._kept))

    def begin(self, model: ModelIdentity) -> None:
        self._write(self._layout.start.decode())

    def put(self, number: int, row: InputRow, outcome: RowOutcome) -> None:
        self._write(self._layout.render(row, outcome).decode())
        if number < MAX_REVIEWED:
            self._kept.append(outcome)


class JournalledOutput(abc.ABC):
    """Entering checks that the job may start or resume. The file is not touched before `begin`."""

    _grows = False
    """Each row is added to the file, which after a power cut must not have more of them than the journal."""

    def __init__(
        self, target: Destination, source: InputTable, layout: Layout, settings: dict[str, Any], job_format: JobFormat
    ) -> None:
        assert target.path is not None
        self._path, self._overwrite, self._retry = target.path, target.overwrite, target.retry_failed
        self._source, self._layout, self._format = source, layout, job_format
        self._settings = {name: hashlib.sha256(ascii(value).encode()).hexdigest() for name, value in settings.items()}
        self._resuming = self._begun = False
        self._count = 0

    def __enter__(self) -> Self:
        if not self._path.parent.is_dir():
            raise BatchError(f"{self._path.parent}: no such folder")
        self._journal = Journal(own_files(self._path)[1], flushes_rows=self._grows)
        try:
            self._check()
        except BaseException:
            self._close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        try:
            if self._begun:
                self._finish()
                set_finished(self._journal.path, finished=self._count >= self._source.count)
        finally:
            self._close()

    def _close(self) -> None:
        with contextlib.closing(self._journal):
            unused = self._journal.fact("settings") is None
        if unused:
            self._journal.path.unlink(missing_ok=True)

    def outcomes(self) -> Iterator[RowOutcome]:
        """Of the first rows, so far."""
        return (entry.outcome for entry in itertools.islice(self._journal.entries(), self._count))

    @property
    def earlier_model(self) -> ModelIdentity | None:
        return ModelIdentity(self._journal.fact("model"), self._journal.fact("model_name")) if self._resuming else None

    def begin(self, model: ModelIdentity) -> None:
        if self._resuming and self._journal.fact("model") != model.fingerprint:
            raise BatchError(f"{self._path} was started with a different model or --lora. {START_AGAIN}")
        with self._writing():
            if not self._resuming:
                create_like(self._path, self._source.name)
                self._path.write_bytes(b"")
                self._journal.clear()
            self._journal.set_facts(
                settings=self._settings, model=model.fingerprint, model_name=model.name, input=self._source.digest
            )
            set_finished(self._journal.path, finished=False)
            self._start()
        self._begun = True

    @abc.abstractmethod
    def put(self, number: int, row: InputRow, outcome: RowOutcome) -> None:
        """Adds the next row, or replaces an earlier one."""

    @abc.abstractmethod
    def _start(self) -> None:
        """Makes the file ready for more rows."""

    @abc.abstractmethod
    def _is_blank(self) -> bool:
        """Whether the file, for which the journal has no rows, holds nothing to lose."""

    @abc.abstractmethod
    def _check_output(self) -> None:
        """Refuses a file that another program has changed."""

    @abc.abstractmethod
    def _finish(self) -> None:
        """Brings the file up to date with the journal."""

    def _check(self) -> None:
        saved = self._journal.fact("settings")
        if self._overwrite or not self._path.exists():
            return
        self._count = sum(1 for _ in self._journal.entries())
        if saved is None and self._path.stat().st_size:
            raise BatchError(f"{self._path} already exists. Choose another output, or add --overwrite to replace it")
        if not self._count and self._is_blank():
            return
        self._resuming = True
        self._check_input()
        changed = [name for name in {**saved, **self._settings} if saved.get(name) != self._settings.get(name)]
        if refused := [name for name in changed if not (self._retry and name in _MAY_CHANGE_FOR_RETRY)]:
            raise BatchError(f"{self._path} was started with different settings ({', '.join(refused)}). {START_AGAIN}")
        self._check_output()

    def _check_input(self) -> None:
        """For a retry, the rows that failed may have been corrected."""
        if self._journal.fact("input") == self._source.digest:
            return
        pairs = zip(self._journal.entries(), self._source.rows(), strict=False)
        changed = {entry.outcome.finish_reason for entry, row in pairs if entry.input_digest != row.identity()}
        has_all = self._source.count >= self._count
        if has_all and self._format.is_read_anew(self._source, changed):
            return
        corrected = has_all and changed == {"failed"}
        if not (corrected and self._retry):
            advice = "Add --retry-failed to run the corrected rows" if corrected else START_AGAIN
            raise BatchError(f"{self._path} was started from a different input. {advice}")

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except PermissionError:
            raise BatchError(f"{self._path} cannot be written: it is read-only, or open in another program") from None
        except OSError as error:
            raise write_failure(self._path, error.strerror or str(error)) from None

    def _replace(self, content: Iterable[bytes], before: Callable[[Path], None] = lambda copy: None) -> None:
        """All at once. `before` gets the finished copy."""
        target = self._path.resolve()
        copy = own_files(target)[2]
        with self._writing():
            try:
                make_private(copy)
                with copy.open("wb") as file:
                    file.writelines(content)
                    file.flush()
                    os.fsync(file.fileno())
                before(copy)
                with contextlib.suppress(FileNotFoundError):
                    shutil.copymode(target, copy)
                copy.replace(target)
            finally:
                copy.unlink(missing_ok=True)


Output = StreamOutput | JournalledOutput


class ResumableFile(JournalledOutput):
    """JSON Lines or CSV, to which each row is added as it is finished."""

    _grows = True
    _file: BinaryIO | None = None
    _stale = False  # The journal has retried rows that the file lacks.

    def _start(self) -> None:
        if self._stale:
            self._rewrite()
            return
        whole_rows, size = self._intact_part()
        self._journal.set_facts(stale_output=None)
        self._file = self._path.open("r+b")
        if size < self._path.stat().st_size:
            self._file.truncate(size)
        self._file.seek(size)
        self._file.write(self._layout.start[size:])
        self._file.writelines(self._rendered(whole_rows))
        self._file.flush()

    def put(self, number: int, row: InputRow, outcome: RowOutcome) -> None:
        assert self._file is not None
        data = self._layout.render(row, outcome)
        with self._writing():
            if number < self._count and not self._stale:
                self._journal.set_facts(stale_output=file_digest(self._path))
                self._stale = True
            if number >= self._count and self._stale:
                self._rewrite()
            self._journal.put(FinishedRow(number, row.identity(), outcome, len(data), zlib.crc32(data)))
            if number >= self._count:
                self._count += 1
                self._file.write(data)
                self._file.flush()

    def _finish(self) -> None:
        if self._stale:
            self._rewrite()

    def _close(self) -> None:
        if self._file is not None:
            with contextlib.suppress(OSError):  # A failed write has been reported already.
                self._file.close()
        super()._close()

    def _is_blank(self) -> bool:
        """At most a header, which in version 1 is a column shorter."""
        with self._path.open("rb") as file:
            return self._layout.start.startswith(file.read(len(self._layout.start) + 1).removesuffix(b"\r\n"))

    def _check_output(self) -> None:
        if stale := self._journal.fact("stale_output"):
            self._stale = stale == file_digest(self._path)
        if not self._stale:
            self._intact_part()

    def _intact_part(self) -> tuple[int, int]:
        """The number of whole rows in the file, and where they end. Only a row cut short may follow them."""
        header = self._layout.start
        with self._path.open("rb") as file:
            rows, size = 0, 0
            expected = header
            if file.read(len(header)) == header:
                size = len(header)
                for entry in self._journal.entries():
                    if zlib.crc32(file.read(entry.size)) != entry.checksum:
                        break
                    rows, size = rows + 1, size + entry.size
                expected = next(self._rendered(rows, writing=False), b"")
            file.seek(size)
            rest = file.read(len(expected) + (1 << 20))
        torn = b"\n" not in rest and rows > 0 and self._count < self._source.count
        if not expected.startswith(rest) and not torn:
            raise BatchError(f"{self._path} was changed after localgen wrote it. {START_AGAIN}")
        return rows, size

    def _rendered(self, start: int, *, writing: bool = True) -> Iterator[bytes]:
        if start < self._count:
            for entry, row in itertools.islice(
                zip(self._journal.entries(), self._source.rows(), strict=False), start, None
            ):
                data = self._layout.render(row, entry.outcome)
                if zlib.crc32(data) != entry.checksum and writing:  # A failed row, corrected since.
                    self._journal.put(replace(entry, size=len(data), checksum=zlib.crc32(data)))
                yield data

    def _rewrite(self) -> None:
        """Puts the retried rows in place, all at once."""
        self._stale = False
        with self._writing():
            if self._file is not None:
                self._file.close()
            self._replace(itertools.chain([self._layout.start], self._rendered(0)))
            self._journal.set_facts(stale_output=None)
            self._file = self._path.open("ab")


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
