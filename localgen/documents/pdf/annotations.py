"""What is typed into a form or onto a page. It is not among the page's text."""

import ctypes
import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pypdfium2.raw as raw

from localgen.documents.pdf.frames import Paper, along
from localgen.documents.shapes import Edges, Word
from localgen.documents.spelling import tidy

_HIDDEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_CHOICES = (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
_UNREAD = {
    raw.FPDF_ANNOT_STAMP: "a stamp",
    raw.FPDF_ANNOT_INK: "handwriting",
    raw.FPDF_ANNOT_TEXT: "a comment",
    raw.FPDF_ANNOT_FILEATTACHMENT: "an attached file",
}
_FONT_SIZE = re.compile(r"(\d+(?:\.\d+)?)(?:\s+Tf|pt)")
_LETTER = 0.5
"""The width of a typed letter is guessed, in ems."""


@dataclass
class Annotations:
    typed: list[Word] = field(default_factory=list)
    entries: list[Word] = field(default_factory=list)
    strokes: list[Edges] = field(default_factory=list)
    """Lines that strike text out."""
    unread: set[str] = field(default_factory=set)


def annotations_of(page: Any, form: Any, paper: Paper, angle: int) -> Annotations:
    found = Annotations()
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        note = raw.FPDFPage_GetAnnot(page, index)
        kind = None if raw.FPDFAnnot_GetFlags(note) & _HIDDEN else raw.FPDFAnnot_GetSubtype(note)
        raw.FPDFAnnot_GetRect(note, rect := raw.FS_RECTF())
        (x0, x1), (y0, y1) = sorted((rect.left, rect.right)), sorted((rect.bottom, rect.top))
        if kind == raw.FPDF_ANNOT_FREETEXT:
            found.typed += _typed(note, along(angle, x0, y0, x1, y1), paper.shown(x0, y0, x1, y1), paper.number, ~index)
        elif kind == raw.FPDF_ANNOT_WIDGET and form and (entry := _entry(form, note)):
            label, value = entry
            if not any(known.text == f"{label}: {value}" for known in found.entries):  # Each button of a group has it.
                found.entries.append(
                    Word(f"{label}: {value}", 0, 0, 0, 1, 0, paper.number, paper.shown(x0, y0, x1, y1), False)
                )
        elif kind == raw.FPDF_ANNOT_STRIKEOUT:
            for number in range(raw.FPDFAnnot_CountAttachmentPoints(note)):
                raw.FPDFAnnot_GetAttachmentPoints(note, number, quad := raw.FS_QUADPOINTSF())
                xs, y = (quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1 + quad.y2 + quad.y3 + quad.y4) / 4
                found.strokes.append((min(xs), y, max(xs), y))
        elif kind in _UNREAD:
            found.unread.add(_UNREAD[kind])
        raw.FPDFPage_CloseAnnot(note)
    return found


def _typed(note: Any, place: Edges, box: Edges, page: int, run: int) -> list[Word]:
    """Each line as one word, where a viewer would draw it."""
    text = tidy(string(raw.FPDFAnnot_GetStringValue, note, b"Contents"))
    left, top, right, bottom = place
    stated = _FONT_SIZE.search(" ".join(string(raw.FPDFAnnot_GetStringValue, note, key) for key in (b"DA", b"DS")))
    size = max(4, min(float(stated[1]) if stated else 12, bottom - top))
    width = max(10, int((right - left) / (0.8 * _LETTER * size)))
    lines = [part for line in text.split("\n") for part in textwrap.wrap(line, width, break_long_words=False)]
    first = (top + bottom) / 2 + 0.35 * size if len(lines) == 1 and bottom - top < 2.5 * size else top + size
    return [
        Word(
            line,
            left,
            min(right, left + _LETTER * size * len(line)),
            first + 1.2 * size * at,
            size,
            run,
            page,
            box,
            False,
        )
        for at, line in enumerate(lines)
    ]


def _entry(form: Any, widget: Any) -> tuple[str, str] | None:
    value = string(raw.FPDFAnnot_GetFormFieldValue, form, widget)
    if raw.FPDFAnnot_GetFormFieldType(form, widget) in _CHOICES:  # The value is a code for programs.
        options = range(raw.FPDFAnnot_GetOptionCount(form, widget))
        chosen = [option for option in options if raw.FPDFAnnot_IsOptionSelected(form, widget, option)]
        value = ", ".join(string(raw.FPDFAnnot_GetOptionLabel, form, widget, option) for option in chosen) or value
    label = string(raw.FPDFAnnot_GetFormFieldAlternateName, form, widget) or string(
        raw.FPDFAnnot_GetFormFieldName, form, widget
    )
    return (tidy(label), tidy(value)) if value.strip() else None


def string(getter: Callable[..., int], *arguments: object) -> str:
    buffer = ctypes.create_string_buffer(size := getter(*arguments, None, 0))
    getter(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return buffer.raw[:-2].decode("utf-16-le", "replace")
