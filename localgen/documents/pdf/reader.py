"""Reads a PDF page by page, and hands to the OCR those that are pictures of text."""

import contextlib
import statistics
import threading
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from localgen.documents.document import Document, UnreadableError
from localgen.documents.layout import pages_to_document
from localgen.documents.pdf.annotations import annotations_of
from localgen.documents.pdf.drawings import Drawings, drawings_of
from localgen.documents.pdf.frames import Paper, along
from localgen.documents.pdf.glyphs import glyphs_of
from localgen.documents.pdf.words import glyphs_to_words, without_struck_out
from localgen.documents.scanning import INSTALL_OCR, LONGEST_SIDE, MAX_PAGES, UNREAD, PageScanner, has_ocr
from localgen.documents.shapes import Edges, Page, Word
from localgen.documents.spelling import LOST, named, page_ranges, struck_out

if TYPE_CHECKING:
    from PIL.Image import Image

_PAGES_PER_OPENING = 200
"""PDFium keeps all that it has parsed until the file is closed."""
_SCANS_PER_OPENING = 2  # PDFium also keeps each picture that it has drawn.
_SCANNED, _NAMED = 0.25, 0.04
"""The shares of a page from which its pictures are read, and from which they are at least named."""
_BACKGROUND = 0.05
"""A picture is a background if words cover this share of it. Stamps in its margins do not count."""
_OUTLINES = 40
"""Curves that a few letters have, on a page with hardly any text."""

_pdfium_lock = threading.RLock()  # PDFium is not thread-safe, even across documents.


def read_pdf(data: bytes, scanner: PageScanner) -> Document:
    reader = _Reader(data, scanner)
    with contextlib.closing(reader.pages()) as pages:
        document = pages_to_document(pages, reader.warnings)
    if not document.text.strip():
        hint = "" if has_ocr() else f". If it is a scan, {INSTALL_OCR}"
        raise UnreadableError(f"has no text that can be read{hint}" + "".join(f"; {it}" for it in reader.attached))
    return document


def pdf_pictures(data: bytes, numbers: Iterable[int], longest: int) -> Iterator["Image"]:
    with _opened(data) as pdf:
        for number in numbers:
            with _page(pdf, number - 1) as page:
                picture = _rendered(page, longest)
            yield picture


@contextlib.contextmanager
def _opened(data: bytes) -> Iterator[Any]:
    pdf = None
    try:
        with _pdfium_lock:
            pdf = pdfium.PdfDocument(data)
            if len(pdf) > MAX_PAGES:
                raise UnreadableError(f"has more than the limit of {MAX_PAGES:,} pages")
            if pdf.get_formtype() == raw.FORMTYPE_XFA_FULL:
                raise UnreadableError(
                    "is an XFA form, which only Adobe's programs show: print it to a new PDF there first"
                )
            pdf.init_forms()
        yield pdf
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise UnreadableError("is encrypted: save a copy without the password first") from None
        raise UnreadableError("is a damaged or incomplete PDF") from None
    finally:
        with _pdfium_lock:
            if pdf is not None:
                pdf.close()


@contextlib.contextmanager
def _page(pdf: Any, index: int) -> Iterator[Any]:
    with _pdfium_lock, contextlib.closing(pdf[index]) as page:
        yield page


def _rendered(page: Any, longest: int) -> "Image":
    with contextlib.closing(page.render(scale=longest / max(1, *page.get_size()))) as bitmap:
        picture: Image = bitmap.to_pil().convert("RGB")
    return picture


class _Reader:
    def __init__(self, data: bytes, scanner: PageScanner) -> None:
        self._data, self._scanner = data, scanner
        self.attached: list[str] = []
        self._struck: list[str] = []
        self._unread: defaultdict[str, list[int]] = defaultdict(list)
        """The pages of each warning."""
        self._lost: dict[str, None] = {}
        self._scans = 0

    def pages(self) -> Generator[Page, None, None]:
        first, count = 0, 1
        while first < count:
            with _opened(self._data) as pdf:
                with _pdfium_lock:
                    count = len(pdf)
                    names = [pdf.get_attachment(index).get_name() for index in range(pdf.count_attachments())]
                self.attached = [f"the attachment {name!r} was not read" for name in names]
                self._scans = 0
                for index in range(first, min(count, first + _PAGES_PER_OPENING)):
                    self._scanner.check_cancel()
                    yield self._read(pdf, index)
                    first += 1
                    if self._scans >= _SCANS_PER_OPENING:
                        break

    def warnings(self) -> Iterator[str]:
        for message, numbers in self._unread.items():
            yield message.format(page_ranges(numbers))
        if self._lost:
            yield f"the file does not say which characters it draws at {LOST} in {named(self._lost)}"
        yield from (*struck_out(self._struck), *self._scanner.warnings(), *self.attached)

    def _read(self, pdf: Any, index: int) -> Page:
        with _page(pdf, index) as source:
            paper = Paper(index + 1, source.get_bbox(), source.get_rotation())
            with contextlib.closing(source.get_textpage()) as characters:
                glyphs = glyphs_of(characters.raw)
                is_garbled = sum(glyph.text == LOST for glyph in glyphs) > len(glyphs) / 10 + 2
                by_angle = {} if is_garbled else glyphs_to_words(glyphs, characters.raw, paper)
            angle = max(by_angle, key=lambda it: sum(len(word.text) for word in by_angle[it]), default=paper.rotation)
            drawings = drawings_of(source.raw)
            notes = annotations_of(source.raw, pdf.formenv, paper, angle)
            words = [word for each in by_angle.values() for word in each]
            bare = _bare_pictures(drawings, words, paper)
            covered = sum(_area(word.box) for word in words if _is_in_body(word.box))
            is_scan = (
                is_garbled or bare > _SCANNED or (covered < 0.005 and (bare > _NAMED or drawings.curves > _OUTLINES))
            )
            is_scan = is_scan or (not words and (bare > 0 or drawings.curves > 0))
            picture = _rendered(source, LONGEST_SIDE) if is_scan and has_ocr() else None
        drawings.lines += notes.strokes
        _, top, _, bottom = along(angle, *paper.bounds)
        page = Page(by_angle.pop(angle, []), drawings.rules(angle), top, bottom, entries=notes.entries)
        page.words = without_struck_out(page.words, page.rules, self._struck) + _on_their_lines(notes.typed, page.words)
        page.turned, page.is_scanned = list(by_angle.values()), drawings.has_unseen_text and bool(drawings.pictures)
        self._lost.update((word.text, None) for word in words if LOST in word.text)
        for what in sorted(notes.unread):
            self._unread[what + " on {} was not read"].append(paper.number)
        if picture:
            self._scans += 1
            return self._with_scan(page, picture, paper.number)
        if is_scan:
            self._unread[f"{UNREAD}. For a scan, {INSTALL_OCR}"].append(paper.number)
        elif bare > _NAMED:
            self._unread["a picture on {} was not read"].append(paper.number)
        return page

    def _with_scan(self, page: Page, picture: "Image", number: int) -> Page:
        """The file's own words are surer than the OCR's, and take their places among them."""
        known = page.words + [word for words in page.turned for word in words]
        scan = self._scanner.page(picture, number, known, [entry.box for entry in page.entries])
        return page if scan is None else replace(scan, entries=page.entries)


def _area(box: Edges) -> float:
    return max(0, min(1, box[2]) - max(0, box[0])) * max(0, min(1, box[3]) - max(0, box[1]))


def _is_in_body(box: Edges) -> bool:
    return 0.07 < (box[1] + box[3]) / 2 < 0.93


def _bare_pictures(drawings: Drawings, words: list[Word], paper: Paper) -> float:
    """The share of the page that pictures cover, unless its words are written over them. A scan may be in strips."""
    boxes = [box for each in drawings.pictures if _area(box := paper.shown(*each)) > 0.002]
    if not boxes or (drawings.has_unseen_text and len(words) > 3):
        return 0
    over = sum(
        _area(word.box)
        for word in words
        if _is_in_body(word.box) and any(x0 < word.box[0] < x1 and y0 < word.box[1] < y1 for x0, y0, x1, y1 in boxes)
    )
    area = min(1, sum(map(_area, boxes)))
    if over > _BACKGROUND * area:
        return 0
    return area if area > _SCANNED else max(map(_area, boxes))


def _on_their_lines(typed: list[Word], printed: list[Word]) -> list[Word]:
    """People type a little above or below the line that they fill in."""
    size = statistics.median(word.size for word in printed) if typed and printed else 0
    for word in typed:
        nearest = min(printed, key=lambda other: abs(other.base - word.base), default=word)
        if len([other for other in typed if other.run == word.run]) == 1 and abs(nearest.base - word.base) < 0.8 * size:
            word.base, word.size = nearest.base, nearest.size
    return typed
