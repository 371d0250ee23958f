"""Text files, whole or as a stream, with "\\n" for every kind of line ending."""

import contextlib
import io
import os
from collections.abc import Iterator
from typing import BinaryIO, TextIO

from localgen.errors import InputError
from localgen.files.encoding import detect_encoding, refuse_known_formats

MAX_TEXT_BYTES = 32 << 20


def read_text(path: str | os.PathLike[str] | BinaryIO, *, encoding: str | None = None) -> str:
    """The text of a file or binary stream of up to 32 MiB, without a byte-order mark and with "\\n" line endings.

    UTF-8, UTF-16, UTF-32 and Western text in Windows-1252 are recognised; any other `encoding` must be named.
    Raises InputError for a file that is missing, binary, too large or in an encoding that is not certain.
    """
    name = os.fspath(path) if isinstance(path, str | os.PathLike) else str(getattr(path, "name", "the input"))
    with _reading(name):
        if isinstance(path, str | os.PathLike):
            with open(path, "rb") as file:
                data = file.read(MAX_TEXT_BYTES + 1)
        else:
            data = path.read(MAX_TEXT_BYTES + 1)
    if len(data) > MAX_TEXT_BYTES:
        refuse_known_formats(data, name)
        raise InputError(f"{name} is larger than the limit of {MAX_TEXT_BYTES >> 20} MiB")
    return _decoded(io.BytesIO(data), name, encoding).read()


def open_text(path: str | os.PathLike[str], *, encoding: str | None = None) -> TextIO:
    """Opens a regular file of any size as `read_text` would read it. The whole file is checked first."""
    name = os.fspath(path)
    with _reading(name), contextlib.ExitStack() as on_failure:
        text = _decoded(on_failure.enter_context(open(path, "rb")), name, encoding)
        on_failure.pop_all()
        return text


def _decoded(stream: BinaryIO, name: str, encoding: str | None) -> TextIO:
    codec = detect_encoding(stream, name, encoding)
    stream.seek(0)
    return io.TextIOWrapper(stream, codec)


@contextlib.contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{name}: no such file") from None
    except IsADirectoryError:
        raise InputError(f"{name} is a folder, not a file") from None
    except (OSError, ValueError) as error:
        raise InputError(f"{name} cannot be read: {getattr(error, 'strerror', None) or error}") from None
