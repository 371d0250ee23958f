"""Tells a file's format and hands it to its reader. Each reader's library is imported when it is first needed."""

import hashlib
import os
import re
import threading
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from localgen.documents.document import Document, UnreadableError, check_length
from localgen.documents.scanning import INSTALL_OCR, PageScanner, has_ocr
from localgen.errors import InputError
from localgen.files import MAX_TEXT_BYTES, Source, decode_text, read_bytes

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_FILE_BYTES = 256 << 20

_MARKUP_SUFFIXES = (".html", ".htm", ".xhtml")
_MAIL_SUFFIXES = (".eml", ".mht", ".mhtml")
_BINARY_SUFFIXES = (".pdf", ".docx", ".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff")
DOCUMENT_SUFFIXES = _BINARY_SUFFIXES + _MARKUP_SUFFIXES + _MAIL_SUFFIXES
"""Of the files that are one document, and never a table or a list of texts."""
_MARKUP_START = re.compile(rb"(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?<(!doctype\s+html|html)\b", re.IGNORECASE)
_MAIL_START = re.compile(rb"((From |[\w-]+:|[ \t]).*\n)*(MIME-Version|Message-ID):", re.IGNORECASE)
_PICTURE_START = re.compile(rb"\x89PNG|\xff\xd8\xff|RIFF....WEBP|II[*+]\0|MM\0[*+]", re.DOTALL)
_OTHER_PICTURE_START = re.compile(rb"GIF8[79]a|BM....\0\0\0\0|....ftyp(hei|hev|mif|avi)", re.DOTALL)
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_MOST_KEPT_CHARACTERS = 4 << 20

_scanned: dict[bytes, Document] = {}
"""What the OCR has read, by the file's digest, the last used last. A job reads its examples more than once."""
_scanned_lock = threading.Lock()


def read_document(path: Source, *, encoding: str | None = None, cancel: threading.Event | None = None) -> Document:
    """A PDF, picture, Word (.docx), HTML or mail (.eml) file or binary stream. Any other is read as by `read_text`.

    Pictures and scanned pages need the extra `ocr`.
    `encoding` is for the formats that are text, and outranks what HTML or mail says of itself.
    Raises InputError for a file that is missing, damaged, encrypted or too large, and once `cancel` is set.
    """
    data, name = read_bytes(path, MAX_FILE_BYTES + 1)
    try:
        if len(data) > MAX_FILE_BYTES:
            raise UnreadableError(f"is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
        if _is_pdf(data, name) or _PICTURE_START.match(data):
            file = Path(path).absolute() if isinstance(path, str | os.PathLike) else None
            return replace(_read_pages(data, PageScanner(cancel)), path=file)
        document = _read(data, name, encoding)
        check_length(len(document.text))
    except UnreadableError as error:
        raise InputError(f"{name} {error}") from None
    except RecursionError:
        raise InputError(f"{name} nests too deeply to be read") from None
    return document


def page_pictures(path: Path, numbers: Iterable[int], longest: int) -> Iterator["Image"]:
    """Pages of a PDF or a picture as they are shown, at about `longest` pixels on their longer side."""
    data, name = read_bytes(path, MAX_FILE_BYTES)
    try:
        if _PICTURE_START.match(data):
            from localgen.documents.pictures import frames

            for picture in frames(data, numbers):
                picture.thumbnail((longest, 3 * longest))  # A receipt is long and narrow.
                yield picture
        else:
            from localgen.documents.pdf import pdf_pictures

            yield from pdf_pictures(data, numbers, longest)
    except UnreadableError as error:
        raise InputError(f"{name} {error}") from None


def decode_picture(data: bytes, name: str) -> "Image":
    """For a vision model: in RGB, as a viewer shows it."""
    from localgen.documents.pictures import count_pages, frames

    try:
        if len(data) > MAX_FILE_BYTES:
            raise UnreadableError(f"is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
        if not (_PICTURE_START.match(data) or data.startswith((b"GIF8", b"BM"))):
            raise UnreadableError("is not a PNG, JPEG, WebP, TIFF, GIF or BMP picture" if data else "is empty")
        if (pages := count_pages(data)) > 1:
            raise UnreadableError(f"has {pages} pages: save each as a picture of its own")
        return next(frames(data, [1]))
    except UnreadableError as error:
        raise InputError(f"{name} {error}") from None


def _is_pdf(data: bytes, name: str) -> bool:
    return data.startswith(b"%PDF-") or (name.lower().endswith(".pdf") and b"%PDF-" in data[:1024])


def _read_pages(data: bytes, scanner: PageScanner) -> Document:
    digest = hashlib.sha256(data).digest()
    with _scanned_lock:
        if known := _scanned.pop(digest, None):
            return _scanned.setdefault(digest, known)
    if not _PICTURE_START.match(data):
        from localgen.documents.pdf import read_pdf

        document = read_pdf(data, scanner)
    elif has_ocr():
        from localgen.documents.pictures import read_picture

        document = read_picture(data, scanner)
    else:
        raise UnreadableError(f"is a picture. To read it, {INSTALL_OCR}")
    if scanner.is_used:
        with _scanned_lock:
            _scanned[digest] = document
            while len(_scanned) > 1 and sum(len(each.text) for each in _scanned.values()) > _MOST_KEPT_CHARACTERS:
                del _scanned[next(iter(_scanned))]
    return document


def _read(data: bytes, name: str, encoding: str | None) -> Document:
    suffix = PurePath(name).suffix.lower()
    if data.startswith(b"PK\x03\x04"):
        from localgen.documents.word import read_word

        return read_word(data)
    if data.startswith(_COMPOUND_FILE):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise UnreadableError("is encrypted: save a copy without the password first")
        raise UnreadableError("is in an older format of Microsoft Office: save it as .docx, PDF or .eml first")
    if _OTHER_PICTURE_START.match(data):
        raise UnreadableError("is a kind of picture that is not read: save it as PNG, JPEG, WebP or TIFF first")
    if suffix in _BINARY_SUFFIXES:
        raise UnreadableError(f"is {'damaged, or is not the kind of file that its name says' if data else 'empty'}")
    if suffix in _MAIL_SUFFIXES or (not suffix and _MAIL_START.match(data, 0, 1 << 16)):
        from localgen.documents.mail import read_mail

        return read_mail(data, name, encoding)
    if len(data) <= MAX_TEXT_BYTES and (suffix in _MARKUP_SUFFIXES or (not suffix and _MARKUP_START.match(data))):
        from localgen.documents.html import read_html

        return read_html(data, name, encoding)
    return Document(decode_text(data, name, encoding))
