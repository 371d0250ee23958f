"""Tells a file's format and hands it to its reader. Each reader's library is imported when it is first needed."""

import re
from pathlib import PurePath

from localgen.documents.document import Document, UnreadableError, check_length
from localgen.errors import InputError
from localgen.files import MAX_TEXT_BYTES, Source, decode_text, read_bytes

MAX_FILE_BYTES = 256 << 20

_MARKUP_SUFFIXES = (".html", ".htm", ".xhtml")
_MAIL_SUFFIXES = (".eml", ".mht", ".mhtml")
_MARKUP_START = re.compile(rb"(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?<(!doctype\s+html|html)\b", re.IGNORECASE)
_MAIL_START = re.compile(rb"((From |[\w-]+:|[ \t]).*\n)*(MIME-Version|Message-ID):", re.IGNORECASE)
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"


def read_document(path: Source, *, encoding: str | None = None) -> Document:
    """The text of a PDF, Word (.docx), HTML or mail (.eml) file or binary stream. Any other is read as by `read_text`.

    `encoding` is for the formats that are text, and outranks what HTML or mail says of itself.
    Raises InputError for a file that is missing, damaged, encrypted, scanned or too large.
    """
    data, name = read_bytes(path, MAX_FILE_BYTES + 1)
    try:
        if len(data) > MAX_FILE_BYTES:
            raise UnreadableError(f"is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
        document = _read(data, name, encoding)
        check_length(len(document.text))
    except UnreadableError as error:
        raise InputError(f"{name} {error}") from None
    except RecursionError:
        raise InputError(f"{name} nests too deeply to be read") from None
    return document


def _read(data: bytes, name: str, encoding: str | None) -> Document:
    suffix = PurePath(name).suffix.lower()
    if data.startswith(b"%PDF-") or (suffix == ".pdf" and b"%PDF-" in data[:1024]):
        from localgen.documents.pdf import read_pdf

        return read_pdf(data)
    if data.startswith(b"PK\x03\x04"):
        from localgen.documents.word import read_word

        return read_word(data)
    if data.startswith(_COMPOUND_FILE):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise UnreadableError("is encrypted: save a copy without the password first")
        raise UnreadableError("is in an older format of Microsoft Office: save it as .docx, PDF or .eml first")
    if suffix in (".pdf", ".docx"):
        raise UnreadableError(f"is {'damaged, or is not the kind of file that its name says' if data else 'empty'}")
    if suffix in _MAIL_SUFFIXES or (not suffix and _MAIL_START.match(data, 0, 1 << 16)):
        from localgen.documents.mail import read_mail

        return read_mail(data, name, encoding)
    if len(data) <= MAX_TEXT_BYTES and (suffix in _MARKUP_SUFFIXES or (not suffix and _MARKUP_START.match(data))):
        from localgen.documents.html import read_html

        return read_html(data, name, encoding)
    return Document(decode_text(data, name, encoding))
