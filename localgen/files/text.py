"""Text files, whole or as a stream, with "\\n" for every kind of line ending."""

import codecs
import contextlib
import io
import logging
import os
import re
from collections.abc import Iterator
from typing import BinaryIO, TextIO

from localgen.errors import InputError

MAX_TEXT_BYTES = 32 << 20

Source = str | os.PathLike[str] | BinaryIO

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-32")  # As chardet names them. The last three have a byte-order mark.
# The encodings that are guessed, as users know them. Each further one makes a short text likelier to be misread.
_GUESSED = {
    **{f"cp{page}": f"Windows-{page}" for page in (1252, 1250, 1251)},
    **{codec: codec.upper() for codec in ("cp932", "gb18030", "utf-16-le", "utf-16-be")},
}
_EXAMINED = 32 << 20  # Bytes from which an encoding is guessed.
_CHUNK = 1 << 16

_BINARY_FORMATS = {
    (b"%PDF-",): ("a PDF", "extract its text first, for instance with pdftotext"),
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): ("an Office document or a ZIP archive", "save it as CSV or plain text first"),
    (b"{\\rtf",): ("a rich-text document", "save it as plain text first"),
    (b"\x89PNG", b"\xff\xd8\xff"): ("an image", "`localgen extract` and `localgen.read_document` read those"),
    (b"\x1f\x8b", b"\xfd7zXZ"): ("a compressed file", "unpack it first"),
    (b"GGUF\x03",): ("a model", "give it as the model instead"),
    (b"SQLite format 3\0",): ("a database", "export the table as CSV first"),
}
_CONTROLS = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")

_log = logging.getLogger("localgen.files")


def read_text(path: Source, *, encoding: str | None = None) -> str:
    """The text of a file or binary stream of up to 32 MiB, without a byte-order mark and with "\\n" line endings.

    `encoding` is for a file that is neither UTF-8 nor has a byte-order mark. Without it the likeliest is taken, and
    the logger "localgen.files" gets a warning, whose record has the attributes `file` and `encoding`.
    Raises InputError for a file that is missing, binary, too large or not valid in its encoding.
    """
    return decode_text(*read_bytes(path, MAX_TEXT_BYTES + 1), encoding)


def read_bytes(path: Source, most: int) -> tuple[bytes, str]:
    """The start of a file or binary stream, and its name for messages."""
    with _opened(path) as (stream, name), contextlib.nullcontext() if stream is path else stream:
        data = io.BytesIO()
        while chunk := stream.read(min(_CHUNK, most - data.tell())):  # One large read would set `most` bytes aside.
            data.write(chunk)
        return data.getvalue(), name


def decode_text(data: bytes, name: str, encoding: str | None) -> str:
    _refuse_known_formats(data, name)
    if len(data) > MAX_TEXT_BYTES:
        raise InputError(f"{name} is larger than the limit of {MAX_TEXT_BYTES >> 20} MiB")
    return _decoded(io.BytesIO(data), name, encoding).read()


def open_text(path: Source, *, encoding: str | None = None) -> TextIO:
    """Opens a regular file or seekable stream of any size as `read_text` would read it. All of it is checked first."""
    with _opened(path) as (stream, name):
        _refuse_known_formats(stream.read(16), name)
        return _decoded(stream, name, encoding)


@contextlib.contextmanager
def _opened(path: Source) -> Iterator[tuple[BinaryIO, str]]:
    """A stream, and its name for messages. A file that is opened here is closed on failure only."""
    name = os.fspath(path) if isinstance(path, str | os.PathLike) else str(getattr(path, "name", "the input"))
    try:
        with contextlib.ExitStack() as on_failure:
            yield on_failure.enter_context(open(path, "rb")) if isinstance(path, str | os.PathLike) else path, name
            on_failure.pop_all()
    except FileNotFoundError:
        raise InputError(f"{name}: no such file") from None
    except (OSError, ValueError) as error:
        if isinstance(error, OSError) and os.path.isdir(name):  # Windows calls that a lack of permission.
            raise InputError(f"{name} is a folder, not a file") from None
        raise InputError(f"{name} cannot be read: {getattr(error, 'strerror', None) or error}") from None


def _decoded(stream: BinaryIO, name: str, declared: str | None) -> TextIO:
    import chardet

    stream.seek(0)
    start, known = stream.read(_EXAMINED), ["ascii", *_UNICODE, *_GUESSED]
    found = chardet.detect(start, max_bytes=_EXAMINED, include_encodings=known, compat_names=False)["encoding"]
    named = declared and _codec(declared)
    codec = found if found in _UNICODE else named or _codec(found if found and found != "ascii" else "utf-8")
    _check_is_text(stream, name, codec)
    if not declared and (shown := _GUESSED.get(codec)):
        message = "%s is not UTF-8 and was read as %s; --encoding overrides that"
        _log.warning(message, name, shown, extra={"file": name, "encoding": shown})
    stream.seek(0)
    return io.TextIOWrapper(stream, codec)


def _codec(encoding: str) -> str:
    try:
        "a".encode(encoding)  # Also rules out codecs that are no text encodings, such as zlib.
        return codecs.lookup(encoding).name
    except (LookupError, ValueError):
        raise InputError(f"unknown encoding {encoding!r}; try a name such as utf-8, cp1252 or shift-jis") from None


def _check_is_text(stream: BinaryIO, name: str, codec: str) -> None:
    stream.seek(0)
    head = stream.read(4096)
    if not codec.startswith(("utf-16", "utf-32")) and len(_CONTROLS.findall(head)) > max(1, len(head) // 50):
        raise InputError(f"{name} is a binary file, not text: convert it to plain text first")
    stream.seek(0)
    decoder = codecs.getincrementaldecoder(codec)()
    line = 1
    try:
        while chunk := stream.read(_CHUNK):
            line += decoder.decode(chunk).count("\n")
        decoder.decode(b"", final=True)
    except UnicodeError as error:
        line += error.object[: error.start].count(b"\n") if isinstance(error, UnicodeDecodeError) else 0
        raise InputError(
            f"{name}: line {line} is not valid {codec.removesuffix('-sig').upper()}. Save the file as UTF-8, "
            "or name its encoding with --encoding (such as cp1252, cp1250, cp1251, mac-roman or shift-jis)"
        ) from None


def _refuse_known_formats(head: bytes, name: str) -> None:
    for signatures, (what, hint) in _BINARY_FORMATS.items():
        if head.startswith(signatures):
            raise InputError(f"{name} is {what}, not a text file: {hint}")
