"""Opens a job's input, whatever its format, and reads it through once before any work starts."""

import contextlib
import hashlib
import io
import itertools
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO

import localgen
from localgen import InputError
from localgen.batch import json_rows, spreadsheet, version1
from localgen.batch.cells import cell_text
from localgen.batch.folders import folder_rows
from localgen.batch.headers import HeaderSearch, check_for_more_header
from localgen.batch.parquet_rows import parquet_rows
from localgen.batch.rereading import FileWatch, Reader, spooled
from localgen.batch.rows import InputRow, bounded_lines, find_column, no_such_column, plain_name
from localgen.batch.template import TEXT_COLUMNS

MAX_COLUMNS = 10_000

_SAMPLE_LINES = 500
_SAMPLE_LENGTH = 1 << 20
_SAMPLE_ROWS = 20
_WARNINGS_SHOWN = 5
_FORMATS = {
    **dict.fromkeys((".csv", ".tsv"), "csv"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".xlsx", ".xlsm"), "xlsx"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
}
_AS_DOCUMENT = "put it in a folder and give that, or use `localgen extract`"


@dataclass(frozen=True)
class InputOptions:
    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    header_row: int | None = None
    skip_rows: int | None = None
    """Below the header."""
    quoting: bool = True
    sheet: str | None = None
    wanted: Sequence[str] = ()
    """Columns that the job names. They tell a header from a title."""
    ignored: Sequence[Path] = ()
    """The job's own files, which may lie in an input folder."""
    version1_digest: str | None = None
    """Of the input, if the job resumes from a journal of version 1."""

    @property
    def is_version1(self) -> bool:
        """Such a job reads its input as it did at its start, or it could not tell that the rows are the same."""
        return self.version1_digest is not None

    def header_search(self, delimiter: str | None) -> HeaderSearch:
        return HeaderSearch(self.wanted, delimiter, self.header_row, self.quoting, credulous=self.is_version1)

    def encoding_of(self, path: Path) -> str | None:
        return self.encoding or (version1.encoding_of(path) if self.is_version1 else None)


@dataclass(frozen=True)
class Input:
    rows: Reader
    columns: list[str]
    usually_kept: list[str]
    count: int
    digest: str
    """Of the rows as read, so that saving the file in another encoding does not change it."""
    notes: list[str]
    warnings: list[str]
    has_pages: bool
    check_unchanged: Callable[[], None] = lambda: None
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


@dataclass
class _Remarks:
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@contextlib.contextmanager
def open_input(name: str, options: InputOptions) -> Iterator[Input]:
    """`name` is a file, a folder, or "-" for standard input."""
    path = Path(name)
    remarks = _Remarks()
    with contextlib.ExitStack() as stack:
        # Windows deletes no file that a reader of rows, stopped early, still has open.
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        if name != "-" and path.is_dir():
            yield _folder(name, options, scratch)
            return
        source = None
        if name == "-" or (path.exists() and not path.is_file()):  # A pipe can be read only once.
            copy = scratch / ("stdin" if name == "-" else path.name)
            with copy.open("wb") as target:
                shutil.copyfileobj(sys.stdin.buffer if name == "-" else stack.enter_context(path.open("rb")), target)
            raw = stack.enter_context(io.FileIO(copy))
            raw.name = "standard input" if name == "-" else name  # Messages do not name the copy.
            path, source = copy, io.BufferedReader(raw)
        watch = FileWatch(path, name)
        kind = options.format or _FORMATS.get(path.suffix.lower())
        if kind in ("xlsx", "parquet"):
            if not path.exists():
                raise InputError(f"{name}: no such file")
            with _naming(name):
                typed = _sheet(name, path, options, remarks) if kind == "xlsx" else parquet_rows(path)
                rows = _below_header(spooled(typed, scratch / "localgen.rows"), options, remarks)
        elif kind is None and path.suffix.lower() in (".pdf", ".docx") and not options.is_version1:
            raise InputError(f"{name} is one document, not a table: {_AS_DOCUMENT}")
        else:
            if kind is None and path.suffix.lower() in (".html", ".htm", ".eml"):
                remarks.warnings.append(f"each line of {name} is a row, markup and all. For its text, {_AS_DOCUMENT}")
            rows = _file_reader(name, path, source, kind, options, remarks)
        yield replace(_survey(name, watch.guard(rows), remarks), check_unchanged=watch.check)


def _folder(name: str, options: InputOptions, scratch: Path) -> Input:
    def survey(read: Callable[[Path], localgen.Document]) -> Input:
        with _naming(name):
            rows = spooled(folder_rows(Path(name), options.ignored, read), scratch / "localgen.rows")
        return _survey(name, rows, _Remarks(), kept=["file"])

    if not options.is_version1:
        return survey(lambda path: localgen.read_document(path, encoding=options.encoding))
    folder = survey(lambda path: version1.plain_document(path, options.encoding_of(path)))
    if folder.digest == options.version1_digest:
        return folder
    guessed = survey(lambda path: version1.plain_document(path, options.encoding))
    return replace(guessed, reread=guessed.digest != folder.digest)


def _survey(name: str, rows: Reader, remarks: _Remarks, kept: list[str] | None = None) -> Input:
    columns: dict[str, None] = {}
    digest = hashlib.sha256()
    count = good = warned = 0
    first_error = None
    has_pages = False
    with _naming(name):
        for row in rows():
            count += 1
            good += row.error is None
            first_error = first_error or row.error
            has_pages |= bool(row.page_starts)
            warned += bool(row.warnings)
            if row.warnings and warned <= _WARNINGS_SHOWN:
                remarks.warnings.append(f"{row.fields['file'] if kept else name}: {'; '.join(row.warnings)}")
            digest.update(row.digest())
            columns.update(dict.fromkeys(row.fields))
            if len(columns) > MAX_COLUMNS:
                raise InputError(f"there are more than {MAX_COLUMNS:,} different columns")
        if not good:
            raise InputError(f"no row can be read: {first_error}" if count else "there are no rows")
    if warned > _WARNINGS_SHOWN:
        remarks.warnings.append(f"in all, {warned:,} rows have such a warning; the output shows each")
    names = list(columns)
    return Input(rows, names, kept or names, count, digest.hexdigest(), remarks.notes, remarks.warnings, has_pages)


@contextlib.contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if str(error).startswith(name):
            raise
        raise InputError(f"{'standard input' if name == '-' else name}: {error}") from None


def _file_reader(
    name: str, path: Path, source: BinaryIO | None, kind: str | None, options: InputOptions, remarks: _Remarks
) -> Reader:
    with localgen.open_text(source or path, encoding=options.encoding_of(path)) as stream:
        encoding = stream.encoding
        sample = _first_lines(bounded_lines(stream), options.header_row or 0)

    exact = not options.is_version1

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
        kind = kind or _format_of(filled, options)
        if kind != "csv" and (options.skip_rows is not None or not options.quoting):
            raise InputError("--skip-rows and --no-quotes are for a table with a header, and this is read as none")
        if kind == "lines":
            return lambda: _line_rows(lines(), exact=exact)
        if kind == "jsonl" and filled[0].startswith("[") and (len(filled) == 1 or not filled[0].endswith("]")):
            return lambda: json_rows.rows_of_array(localgen.read_text(path, encoding=encoding), exact=exact)
        if kind == "jsonl" and filled[0] == "{":
            raise InputError(
                "it starts with an object that is spread over lines. Give one object a line, or one array of them; "
                "`jq -c` writes that form"
            )
        if kind == "jsonl":
            return lambda: json_rows.rows_of_lines(lines(), exact=exact)
        header = options.header_search(options.delimiter).find(sample)
        _remark_on_header(name, header, options, remarks)
        return _below_header(lambda: header.rows(lines(), quoting=options.quoting, exact=exact), options, remarks)


def _line_rows(lines: Iterator[str], *, exact: bool) -> Iterator[InputRow]:
    for number, line in enumerate(lines, 1):
        if text := line.strip():
            yield InputRow({"line": number, "text": text}, untrimmed={"text": line.removesuffix("\n")} if exact else {})


def _sheet(name: str, path: Path, options: InputOptions, remarks: _Remarks) -> Iterator[InputRow]:
    from localgen.batch.workbook_rows import sheet_rows

    with contextlib.closing(sheet_rows(path, options.sheet, remarks.warnings)) as rows:
        first = list(itertools.islice(rows, (options.header_row or 0) + _SAMPLE_LINES))
        texts = [[" ".join(cell_text(cell).split()) for cell in cells] for cells in first]
        width = max((index for cells in texts for index, cell in enumerate(cells) if cell), default=0) + 1
        sample = ["\t".join((cells + [""] * width)[:width]) + "\n" for cells in texts]
        header = replace(options.header_search("\t"), quoting=False).find(sample)
        _remark_on_header(name, header, options, remarks)
        yield from header.typed_rows(itertools.chain(first, rows))


def _remark_on_header(name: str, header: spreadsheet.Header, options: InputOptions, remarks: _Remarks) -> None:
    if header.row.line > 1 and not options.header_row:
        remarks.notes.append(f"the header is line {header.row.line} of {name}; what stands above it is left out")
    first, *others = header.names()
    if not (others or options.wanted or options.header_row or plain_name(first) in TEXT_COLUMNS):
        remarks.notes.append(f"{first!r} was read as the column's name; if it is a row, use --input-format lines")


def _below_header(rows: Reader, options: InputOptions, remarks: _Remarks) -> Reader:
    if options.skip_rows is None and not options.is_version1:
        first = [row for row in itertools.islice(rows(), _SAMPLE_ROWS) if not row.error]
        if doubt := check_for_more_header(
            [[cell_text(row.fields.get(name)) for name in first[0].fields] for row in first]
        ):
            remarks.warnings.append(doubt)
    return lambda: itertools.islice(rows(), options.skip_rows, None)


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
    is_table = options.delimiter or options.header_row or options.skip_rows is not None or not options.quoting
    if is_table or {plain_name(name) for name in options.wanted} - {"line", "text"}:
        return "csv"
    cells = {plain_name(cell.strip('"')) for cell in re.split(f"[{spreadsheet.DELIMITERS}]", lines[0])}
    tabs = {line.count("\t") for line in lines}
    if (len(cells) > 1 and cells & {"id", "text", "prompt"}) or (len(lines) > 1 and len(tabs) == 1 and 0 not in tabs):
        raise InputError(
            "this could be a table or plain lines; say which with --input-format csv or --input-format lines"
        )
    return "lines"
