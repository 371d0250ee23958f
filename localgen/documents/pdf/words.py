"""Glyphs to words."""

import itertools
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pypdfium2.raw as raw

from localgen.documents.pdf.frames import Paper, along
from localgen.documents.pdf.glyphs import BLANK, GUESSED_BLANK, Glyph
from localgen.documents.shapes import Rules, Word
from localgen.documents.spelling import RIGHT_TO_LEFT, SMALL_FIGURES, UNSPACED

_BACKWARDS = re.compile(f"[{RIGHT_TO_LEFT}]")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_SHAPED = re.compile(f"[\u0590-\u109f\u1780-\u17ff{RIGHT_TO_LEFT}]")
"""Scripts whose glyphs overlap, change places and leave gaps inside a word."""
_LAM = "ل"
_SKEW = 8
"""Degrees. The text that other programs lay over a scan follows its slant."""


@dataclass(slots=True)
class _Piece:
    """Glyphs that follow each other on one baseline."""

    glyphs: list[Glyph]
    angle: int
    size: float
    base: float
    left: float
    right: float
    is_guessed: bool
    """Whether its font does not say which letters it draws."""


def glyphs_to_words(glyphs: list[Glyph], characters: Any, paper: Paper) -> dict[int, list[Word]]:
    """By the angle of their lines."""
    has_blanks = _writes_blanks(glyphs)
    words: defaultdict[int, list[Word]] = defaultdict(list)
    pieces = _joined_down(_joined_across(_pieces(glyphs, characters)))
    # PDFium scatters the blanks of right-to-left lines.
    has_blanks = has_blanks and not _BACKWARDS.search("".join([glyph.text for glyph in glyphs]))
    run = int(has_blanks)
    for before, piece in zip(pieces[:1] + pieces, pieces, strict=False):
        run += has_blanks and piece.glyphs[0].blank != BLANK
        _, _, _, _, _, lefts, bottoms, rights, tops = zip(*piece.glyphs, strict=True)
        box = paper.shown(min(lefts), min(bottoms), max(rights), max(tops))
        if box[2] > 0 and box[3] > 0 and box[0] < 1 and box[1] < 1:
            place = (piece.left, piece.right, piece.base, piece.size, run, paper.number, box)
            flags = (piece.angle == paper.rotation, piece.is_guessed, _follows_blank(before, piece))
            words[piece.angle].append(Word(_text(piece), *place, *flags))
    return words


def _follows_blank(before: _Piece, piece: _Piece) -> bool:
    """PDFium's guesses are good for alphabets."""
    first, last = piece.glyphs[0], before.glyphs[-1]
    is_guessed = first.blank == GUESSED_BLANK and before.base == piece.base and max(first.text, last.text) < "\u0590"
    return before.left < piece.left and (first.blank == BLANK or is_guessed)


def _writes_blanks(glyphs: list[Glyph]) -> bool:
    """If it does, even a narrow gap without one parts two cells. TeX writes none."""
    written = narrow = 0
    for a, b in itertools.pairwise(glyphs):
        if b.blank == BLANK:
            written += 1
        elif b.blank and (a.x == b.x or a.y == b.y):
            gap = max(b.left - a.right, b.bottom - a.top, a.bottom - b.top)
            narrow += 0.15 < gap / (a.top - a.bottom or 1) < 0.5
    return written > 0 and 2 * written >= narrow


def _pieces(glyphs: list[Glyph], characters: Any) -> list[_Piece]:
    pieces: list[_Piece] = []
    piece = None
    for glyph in glyphs:
        text, _, blank, _, y, left, _, right, _ = glyph
        if piece and blank != BLANK:
            base, size = -y, piece.size
            if piece.angle or text > "\u02ff":
                left, right, base = _place(glyph, piece.angle, size)
            if text > "\u02ff" and (_SHAPED.match(text) or unicodedata.combining(text[0])):
                # The box of a syllable with marks holds only a part of it.
                reach = (0.12 if blank and not _is_mark(piece.glyphs[-1]) else 0.35) * size
                is_next = (
                    piece.left - reach < right and left < piece.right + reach and abs(base - piece.base) < size / 2
                )
                piece.left = min(left, piece.left) if is_next else piece.left
            else:
                is_next = not blank and piece.left <= left < piece.right + 0.1 * size and right > piece.right - size / 2
                is_next = is_next and -0.06 < (base - piece.base) / size < 0.06
                if is_next and text.isdecimal() and (last := piece.glyphs[-1]).text.isdecimal():
                    is_next = glyph.top - glyph.bottom >= SMALL_FIGURES * (last.top - last.bottom)
            if is_next:
                piece.glyphs.append(glyph)
                piece.right = right if right > piece.right else piece.right
                continue
        if piece := _begun(glyph, characters):
            pieces.append(piece)
    return pieces


def _begun(glyph: Glyph, characters: Any) -> _Piece | None:
    raw.FPDFText_GetMatrix(characters, glyph.number, matrix := raw.FS_MATRIX())
    a, b, font_size = matrix.a, matrix.b, raw.FPDFText_GetFontSize(characters, glyph.number)
    size = abs(font_size * (a * matrix.d - b * matrix.c)) / (math.hypot(a, b) or 1)
    if not math.isfinite(size + sum(glyph[3:])):
        return None
    degrees = math.degrees(math.atan2(b, a)) + 180 * (font_size < 0)
    angle = round(degrees / 90) * 90
    angle = (angle if abs(degrees - angle) < _SKEW else round(degrees)) % 360
    _, top, _, bottom = along(angle, *glyph[5:])
    if not (height := bottom - top) / 3 < size < 5 * height and glyph.text.isalnum():
        size = height  # A Type 3 font has a scale of its own.
    left, right, base = _place(glyph, angle, size)
    is_guessed = raw.FPDFText_HasUnicodeMapError(characters, glyph.number) == 1
    return _Piece([glyph], angle, max(size, 0.1), base, left, right, is_guessed)


def _is_mark(glyph: Glyph) -> bool:
    return unicodedata.category(glyph.text[0]).startswith("M")


def _place(glyph: Glyph, angle: int, size: float = 0) -> tuple[float, float, float]:
    """Its left, right and base. An ideograph is an em wide, though its box may hold only its ink."""
    left, _, right, _ = along(angle, glyph.left, glyph.bottom, glyph.right, glyph.top)
    margin = max(0, size - (right - left)) / 2 if "\u4e00" <= glyph.text <= "\u9fff" else 0
    return left - margin, right + margin, along(angle, glyph.x, glyph.y, glyph.x, glyph.y)[1]


def _stretches(pieces: list[_Piece], follows: Callable[[_Piece, _Piece], bool]) -> list[list[_Piece]]:
    """Single glyphs, of which each follows the last."""
    stretches = [[piece] for piece in pieces[:1]]
    for a, b in itertools.pairwise(pieces):
        if len(a.glyphs) == len(b.glyphs) == 1 and a.angle == b.angle and follows(a, b):
            stretches[-1].append(b)
        else:
            stretches.append([b])
    return stretches


def _joined_across(pieces: list[_Piece]) -> list[_Piece]:
    """S p a c e d letters are one word."""

    def follows(a: _Piece, b: _Piece) -> bool:
        return b.glyphs[0].blank != BLANK and a.base == b.base and 0 < b.left - a.right < 0.5 * a.size

    joined = []
    for first, *rest in _stretches(pieces, follows):
        if len(rest) > 1 or (rest and rest[0].left - first.right < 0.2 * first.size):
            first.glyphs += [piece.glyphs[0] for piece in rest]
            first.right, rest = rest[-1].right, []
        joined += [first, *rest]
    return joined


def _joined_down(pieces: list[_Piece]) -> list[_Piece]:
    """Chinese or Japanese that is set in columns is read as lines that are turned to the right."""

    def follows(a: _Piece, b: _Piece) -> bool:
        is_under = abs(a.left - b.left) < 0.7 * a.size and 0.3 < (b.base - a.base) / a.size < 1.1 + 0.7 * (
            a.glyphs[0].text in "、。"
        )
        return is_under and bool(_UNSPACED.match(a.glyphs[0].text) and _UNSPACED.match(b.glyphs[0].text))

    joined = []
    for first, *rest in _stretches(pieces, follows):
        if len(rest) > 1:
            glyphs = [piece.glyphs[0] for piece in (first, *rest)]
            left, right = first.base - 0.88 * first.size, rest[-1].base + 0.12 * first.size
            first, rest = _Piece(glyphs, (first.angle + 270) % 360, first.size, -first.left, left, right, False), []
        joined += [first, *rest]
    return joined


def _text(piece: _Piece) -> str:
    text = "".join([glyph.text for glyph in piece.glyphs])
    if text.isascii():
        return text
    if _BACKWARDS.search(text):
        text = _from_the_left(piece)
    elif _SHAPED.search(text):
        text = _without_echoes(piece)
    return unicodedata.normalize("NFC", text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace"))


def _without_echoes(piece: _Piece) -> str:
    """A syllable whose marks are drawn later comes twice, the second time at the place of the marks."""
    text, reached, is_echo = "", -math.inf, False
    for glyph in piece.glyphs:
        right = _place(glyph, piece.angle)[1]
        if not _is_mark(glyph):
            is_echo = right < reached - 0.2 * piece.size and glyph.text in text
        text, reached = text + glyph.text * (not is_echo), max(reached, right)
    return text


def _from_the_left(piece: _Piece) -> str:
    """PDFium turns some stretches of right-to-left text round and not others, so only the places can be trusted."""
    middles = [(sum(_place(glyph, piece.angle)[:2]) / 2, glyph.text) for glyph in piece.glyphs]
    # The two letters of the ligature lam-alef have one place.
    letters = sorted(
        (each for each in middles if not unicodedata.combining(each[1][0])), key=lambda it: (it[0], it[1] == _LAM)
    )
    texts = [text for _, text in letters]
    for middle, text in middles:
        if unicodedata.combining(text[0]) and letters:
            texts[min(range(len(letters)), key=lambda at: abs(letters[at][0] - middle))] += text
    return "".join(texts) or middles[0][1]


def without_struck_out(words: list[Word], rules: Rules, struck: list[str]) -> list[Word]:
    """Adds to `struck` what a line runs through from end to end. A table's rule may cross a word, but runs on."""
    by_level: defaultdict[int, list[Word]] = defaultdict(list)
    for word in words if rules.across else ():
        for level in range(int(word.base - 0.45 * min(word.size, 99)), int(word.base - 0.15 * min(word.size, 99)) + 1):
            by_level[level].append(word)
    remains: dict[int, list[Word]] = {}
    for at, start, end in rules.across:
        crossed = [
            word
            for word in by_level.get(int(at), ())
            if start < word.right
            and word.left < end
            and 0.17 < (word.base - at) / word.size < 0.45
            and id(word) not in remains
        ]
        if (
            not crossed
            or min(it.left for it in crossed) - start > crossed[0].size / 2
            or end - max(it.right for it in crossed) > crossed[0].size / 2
        ):
            continue
        if sum(word.right - word.left for word in crossed) < 0.6 * (end - start):
            continue
        texts = []
        for word in crossed:
            letter = (word.right - word.left) / len(word.text) or 1
            first, last = (min(len(word.text), max(0, round((edge - word.left) / letter))) for edge in (start, end))
            if last - first > 1 or (first, last) == (0, len(word.text)):
                remains[id(word)] = [word.part(a, b) for a, b in ((0, first), (last, len(word.text))) if a < b]
                texts.append(word.text[first:last])
        struck.append(" ".join(texts))
    return [part for word in words for part in remains.get(id(word), (word,))] if remains else words
