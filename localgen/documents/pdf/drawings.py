"""What a page draws besides text: straight lines, pictures and other shapes."""

import ctypes
import itertools
import math
from dataclasses import dataclass, field
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from localgen.documents.pdf.frames import along
from localgen.documents.shapes import Edges, Rule, Rules

_THICKEST = 3.0
"""Points. A filled rectangle that is thicker is shading."""
_MOST_LINES = 20_000
"""A map has more, and no tables."""
_MOST_DEPTH = 15


@dataclass
class Drawings:
    """Rectangles are in the PDF's coordinates: left, bottom, right and top."""

    lines: list[Edges] = field(default_factory=list)
    pictures: list[Edges] = field(default_factory=list)
    curves: int = 0
    """Curved segments in filled shapes, such as the outlines of letters."""
    has_unseen_text: bool = False

    def rules(self, angle: int) -> Rules:
        rules = Rules()
        for line in self.lines if len(self.lines) < _MOST_LINES and not angle % 90 else ():
            left, top, right, bottom = along(angle, *line)
            if right - left > bottom - top:
                rules.across.append(Rule((top + bottom) / 2, left, right))
            else:
                rules.down.append(Rule((left + right) / 2, top, bottom))
        return rules


def drawings_of(page: Any) -> Drawings:
    drawings = Drawings()
    parts = (raw.FPDFPage_GetObject(page, index) for index in range(raw.FPDFPage_CountObjects(page)))
    _add(drawings, parts, pdfium.PdfMatrix(), 0)
    return drawings


def _add(drawings: Drawings, parts: Any, outer: Any, depth: int) -> None:
    for part in parts:
        kind = raw.FPDFPageObj_GetType(part)
        if kind == raw.FPDF_PAGEOBJ_TEXT:
            if not drawings.has_unseen_text:
                drawings.has_unseen_text = raw.FPDFTextObj_GetTextRenderMode(part) == raw.FPDF_TEXTRENDERMODE_INVISIBLE
            continue
        raw.FPDFPageObj_GetMatrix(part, own := raw.FS_MATRIX())
        matrix = pdfium.PdfMatrix.from_raw(own).multiply(outer)
        if kind == raw.FPDF_PAGEOBJ_IMAGE:
            drawings.pictures.append(matrix.on_rect(0, 0, 1, 1))
        elif kind == raw.FPDF_PAGEOBJ_FORM and depth < _MOST_DEPTH:
            inner = (raw.FPDFFormObj_GetObject(part, index) for index in range(raw.FPDFFormObj_CountObjects(part)))
            _add(drawings, inner, matrix, depth + 1)
        elif kind == raw.FPDF_PAGEOBJ_PATH and len(drawings.lines) < _MOST_LINES:
            _add_path(drawings, part, matrix)


def _add_path(drawings: Drawings, path: Any, matrix: Any) -> None:
    filled, stroked = ctypes.c_int(), ctypes.c_int()
    raw.FPDFPath_GetDrawMode(path, filled, stroked)
    x, y = ctypes.c_float(), ctypes.c_float()
    shapes: list[list[tuple[float, float]]] = [[]]
    curves = 0
    for index in range(raw.FPDFPath_CountSegments(path)):
        segment = raw.FPDFPath_GetPathSegment(path, index)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        if (kind := raw.FPDFPathSegment_GetType(segment)) != raw.FPDF_SEGMENT_LINETO:
            shapes.append([])
            curves += kind == raw.FPDF_SEGMENT_BEZIERTO
        shapes[-1].append(matrix.on_point(x.value, y.value))
    if filled.value and not stroked.value and curves:
        drawings.curves += curves // 3
        return
    for points in shapes:
        for part in itertools.pairwise(points) if stroked.value else [points] if len(points) > 2 else ():
            xs, ys = zip(*part, strict=True)
            thickness, length = sorted((max(xs) - min(xs), max(ys) - min(ys)))
            if thickness <= (0.5 if stroked.value else _THICKEST) and 2 * thickness < length and math.isfinite(length):
                drawings.lines.append((min(xs), min(ys), max(xs), max(ys)))
