"""The OCR of one document: whether it is installed, when to stop, and what it could not read. It loads nothing yet."""

import importlib.util
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from localgen.documents.document import UnreadableError
from localgen.documents.shapes import Edges, Page, Word
from localgen.documents.spelling import page_ranges

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_PAGES = 10_000
LONGEST_SIDE = 2800
"""In pixels, of a page that is drawn for the OCR: 240 dots an inch on A4."""
UNREAD = "no text can be read from {}, in what is a picture or a drawing"
INSTALL_OCR = "install the OCR with `pip install 'localgen[ocr]'`"

_OCR_MODULES = ("rapidocr", "onnxruntime")


def has_ocr() -> bool:
    return all(map(importlib.util.find_spec, _OCR_MODULES))


@dataclass
class PageScanner:
    cancel: threading.Event | None
    is_used: bool = False
    _empty: list[int] = field(default_factory=list)
    _illegible: list[int] = field(default_factory=list)

    def check_cancel(self) -> None:
        if self.cancel is not None and self.cancel.is_set():
            raise UnreadableError("was not read to its end: cancelled")

    def page(
        self, picture: "Image", number: int, known: Sequence[Word] = (), skipped: Sequence[Edges] = ()
    ) -> Page | None:
        """None if the picture has no other words than those that are `known`."""
        try:
            from localgen.documents.ocr import picture_to_page
        except ImportError as error:
            raise UnreadableError(f"needs the OCR, which does not load ({error}): {INSTALL_OCR}") from None

        self.is_used = True
        page, is_legible = picture_to_page(picture, number, known, skipped, self.check_cancel)
        if not is_legible:
            self._illegible.append(number)
        elif page is None:
            self._empty.append(number)
        return page

    def warnings(self) -> Iterator[str]:
        if self._empty:
            yield UNREAD.format(page_ranges(self._empty))
        if self._illegible:
            pages = page_ranges(self._illegible)
            yield f"some text on {pages} could not be read: it is faint, handwritten or in a script that the OCR lacks"
