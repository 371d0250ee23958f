"""Works out a file's encoding, and refuses where it would have to guess."""

import codecs
import re
from collections.abc import Iterator
from typing import BinaryIO

from localgen.errors import InputError

_CHUNK = 1 << 18

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)

_OFFICE = "save it as CSV or plain text first"
_BINARY_FORMATS = (
    (b"%PDF-", "a PDF", "extract its text first, for instance with pdftotext"),
    (b"PK\x03\x04", "an Office document or a ZIP archive", _OFFICE),
    (b"\xd0\xcf\x11\xe0", "an Office document", _OFFICE),
    (b"{\\rtf", "a rich-text document", "save it as plain text first"),
    (b"\x89PNG", "an image", "extract its text first with an OCR tool"),
    (b"\xff\xd8\xff", "an image", "extract its text first with an OCR tool"),
    (b"\x1f\x8b", "a compressed file", "unpack it first"),
    (b"\xfd7zXZ", "a compressed file", "unpack it first"),
    (b"GGUF\x03", "a model", "give it as the model instead"),
    (b"SQLite format 3\0", "a database", "export the table as CSV first"),
)
_CONTROL_BYTES = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")

# Any byte string decodes as some code page. These tell Western text from text in another one.
_WESTERN_ALPHABETS = [
    frozenset(letters)
    for letters in ("àâæçéèêëîïôœùûüÿ", "äöüßé", "áéíóúüñï", "áâãàçéêíóôõúü", "àèéìíòóúç", "åæøé", "åäöé")
]
_WESTERN_SYMBOLS = frozenset("€£¥¢§©®™°±²³¹µ·«»‘’‚“”„–—…•¡¿×÷¼½¾ªº´‰\xa0\xad")
_SYMBOLS_INSIDE_WORDS = frozenset("’‘´–—…·×“”\xa0\xad")
_NON_ASCII_WORD = re.compile(r"(?<![A-Za-z])[A-Za-z]*+[^\x00-\x7f][A-Za-z\x80-\U0010ffff]*")
_UTF8_CHARACTER = re.compile(rb"[\xc2-\xc5][\x80-\xbf]|[\xe2-\xef][\x80-\xbf]{2}|\xf0[\x90-\xbf][\x80-\xbf]{2}")


def detect_encoding(stream: BinaryIO, name: str, declared: str | None) -> str:
    """The codec that decodes all of a seekable stream. A byte-order mark outranks the declared encoding."""
    head = stream.read(4096)
    known = next((codec for mark, codec in _MARKS if head.startswith(mark)), None)
    if known is None:
        known = _checked_name(declared) if declared else _unmarked_utf16(head)
        _refuse_binary(head, name, wide=(known or "").startswith(("utf-16", "utf-32")))
    codec = known or "utf-8"
    line = _first_undecodable_line(stream, codec)
    if line is None:
        return codec
    if known is None and all(map(_is_western, _chunks_of_lines(stream))):
        return "cp1252"
    raise InputError(
        f"{name}: line {line} is not valid {codec.removesuffix('-sig').upper()}. Save the file as UTF-8, "
        "or name its encoding with --encoding (such as cp1252, cp1250, cp1251, mac-roman or shift-jis)"
    )


def _checked_name(encoding: str) -> str:
    try:
        "a".encode(encoding)  # Also rules out codecs that are no text encodings, such as zlib.
        return codecs.lookup(encoding).name
    except (LookupError, ValueError):
        raise InputError(f"unknown encoding {encoding!r}; try a name such as utf-8, cp1252 or shift-jis") from None


def _unmarked_utf16(head: bytes) -> str | None:
    """Mostly-Latin UTF-16 has a zero in every other byte."""
    for codec, high, low in (("utf-16-le", head[1::2], head[::2]), ("utf-16-be", head[::2], head[1::2])):
        if len(high) > 1 and high.count(0) > 0.7 * len(high) and len(_CONTROL_BYTES.findall(low)) < 0.05 * len(low):
            return codec
    return None


def refuse_known_formats(head: bytes, name: str) -> None:
    for magic, what, hint in _BINARY_FORMATS:
        if head.startswith(magic):
            raise InputError(f"{name} is {what}, not a text file: {hint}")


def _refuse_binary(head: bytes, name: str, *, wide: bool) -> None:
    refuse_known_formats(head, name)
    controls = len(_CONTROL_BYTES.findall(head))
    if not wide and controls > max(1, len(head) // 50):
        raise InputError(f"{name} is a binary file, not text: convert it to plain text first")


def _first_undecodable_line(stream: BinaryIO, codec: str) -> int | None:
    stream.seek(0)
    decoder = codecs.getincrementaldecoder(codec)()
    line = 1
    try:
        while chunk := stream.read(_CHUNK):
            line += decoder.decode(chunk).count("\n")
        decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        return line + error.object[: error.start].count(b"\n")
    except UnicodeError:
        return line
    return None


def _chunks_of_lines(stream: BinaryIO) -> Iterator[bytes]:
    stream.seek(0)
    while chunk := stream.read(_CHUNK):
        yield chunk + stream.readline(_CHUNK)


def _is_western(data: bytes) -> bool:
    """Whether the bytes read as Windows-1252 give only words that a Western European language could have."""
    if _UTF8_CHARACTER.search(data.replace(b"\xa0", b" ")):  # Damaged UTF-8, or two encodings in one file.
        return False
    try:
        text = data.decode("cp1252")
    except UnicodeDecodeError:
        return False
    return all(map(_is_western_word, set(_NON_ASCII_WORD.findall(text))))


def _is_western_word(word: str) -> bool:
    for before, character, after in zip(" " + word, word, word[1:] + " ", strict=False):
        if character in _WESTERN_SYMBOLS - _SYMBOLS_INSIDE_WORDS and before.isalpha() and after.isalpha():
            return False
        if character in "£¥³¹¼¾‚" and after.islower():  # Letters in the Central European and DOS code pages.
            return False
        if before.islower() and character.isupper() and not character.isascii():
            return False
    accented = [
        character for character in word.lower() if not character.isascii() and character not in _WESTERN_SYMBOLS
    ]
    if len(accented) > 2 and not any(map(str.isascii, word)):  # Cyrillic, Greek and East Asian text look like this.
        return False
    return any(alphabet.issuperset(accented) for alphabet in _WESTERN_ALPHABETS)
