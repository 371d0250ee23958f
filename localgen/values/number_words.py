"""Numbers that are spelt out: in European languages by text2num, and in Chinese characters."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from localgen.values.conventions import Conventions
from localgen.values.languages import FUNCTION_WORDS, SPELLING_LANGUAGES

# The unit of "a two-year term" is a word of its own.
_UNIT = r"(?:(?:year|month|week|day|night|hour|minute|page|person|bed|bedroom|room|mile|inch|foot|pack|piece|star)\b)"
_WORD = re.compile(rf"[^\W\d_]+(?:-(?!{_UNIT})[^\W\d_]+)*")
_LINKS = {"and", "point", "und", "komma", "et", "virgule", "y", "coma", "e", "vírgula", "virgola", "en", "og", "un"}
_ENGLISH_TOO = {
    "due",
    "once",
    "fire",
    "cent",
    "cents",
    "seize",
    "elf",
    "quince",
    "doze",
    "nova",
    "prime",
    "mil",
    "otto",
}
_ONE_NUMBER = re.compile(r"(\d+(?:[.,]\d+)?)(\S*)")  # An ordinal has an ending.
_LONGEST_RUN = 40  # Of words in one number.

_HAN_DIGITS = "〇零一二两兩三四五六七八九壹贰貳叁參肆伍陆陸柒捌玖"
_HAN_UNITS = {
    unit: 10**power
    for units, power in (("十拾", 1), ("百佰백", 2), ("千仟천", 3), ("万萬만", 4), ("億亿억", 8), ("兆조", 12))
    for unit in units
}
_FIGURE = r"\d{1,4}(?:,\d{3})*(?:\.\d+)?"
_HAN_LETTER = f"[{_HAN_DIGITS}{''.join(unit for unit in _HAN_UNITS if unit < '가')}]"
_HAN = re.compile(
    rf"(?<![\d.,])(?:{_FIGURE}[{''.join(_HAN_UNITS)}]{{1,3}}(?: (?={_FIGURE}[만억천]))?|{_HAN_LETTER}){{1,30}}"
    rf"(?:(?<=[{''.join(_HAN_UNITS)}]){_FIGURE})?"
)
_KANA = re.compile("[\u3040-\u30ff]")
_HAN_PART = re.compile(rf"{_FIGURE}|\S")


class Spelt(NamedTuple):
    start: int
    end: int
    value: Decimal
    is_ordinal: bool = False


class _Token(NamedTuple):
    start: int
    end: int
    word: str


def spelt_numbers(text: str, conventions: Conventions) -> list[Spelt]:
    """In order, and none within another."""
    named = conventions.locale and conventions.locale.language
    found: list[Spelt] = []
    if not text.isascii():
        is_japanese = conventions.is_japanese or bool(_KANA.search(text))
        found += [Spelt(*each.span(), _han_value(each[0], is_japanese)) for each in _HAN.finditer(text)]
    words = list(_WORD.finditer(text))
    distinct = {word[0] for word in words}
    for language in conventions.spelling_languages:
        is_sure = language in ("en", named) or conventions.written_in == [language]
        found += _in_language(text, words, distinct if is_sure else distinct - FUNCTION_WORDS - _ENGLISH_TOO, language)
    if not conventions.written_in and not conventions.locale:
        unmistakable = {word for word in distinct if len(word) > 3 and word not in _ENGLISH_TOO}
        for language in SPELLING_LANGUAGES[1:]:
            found += _in_language(text, words, unmistakable, language)
    kept: list[Spelt] = []
    for number in sorted(found, key=lambda number: (number.start, -number.end)):
        if kept and _is_year(text, kept[-1], number):
            kept[-1] = Spelt(kept[-1].start, number.end, kept[-1].value * 100 + number.value)
        elif not kept or number.start >= kept[-1].end:
            kept.append(_on_local_scale(text, number, conventions))
    return kept


def _on_local_scale(text: str, number: Spelt, conventions: Conventions) -> Spelt:
    """text2num takes every billion for 10⁹. The CLDR knows where it is 10¹²."""
    if not 10**9 <= number.value < 10**12:
        return number
    hits = conventions.lexicon.scales.scan(text[number.start : number.end], conventions.languages)
    billions, rest = divmod(number.value, 10**9)
    return number._replace(value=billions * 10**12 + rest) if any(hit.meanings == (12,) for hit in hits) else number


def _is_year(text: str, first: Spelt, second: Spelt) -> bool:
    """As in "nineteen eighty-four"."""
    return text[first.start : second.start] in ("nineteen ", "twenty ") and 9 < second.value < 100


def _in_language(text: str, words: list[re.Match[str]], distinct: set[str], language: str) -> Iterator[Spelt]:
    numerals = {word for word in distinct if _is_numeral(word, language)}
    run: list[_Token] = []
    for word in words if numerals else ():
        if word[0] in numerals or (run and word[0] in _LINKS):
            if run and not _may_continue(run, text[run[-1].end : word.start()]):
                yield from _in_run(run, language)
                run = []
            run.append(_Token(*word.span(), word[0]))
    yield from _in_run(run, language)


def _may_continue(run: list[_Token], gap: str) -> bool:
    is_comma_inside = gap == ", " and run[-1].word in ("thousand", "million", "billion")
    return len(run) < _LONGEST_RUN and (is_comma_inside or (len(gap) <= 2 and gap.isspace() and gap != "\n\n"))


def _in_run(run: list[_Token], language: str) -> Iterator[Spelt]:
    """From each word on, the longest stretch that is one number."""
    start = 0
    while start < len(run):
        for end in range(len(run), start, -1):
            if found := _in_figures(" ".join(token.word for token in run[start:end]), language):
                yield Spelt(run[start].start, run[end - 1].end, Decimal(found[1].replace(",", ".")), bool(found[2]))
                break
        start = end if found else start + 1


@lru_cache(maxsize=1 << 16)
def _in_figures(words: str, language: str) -> re.Match[str] | None:
    import text_to_num

    if hasattr(text_to_num, "find_numbers"):
        return _ONE_NUMBER.fullmatch(text_to_num.alpha2digit(words, language, 0))
    # Version 2 is pure Python, for systems that have no wheel of version 3. It lacks "and", and a lone "one".
    if (known := text_to_num.lang.LANG.get(language)) is None:
        return None
    if words.lower() in known.NEVER_IF_ALONE - {"o"}:
        return _ONE_NUMBER.fullmatch("1")
    words = re.sub(r"(?i)(hundred|thousand|illion) and ", r"\1 ", words)
    return _ONE_NUMBER.fullmatch(text_to_num.alpha2digit(words, language, signed=False, ordinal_threshold=0))


def _is_numeral(word: str, language: str) -> bool:
    return 1 < len(word) < 100 and (bool(_in_figures(word, language)) or word in ("neuf", "één"))


def _han_value(text: str, is_japanese: bool) -> Decimal:
    total = group = figure = Decimal(0)  # A group is the part below 10,000.
    for part in _HAN_PART.findall(text):
        unit = _HAN_UNITS.get(part)
        if unit is None:
            digit = 2 if part in "两兩" else unicodedata.numeric(part) if part in _HAN_DIGITS else None
            figure = Decimal(part.replace(",", "")) if digit is None else figure * 10 + int(digit)
        elif unit < 10_000:
            group, figure = group + (figure or 1) * unit, Decimal(0)
        else:
            below = total % unit + group + figure
            total, group, figure = total - total % unit + (below or 1) * unit, Decimal(0), Decimal(0)
    is_clipped = len(text) > 2 and text[0] in _HAN_DIGITS and text[-1] in _HAN_DIGITS and text[-2] in "百千万萬"
    if is_clipped and not is_japanese:
        figure *= _HAN_UNITS[text[-2]] // 10  # Chinese leaves off the last unit: 两百五 is 250.
    return total + group + figure
