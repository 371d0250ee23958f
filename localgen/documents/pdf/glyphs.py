"""A page's characters with their boxes, whatever PDFium makes of their order."""

import ctypes
import unicodedata
from typing import Any, NamedTuple

import pypdfium2.raw as raw

from localgen.documents.spelling import LOST
from localgen.documents.symbols import symbol_font, symbols

NO_BLANK, GUESSED_BLANK, BLANK = range(3)
"""What comes before a glyph. PDFium guesses a blank at any gap, and the file may have written one."""

# Ligatures, and the radicals for which some fonts name the ideographs that look like them.
_PLAIN = {code: unicodedata.normalize("NFKC", chr(code)) for code in (*range(0xFB00, 0xFB07), *range(0x2F00, 0x2FD6))}
_ACCENTS = dict(
    zip(
        "`´ˆ^˜~¯˘˙¨˚˝ˇ¸˛",
        "\u0300\u0301\u0302\u0302\u0303\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328",
        strict=True,
    )
)
_BLANKS = {
    code for code in range(0x3001) if chr(code).isspace() and not 0x0B <= code <= 0x0C and not 0x1C <= code <= 0x1F
}
_UNSEEN = {*range(0x200B, 0x200C), 0x200E, 0x200F, *range(0x202A, 0x202F), *range(0x2060, 0x206A), 0xFEFF}


class Glyph(NamedTuple):
    text: str
    number: int
    blank: int
    x: float
    y: float
    left: float
    bottom: float
    right: float
    top: float


def _unchecked(function: Any) -> Any:
    """Checking the arguments and letting go of the GIL take twice as long as these calls do."""
    address = ctypes.cast(function, ctypes.c_void_p).value
    assert address is not None
    bare = ctypes.PYFUNCTYPE(ctypes.c_int)(address)
    bare.argtypes = None  # type: ignore[assignment]
    return bare


_code_of, _is_generated = _unchecked(raw.FPDFText_GetUnicode), _unchecked(raw.FPDFText_IsGenerated)
_box_of, _origin_of = _unchecked(raw.FPDFText_GetLooseCharBox), _unchecked(raw.FPDFText_GetCharOrigin)


def glyphs_of(characters: Any) -> list[Glyph]:
    """This loop is most of the time that a page takes."""
    glyphs = []
    box, x, y = raw.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
    box_at, x_at, y_at = ctypes.byref(box), ctypes.byref(x), ctypes.byref(y)
    blank = NO_BLANK
    for number in range(raw.FPDFText_CountChars(characters)):
        code = _code_of(characters, number)
        if code in _BLANKS:
            blank = max(blank, GUESSED_BLANK if _is_generated(characters, number) else BLANK)
        elif text := chr(code) if 0x20 < code < 0x7F else _spelled(code, characters, number):
            _box_of(characters, number, box_at)
            _origin_of(characters, number, x_at, y_at)
            place = (text, number, blank, x.value, y.value, box.left, box.bottom, box.right, box.top)
            glyphs.append(tuple.__new__(Glyph, place))
            blank = NO_BLANK
    return _with_accents_joined(glyphs)


def _spelled(code: int, characters: Any, number: int) -> str:
    if code == 0xAD or (code in (2, 0xFFFE) and raw.FPDFText_IsHyphen(characters, number)):
        return "-"
    if 0xE000 <= code <= 0xF8FF:
        name = ctypes.create_string_buffer(128)
        raw.FPDFText_GetFontInfo(characters, number, name, len(name), None)
        font = symbol_font(name.value.decode("latin-1"))
        return symbols(chr(code), font).strip() if font and code >> 8 == 0xF0 else "•" if code == 0xF0B7 else LOST
    if code < 0xA0 or code in (0xFFFE, 0xFFFF) or code > 0x10FFFF:
        return LOST
    return "" if code in _UNSEEN else _PLAIN.get(code) or chr(code)


def _with_accents_joined(glyphs: list[Glyph]) -> list[Glyph]:
    """TeX and older programs draw an accent as a glyph of its own, over its letter."""
    for at in reversed([at for at, glyph in enumerate(glyphs) if glyph.text in _ACCENTS]):
        accent = glyphs[at]
        x, y = (accent.left + accent.right) / 2, (accent.bottom + accent.top) / 2
        for near in (at + 1, at - 1, at + 2, at - 2):
            letter = glyphs[near] if 0 <= near < len(glyphs) else accent
            if (
                letter is not accent
                and letter.text.isalpha()
                and letter.left < x < letter.right
                and letter.bottom < y < letter.top + (letter.top - letter.bottom) / 4
            ):
                text = unicodedata.normalize("NFC", letter.text.replace("ı", "i") + _ACCENTS[accent.text])
                glyphs[near] = letter._replace(text=text, blank=accent.blank if near == at + 1 else letter.blank)
                del glyphs[at]
                break
    return glyphs
