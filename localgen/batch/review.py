"""One HTML page that shows documents beside their values, each marked where it stands. It loads and runs nothing."""

import base64
import contextlib
import io
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path
from typing import Any

import localgen
from localgen.constraints import pointer as pointer_to
from localgen.documents import Box, page_pictures
from localgen.tables.cells import cell_text
from localgen.tables.rows import InputRow, find_column
from localgen.tasks.journal import BatchError
from localgen.tasks.outcomes import RowOutcome
from localgen.tasks.task import Task

MAX_REVIEWED = 2000

_MOST_PAGES = 12
_MOST_PICTURE_BYTES = 64 << 20
"""In the whole file. A page takes about a tenth of a megabyte."""
_PICTURE_SIDE = 1400
_COLOURS = 8
_SIGNATURE = b'<!DOCTYPE html>\n<meta name="generator" content="localgen">'
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


@dataclass(frozen=True)
class Reviewed:
    title: str
    document: "localgen.Document"
    outcome: RowOutcome


@dataclass(frozen=True)
class _Mark:
    id: str
    label: str
    colour: int
    is_rival: bool
    start: int
    end: int
    text: str
    page: int | None
    boxes: tuple[Box, ...]
    is_cell: bool


@dataclass(frozen=True)
class _Field:
    label: str
    value: str | None
    colour: int
    marks: list[_Mark]
    """The evidence, then its rivals."""
    confidence: float | None
    is_doubted: bool


@dataclass(frozen=True)
class _Grid:
    """A list of objects: a row for each item, and in each cell the values of one key."""

    label: str
    columns: list[str]
    rows: list[tuple[bool, list[list[_Field]]]]
    """With whether a warning names the item as a whole."""


@dataclass
class _Shared:
    """What the sections of a page have in common."""

    colours: dict[str, int] = field(default_factory=dict)
    picture_bytes: int = 0


_Keys = tuple[str | int, ...]


def check_review_path(path: Path) -> None:
    """Before the work, so that a slip of the hand costs neither the run nor another file."""
    if not path.parent.is_dir():
        raise BatchError(f"{path.parent}: no such folder")
    if path.exists() and not (path.is_file() and _start(path) in (b"", _SIGNATURE)):
        raise BatchError(f"{path} exists and is not a review page. Choose another name for --review")


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(len(_SIGNATURE))


def reviewed_rows(rows: Iterable[InputRow], outcomes: Iterable[RowOutcome], task: Task) -> Iterator[Reviewed]:
    for number, (outcome, row) in enumerate(zip(outcomes, rows, strict=False), 1):
        name = find_column("id", list(row.fields)[:1])
        title = f"Row {number}" + (f", {name} {cell_text(row.fields[name])}" if name else "")
        if not isinstance(document := task.document(row), localgen.Document):
            document = localgen.Document("")
        yield Reviewed(cell_text(row.fields.get("file")) or title, document, outcome)


def write_review(path: Path, title: str, reviewed: Iterable[Reviewed], total: int) -> None:
    import jinja2

    environment = jinja2.Environment(autoescape=True, finalize=_printable, undefined=jinja2.StrictUndefined)
    template = environment.from_string(resources.files(__package__).joinpath("review.html").read_text("utf-8"))
    shared = _Shared()
    shown = enumerate(itertools.islice(reviewed, MAX_REVIEWED))
    sections = (_section(f"d{number}", each, shared) for number, each in shown)
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(template.generate(title=title, sections=sections, total=total, most=MAX_REVIEWED))


def _printable(value: object) -> object:
    """A macro's output is markup already, and must stay so."""
    return _UNPRINTABLE.sub("\ufffd", value) if isinstance(value, str) and not hasattr(value, "__html__") else value


def _section(name: str, reviewed: Reviewed, shared: _Shared) -> dict[str, Any]:
    outcome, document = reviewed.outcome, reviewed.document
    doubted = {warning.partition(": ")[0] for warning in outcome.warnings}
    marks: list[_Mark] = []

    def leaf(keys: _Keys, value: object, is_cell: bool) -> _Field:
        pointer, label = pointer_to(keys), _label(keys)
        kind = repr([key for key in keys if isinstance(key, str)])
        colour = shared.colours.setdefault(kind, len(shared.colours) % _COLOURS)
        evidence, first = (outcome.evidence or {}).get(pointer), len(marks)
        for rank, at in enumerate([evidence, *evidence.get("rivals", ())] if evidence else []):
            place = (at["start"], at["end"], at["text"], at["page"], document.boxes(at["start"], at["end"]))
            marks.append(_Mark(f"{name}-{len(marks)}", label, colour, rank > 0, *place, is_cell))
        shown, confidence = None if value is None else cell_text(value), (outcome.confidence or {}).get(pointer)
        return _Field(label, shown, colour, marks[first:], confidence, pointer in doubted)

    def grid(keys: _Keys, items: list[dict[str, Any]]) -> _Grid:
        columns = list(dict.fromkeys(key for item in items for key in item))
        rows = []
        for number, item in enumerate(items):
            cells = [_parts(item.get(key), (*keys, number, key), grids=False) for key in columns]
            rows.append((pointer_to((*keys, number)) in doubted, [[leaf(*it, True) for it in cell] for cell in cells]))
        return _Grid(_label(keys), columns, rows)

    parts = _parts(outcome.value, (), grids=True) if outcome.value is not None else ()
    entries = [grid(keys, value) if _is_grid(value) else leaf(keys, value, False) for keys, value in parts]
    pages = _pages(document, marks, shared)
    return {
        "title": reviewed.title,
        "outcome": outcome,
        "fields": [entry for entry in entries if isinstance(entry, _Field)],
        "grids": [entry for entry in entries if isinstance(entry, _Grid)],
        "pages": pages,
        "pictured": {mark.id for page in pages for mark, _, is_first in page["boxes"] if is_first},
        "pieces": _pieces(document, marks),
    }


def _label(keys: _Keys) -> str:
    return "".join(f" {key + 1}" if isinstance(key, int) else f" › {key}" for key in keys).lstrip(" ›") or "value"


def _is_grid(value: Any) -> bool:
    return isinstance(value, list) and any(value) and all(isinstance(item, dict) for item in value)


def _parts(value: Any, keys: _Keys, *, grids: bool) -> Iterator[tuple[_Keys, Any]]:
    """The single values, and with `grids` the lists of objects as wholes."""
    if isinstance(value, dict | list) and value and not (grids and _is_grid(value)):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _parts(member, (*keys, key), grids=grids)
    else:
        yield keys, value


def _pages(document: "localgen.Document", marks: list[_Mark], shared: _Shared) -> list[dict[str, Any]]:
    """Pictures of the pages that have values, or else of the first. None if the file is gone."""
    if document.path is None or shared.picture_bytes > _MOST_PICTURE_BYTES:
        return []
    boxes = [(mark, box, not at) for mark in marks for at, box in enumerate(mark.boxes)]
    wanted = dict.fromkeys(box.page for _, box, _ in sorted(boxes, key=lambda each: each[0].is_rival))
    numbers = sorted(list(wanted)[:_MOST_PAGES]) or [1]
    pages = []
    with contextlib.suppress(localgen.InputError):
        for number, picture in zip(numbers, page_pictures(document.path, numbers, _PICTURE_SIDE), strict=True):
            picture.save(file := io.BytesIO(), "WEBP", quality=60, method=2)
            shared.picture_bytes += len(data := base64.b64encode(file.getvalue()).decode())
            own = [each for each in boxes if each[1].page == number]
            pages.append({"number": number, "size": picture.size, "data": data, "boxes": own})
    return pages


def _pieces(document: "localgen.Document", marks: list[_Mark]) -> Iterator[dict[str, Any]]:
    """The text, cut wherever a page or a mark starts or ends. Marks may overlap, and elements may not."""
    pages = {start: page for page, start in enumerate(document.page_starts, 1)}
    cuts = sorted({0, len(document.text), *pages, *(edge for mark in marks for edge in (mark.start, mark.end))})
    waiting = sorted(marks, key=lambda mark: (-mark.start, mark.end))
    covering: list[_Mark] = []
    for start, end in itertools.pairwise(cuts):
        while waiting and waiting[-1].start <= start:
            covering.append(waiting.pop())
        covering = [mark for mark in covering if mark.end > start]
        yield {
            "start": start,
            "text": document.text[start:end],
            "page": pages.get(start),
            "marks": list(covering),
            "ending": [mark for mark in reversed(covering) if mark.end == end],
        }
