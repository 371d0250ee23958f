"""One HTML page that shows documents beside their values, each marked where it stands. It loads and runs nothing."""

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

import localgen
from localgen.constraints import pointer as pointer_to
from localgen.tables.cells import cell_text
from localgen.tables.rows import InputRow, find_column
from localgen.tasks.journal import BatchError
from localgen.tasks.outcomes import RowOutcome
from localgen.tasks.task import Task

MAX_REVIEWED = 2000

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


@dataclass(frozen=True)
class _Field:
    label: str
    value: str | None
    colour: int
    marks: list[_Mark]
    """The evidence, then its rivals."""
    confidence: float | None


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
    colours: dict[str, int] = {}
    shown = enumerate(itertools.islice(reviewed, MAX_REVIEWED))
    sections = (_section(f"d{number}", each, colours) for number, each in shown)
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(template.generate(title=title, sections=sections, total=total, most=MAX_REVIEWED))


def _printable(value: object) -> object:
    return _UNPRINTABLE.sub("\ufffd", value) if isinstance(value, str) else value


def _section(name: str, reviewed: Reviewed, colours: dict[str, int]) -> dict[str, Any]:
    outcome = reviewed.outcome
    fields = []
    for number, (keys, value) in enumerate(_leaves(outcome.value, ()) if outcome.value is not None else ()):
        pointer = pointer_to(keys)
        label = "".join(f" {key + 1}" if isinstance(key, int) else f" › {key}" for key in keys).lstrip(" ›") or "value"
        colour = colours.setdefault(repr([key for key in keys if isinstance(key, str)]), len(colours) % _COLOURS)
        evidence = (outcome.evidence or {}).get(pointer)
        places = [evidence, *evidence.get("rivals", ())] if evidence else []
        marks = [
            _Mark(f"{name}-{number}-{rank}", label, colour, rank > 0, at["start"], at["end"], at["text"], at["page"])
            for rank, at in enumerate(places)
        ]
        shown = None if value is None else cell_text(value)
        fields.append(_Field(label, shown, colour, marks, (outcome.confidence or {}).get(pointer)))
    pieces = _pieces(reviewed.document, [mark for field in fields for mark in field.marks])
    return {"title": reviewed.title, "outcome": outcome, "fields": fields, "pieces": pieces}


def _leaves(value: object, keys: tuple[str | int, ...]) -> Iterator[tuple[tuple[str | int, ...], object]]:
    if isinstance(value, dict | list) and value:
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(member, (*keys, key))
    else:
        yield keys, value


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
