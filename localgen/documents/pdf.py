"""PDF, through PDFium."""

import contextlib
import ctypes
import itertools
import re
import threading
from collections.abc import Callable, Iterator
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from localgen.documents.document import Document, UnreadableError, check_length, tidy
from localgen.documents.print_stamps import without_print_stamp

MAX_PAGES = 10_000

_STAMP_LENGTH = 100  # A scan may still have a little text, such as a page number or the scanner's name.
_NO_LETTERS = re.compile("[\x00-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
# PDFium joins the lines of a broken word and marks the hyphen. It may be a real one, as in "third-party".
_SPELLING = str.maketrans(
    {"\ufffe": "-", "\x02": "-", "\xad": "-", "ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"}
)
_OCR = "add the text with an OCR tool, such as ocrmypdf"

_pdfium_lock = threading.Lock()  # PDFium is not thread-safe, even across documents.


def read_pdf(data: bytes) -> Document:
    pages: list[str] = []
    unread: list[int] = []
    length = 0
    with _pdfium_lock, _opened(data) as pdf:
        if len(pdf) > MAX_PAGES:
            raise UnreadableError(f"has more than the limit of {MAX_PAGES:,} pages")
        if pdf.get_formtype() == raw.FORMTYPE_XFA_FULL:
            raise UnreadableError("is an XFA form, which only Adobe's programs show: print it to a new PDF there first")
        pdf.init_forms()
        for index in range(len(pdf)):
            with contextlib.closing(pdf[index]) as page:
                text, is_whole = _read_page(page)
            pages.append(text)
            unread += [index + 1] * (not is_whole)
            check_length(length := length + len(text))
    if not length:
        raise UnreadableError(f"has no text that can be read. If it is a scan, {_OCR}")
    starts = itertools.accumulate((len(page) + 2 for page in pages[:-1]), initial=0)
    warnings = [f"no text can be read from {_page_ranges(unread)}. For a scan, {_OCR}"] if unread else []
    return Document("\n\n".join(pages), tuple(starts), tuple(warnings))


@contextlib.contextmanager
def _opened(data: bytes) -> Iterator[Any]:
    try:
        with contextlib.closing(pdfium.PdfDocument(data)) as pdf:
            yield pdf
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise UnreadableError("is encrypted: save a copy without the password first") from None
        raise UnreadableError("is a damaged or incomplete PDF") from None


def _read_page(page: Any) -> tuple[str, bool]:
    """The text, and whether that is all that the page says."""
    with contextlib.closing(page.get_textpage()) as characters:
        text = characters.get_text_range()
    if len(_NO_LETTERS.findall(text)) > len(text) / 4 + 1:  # A font that does not say which letters it draws.
        return "", False
    is_scan = len(text) < _STAMP_LENGTH and _image_share(page) > 0.5
    text = without_print_stamp(tidy(text.translate(_SPELLING)))
    return tidy("\n".join([text, *_form_entries(page)])), not is_scan


def _image_share(page: Any) -> float:
    boxes = [image.get_bounds() for image in page.get_objects(filter=[raw.FPDF_PAGEOBJ_IMAGE])]
    covered: float = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return covered / max(1.0, float(page.get_width() * page.get_height()))


def _form_entries(page: Any) -> list[str]:
    """What is typed into a form is not among the page's text."""
    entries = []
    for index in range(raw.FPDFPage_GetAnnotCount(page) if (form := page.pdf.formenv) else 0):
        field = raw.FPDFPage_GetAnnot(page, index)
        value = _string(raw.FPDFAnnot_GetFormFieldValue, form, field)
        label = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, field)
        if value:
            entries.append(f"{label or _string(raw.FPDFAnnot_GetFormFieldName, form, field)}: {value}")
        raw.FPDFPage_CloseAnnot(field)
    return list(dict.fromkeys(entries))  # Each button of a group repeats the group's value.


def _string(getter: Callable[..., int], *arguments: object) -> str:
    buffer = ctypes.create_string_buffer(size := getter(*arguments, None, 0))
    getter(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return buffer.raw[:-2].decode("utf-16-le", "replace")


def _page_ranges(numbers: list[int]) -> str:
    runs = [[page for _, page in run] for _, run in itertools.groupby(enumerate(numbers), lambda at: at[1] - at[0])]
    spelled = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    return f"page{'s' * (len(numbers) > 1)} {', '.join(spelled)}"
