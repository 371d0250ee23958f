"""A picture for a vision model, from whatever a caller holds. It stays as its file's bytes until it is needed."""

import base64
import functools
import hashlib
import io
import os
import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from localgen.documents.formats import MAX_FILE_BYTES, decode_picture
from localgen.errors import GenerationError, InputError
from localgen.files import read_bytes

if TYPE_CHECKING:
    from PIL.Image import Image

_DATA_URL = re.compile(r"data:[^,]*;base64,", re.IGNORECASE)
_MODES_OF_PNG = ("1", "L", "LA", "P", "RGB", "RGBA")


@dataclass(frozen=True, repr=False)
class Picture:
    data: bytes
    name: str = field(compare=False)

    @classmethod
    def of(cls, given: Any, name: str) -> "Picture":
        """`name` is for messages, where it has none of its own. A str is never taken for a file's name."""
        if isinstance(given, Picture):
            return given
        if isinstance(given, os.PathLike):
            return cls(*read_bytes(given, MAX_FILE_BYTES + 1))
        if isinstance(given, bytes | bytearray):
            return cls(bytes(given), name)
        if isinstance(given, str):
            return cls(_from_url(given, name), name)
        return cls(_from_pillow(given, name), name)

    @functools.cached_property
    def digest(self) -> bytes:
        return hashlib.sha256(self.data).digest()

    def __repr__(self) -> str:
        return f"<Picture {self.digest.hex()}>"

    def pixels(self) -> "Image":
        """Raises InputError unless it is one whole picture."""
        return decode_picture(self.data, self.name)


def _from_url(url: str, name: str) -> bytes:
    if not (start := _DATA_URL.match(url)):
        raise InputError(f"{name} must be a data URL, such as data:image/png;base64,...; nothing is fetched or opened")
    try:
        return base64.b64decode("".join(url[start.end() :].split()), validate=True)
    except ValueError:
        raise InputError(f"{name} is not valid Base64") from None


def _from_pillow(picture: object, name: str) -> bytes:
    from PIL import Image, ImageOps

    if not isinstance(picture, Image.Image):
        raise GenerationError(f"{name} must be a pathlib.Path, a file's bytes or a PIL image, not {picture!r:.40}")
    file = io.BytesIO()
    try:
        upright = ImageOps.exif_transpose(picture)
        upright.save(file, "PNG" if picture.mode in _MODES_OF_PNG else "TIFF", compress_level=0)
    except (OSError, ValueError, SystemError) as error:
        raise InputError(f"{name} cannot be read: {error}") from None
    return file.getvalue()
