"""Opens a job's input, whatever its format, and reads it through once before any work starts."""

import contextlib
import hashlib
import io
import itertools
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

import localgen
from localgen import InputError
from localgen.batch import json_rows, spreadsheet, version1
from localgen.batch.rows import InputRow, bounded_lines, find_column, no_such_column, plain_name
from localgen.batch.template import TEXT_COLUMNS

MAX_COLUMNS = 10_000

_SAMPLE_LINES = 500
_SAMPLE_LENGTH = 1 << 20
_FORMATS = {".csv": "csv", ".tsv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl"}
_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx"}

Reader = Callable[[], Iterator[InputRow]]


@dataclass(frozen=True)
class InputOptions:
    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    header_row: int | None = None
    wanted: Sequence[str] = ()
    """Columns that the job names. They tell a header from a title."""
    ignored: Sequence[Path] = ()
    """The job's own files, which may lie in an input folder."""
    version1_digest: str | None = None
    """Of the input, if the job resumes from a journal of version 1."""

    def encoding_of(self, path: Path) -> str | None:
        return self.encoding or (version1.encoding_of(path) if self.version1_digest else None)


@dataclass(frozen=True)
class Input:
    rows: Reader
    columns: list[str]
    usually_kept: list[str]
    count: int
    digest: str
    """Of the rows as read, so that saving the file in another encoding does not change it."""
    notes: list[str]
    reread: bool = False
    """A folder in which a job of version 1 may have refused files for their code page. Its digest cannot match."""

    def kept_columns(self, chosen: Sequence[str]) -> list[str]:
        """The columns that go to the output."""
        kept = []
        for names in chosen:
            for name in [names] if find_column(names, self.columns) else names.split(","):
                if (column := find_column(name, self.columns)) is None:
                    raise no_such_column(name, self.columns)
                kept.append(column)
        return list(dict.fromkeys(kept)) or self.usually_kept


@contextlib.contextmanager
def open_input(name: str, options: InputOptions) -> Iterator[Input]:
    """`name` is a file, a folder, or "-" for standard input."""
    path = Path(name)
    notes: list[str] = []
    with contextlib.ExitStack() as stack:
        if name != "-" and path.is_dir():
            folder = _survey(name, lambda: _folder_rows(path, options), notes, kept=["file"])
            if options.version1_digest not in (None, folder.digest):
                guessing = replace(options, version1_digest=None)
                guessed = _survey(name, lambda: _folder_rows(path, guessing), notes, kept=["file"])
                folder = replace(guessed, reread=guessed.digest != folder.digest)
            yield folder
            return
        source = None
        if name == "-" or (path.exists() and not path.is_file()):  # A pipe can be read only once.
            copy = Path(stack.enter_context(tempfile.TemporaryDirectory())) / ("stdin" if name == "-" else path.name)
            with copy.open("wb") as target:
                shutil.copyfileobj(sys.stdin.buffer if name == "-" else stack.enter_context(path.open("rb")), target)
            raw = stack.enter_context(io.FileIO(copy))
            raw.name = "standard input" if name == "-" else name  # Messages do not name the copy.
            path, source = copy, io.BufferedReader(raw)
        yield _survey(name, _file_reader(name, path, source, options, notes), notes)


def _survey(name: str, rows: Reader, notes: list[str], kept: list[str] | None = None) -> Input:
    columns: dict[str, None] = {}
    digest = hashlib.sha256()
    count = good = 0
    first_error = None
    with _naming(name):
        for row in rows():
            count += 1
            good += row.error is None
            first_error = first_error or row.error
            digest.update(row.digest())
            columns.update(dict.fromkeys(row.fields))
            if len(columns) > MAX_COLUMNS:
                raise InputError(f"there are more than {MAX_COLUMNS:,} different columns")
        if not good:
            raise InputError(f"no row can be read: {first_error}" if count else "there are no rows")
    return Input(rows, list(columns), kept or list(columns), count, digest.hexdigest(), notes)


@contextlib.contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if str(error).startswith(name):
            raise
        raise InputError(f"{'standard input' if name == '-' else name}: {error}") from None


def _file_reader(name: str, path: Path, source: BinaryIO | None, options: InputOptions, notes: list[str]) -> Reader:
    with localgen.open_text(source or path, encoding=options.encoding_of(path)) as stream:
        encoding = stream.encoding
        sample = _first_lines(bounded_lines(stream), options.header_row or 0)

    def lines() -> Iterator[str]:
        with path.open(encoding=encoding) as stream:
            try:
                yield from bounded_lines(stream)
            except UnicodeError:
                raise InputError(f"{name} changed while it was being read") from None

    with _naming(name):
        filled = [line.strip(" \n") for line in sample if line.strip()]
        if not filled:
            raise InputError("there are no rows")
        kind = options.format or _FORMATS.get(path.suffix.lower()) or _format_of(filled, options)
        if kind == "lines":
            return lambda: (
                InputRow({"line": n, "text": line.strip()}) for n, line in enumerate(lines(), 1) if line.strip()
            )
        if kind == "jsonl" and filled[0].startswith("[") and (len(filled) == 1 or not filled[0].endswith("]")):
            return lambda: json_rows.rows_of_array(localgen.read_text(path, encoding=encoding))
        if kind == "jsonl" and filled[0] == "{":
            raise InputError(
                "it starts with an object that is spread over lines. Give one object a line, or one array of them; "
                "`jq -c` writes that form"
            )
        if kind == "jsonl":
            return lambda: json_rows.rows_of_lines(lines())
        header = spreadsheet.find_header(sample, options.wanted, options.delimiter, options.header_row)
    if header.row.line > 1 and not options.header_row:
        notes.append(f"the header is line {header.row.line} of {name}; what stands above it is left out")
    first, *others = header.names()
    if not (others or options.wanted or options.header_row or plain_name(first) in TEXT_COLUMNS):
        notes.append(f"{first!r} was read as the column's name; if it is a row, use --input-format lines")
    return lambda: header.rows(lines())


def _first_lines(lines: Iterator[str], at_least: int) -> list[str]:
    sample = list(itertools.islice(lines, at_least))
    count = size = 0
    while count < _SAMPLE_LINES and size < _SAMPLE_LENGTH and (line := next(lines, "")):
        sample.append(line)
        count, size = count + (not line.isspace()), size + len(line)
    return sample


def _format_of(lines: list[str], options: InputOptions) -> str:
    """For a file whose extension does not tell."""
    if re.match(r'\{\s*"|\[\s*(\{|$)', lines[0]):
        return "jsonl"
    if options.delimiter or options.header_row or {plain_name(name) for name in options.wanted} - {"line", "text"}:
        return "csv"
    cells = {plain_name(cell.strip('"')) for cell in re.split(f"[{spreadsheet.DELIMITERS}]", lines[0])}
    tabs = {line.count("\t") for line in lines}
    if (len(cells) > 1 and cells & {"id", "text", "prompt"}) or (len(lines) > 1 and len(tabs) == 1 and 0 not in tabs):
        raise InputError(
            "this could be a table or plain lines; say which with --input-format csv or --input-format lines"
        )
    return "lines"


def _folder_rows(folder: Path, options: InputOptions) -> Iterator[InputRow]:
    ignored = {path.resolve() for path in options.ignored}
    for path in _files(folder):
        if path.resolve() in ignored:
            continue
        name = path.relative_to(folder).as_posix()
        try:
            if not path.is_file():
                raise InputError(f"{path} is not a regular file")
            text = localgen.read_text(path, encoding=options.encoding_of(path))
            yield InputRow({"file": name, "text": text.strip()})
        except InputError as error:
            yield InputRow({"file": name}, str(error).replace(str(path), name))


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
