"""Files of pictures, through Pillow."""

import contextlib
import io
import struct
from collections.abc import Iterable, Iterator

from PIL import (
    BmpImagePlugin,
    GifImagePlugin,
    Image,
    ImageFile,
    ImageOps,
    JpegImagePlugin,
    PngImagePlugin,
    TiffImagePlugin,
    WebPImagePlugin,
)

from localgen.documents.document import Document, UnreadableError
from localgen.documents.layout import pages_to_document
from localgen.documents.scanning import MAX_PAGES, PageScanner
from localgen.documents.shapes import Page

MAX_PIXELS = 80_000_000

# Not `Image.open`, which would print a warning about the size before it can be refused.
_DECODERS: dict[bytes, type[ImageFile.ImageFile]] = {
    b"\x89": PngImagePlugin.PngImageFile,
    b"\xff": JpegImagePlugin.JpegImageFile,
    b"R": WebPImagePlugin.WebPImageFile,
    b"G": GifImagePlugin.GifImageFile,
    b"B": BmpImagePlugin.BmpImageFile,
}


def read_picture(data: bytes, scanner: PageScanner) -> Document:
    pictures = enumerate(frames(data, range(1, count_pages(data) + 1)), 1)
    pages = (scanner.page(picture, number) or Page([]) for number, picture in pictures)
    document = pages_to_document(pages, scanner.warnings)
    if not document.text.strip():
        raise UnreadableError("is a picture with no text that can be read")
    return document


@contextlib.contextmanager
def _opened(data: bytes) -> Iterator[ImageFile.ImageFile]:
    try:
        with _DECODERS.get(data[:1], TiffImagePlugin.TiffImageFile)(io.BytesIO(data)) as file:
            yield file
    except (
        OSError,
        SyntaxError,
        ValueError,
        EOFError,
        TypeError,
        LookupError,
        struct.error,
        Image.DecompressionBombError,
    ):
        raise UnreadableError("is a damaged or incomplete picture") from None


def count_pages(data: bytes) -> int:
    """Only a TIFF's frames are pages."""
    with _opened(data) as file:
        count = file.n_frames if isinstance(file, TiffImagePlugin.TiffImageFile) else 1
    if count > MAX_PAGES:
        raise UnreadableError(f"has more than the limit of {MAX_PAGES:,} pages")
    return count


def frames(data: bytes, numbers: Iterable[int]) -> Iterator[Image.Image]:
    """As a viewer shows them: turned as the camera noted, and on white."""
    for number in numbers:
        with _opened(data) as file:
            file.seek(number - 1)
            if file.width * file.height > MAX_PIXELS:
                size = f"{file.width:,} by {file.height:,} pixels"
                raise UnreadableError(
                    f"is {size}, past the limit of {MAX_PIXELS // 10**6} million: scale it down first"
                )
            across, down = map(float, file.info.get("dpi", (1, 1)))
            picture = ImageOps.exif_transpose(file)
            if picture.mode.startswith(("I", "F")):  # Pillow would clip deep greys to white.
                picture = _stretched(picture.convert("F"))
            if picture.has_transparency_data:
                picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
            picture = picture.convert("RGB")
            if down and 1.5 < across / down < 2.5:  # A fax has half as many lines as dots.
                picture = picture.resize((picture.width, round(picture.height * across / down)))
        yield picture


def _stretched(picture: Image.Image) -> Image.Image:
    darkest, lightest = picture.getextrema()
    assert isinstance(darkest, float) and isinstance(lightest, float)
    return picture.point(lambda grey: (grey - darkest) * (255 / (lightest - darkest or 1)))
