"""The words for months, days, parts of the day and large numbers, from the Unicode CLDR by way of Babel."""

import pickle
import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, Generic, NamedTuple, TypeVar

from localgen.values.folding import TIGHT_BLANK, fold

M = TypeVar("M")

# Read without being named. Each costs a few milliseconds, once.
COMMON_LANGUAGES = (
    *("en", "de", "fr", "es", "pt", "it", "nl", "da", "sv", "nb", "fi", "pl", "cs", "hu", "ro", "tr", "el", "ru"),
    *("uk", "ar", "he", "hi", "th", "vi", "id", "zh", "ja", "ko"),
)
_CLDR_PARTS = ("months", "days", "day_periods", "date_fields", "compact_decimal_formats")
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3"  # Scripts in which a word may end anywhere.
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_WORD_START = re.compile(rf"(?=([{_UNSPACED}].?|(?<![^\W\d_])(?:[^\W\d_]|').?))", re.DOTALL)
_DISTINCTIVE_LENGTH = 6
_MORE_SCALES = {
    "de": {"tsd": 3},
    "es": {"millardo": 9, "millardos": 9},
    "pt": {"bilião": 12, "biliões": 12},  # Portugal's. Brazil's "bilhão" is a thousandth of it.
}


class Hit(NamedTuple, Generic[M]):
    start: int
    end: int
    meanings: tuple[M, ...]
    is_sure: bool
    """False for a short word of a language that the text is not known to be in: "ago" is also Spanish for "Aug"."""


class Phrases(Generic[M]):
    """Finds the longest phrase at a place. Where languages disagree, the first of `languages` that has it decides."""

    def __init__(self) -> None:
        self._meanings: dict[str, dict[str, list[M]]] = {}
        self._by_start: dict[str, list[str]] = {}

    def add(self, phrase: str, language: str, meaning: M) -> None:
        phrase = _folded(phrase)
        if phrase and phrase not in self._meanings:
            rivals = self._by_start.setdefault(phrase[:2], [])
            rivals.append(phrase)
            rivals.sort(key=len, reverse=True)
        self._meanings.setdefault(phrase, {}).setdefault(language, []).append(meaning)

    def at(self, text: str, start: int, languages: Sequence[str]) -> Hit[M] | None:
        for opening in (text[start : start + 2], text[start : start + 1]):
            for phrase in self._by_start.get(opening, ()):
                end = start + len(phrase)
                if text.startswith(phrase, start) and _ends_word(text, end):
                    known = self._meanings[phrase]
                    own = next((known[language] for language in languages if language in known), None)
                    meanings = own or [meaning for each in known.values() for meaning in each]
                    is_sure = bool(own) or len(phrase) >= _DISTINCTIVE_LENGTH or not phrase.isascii()
                    return Hit(start, end, tuple(dict.fromkeys(meanings)), is_sure)
        return None

    def scan(self, text: str, languages: Sequence[str]) -> Iterator[Hit[M]]:
        done, openings = 0, self._by_start
        for word in _WORD_START.finditer(text):
            if (word[1] in openings or word[1][0] in openings) and word.start() >= done:
                hit = self.at(text, word.start(), languages)
                if hit:
                    done = hit.end
                    yield hit


def _ends_word(text: str, end: int) -> bool:
    if end == len(text) or unicodedata.category(text[end])[0] not in "LM":
        return not text[end - 1 : end + 1].isdigit() or end == len(text)
    return bool(_IS_UNSPACED.match(text, end - 1))


class Shift(NamedTuple):
    """A day that is named from today."""

    unit: str
    """day, week, month, year or weekday."""
    amount: int | None
    """For a weekday: last, this or next as -1, 0 or 1, and None if it stands alone."""
    weekday: int = 0
    before_count: str | None = None
    """If a count precedes the phrase, the words before that: "in", for "in 3 days"."""


class Lexicon:
    def __init__(self, locales: Sequence[str]) -> None:
        self.months = Phrases[int]()
        self.days = Phrases[Shift]()
        self.periods = Phrases[str]()  # am, pm, noon, midnight, morning, afternoon, evening or night
        self.scales = Phrases[int]()  # Powers of ten.
        for name in locales:
            language, data = name.partition("_")[0], _cldr(name)
            self._add_calendar(language, data)
            self._add_shifts(language, data["date_fields"])
            self._add_scales(language, data["compact_decimal_formats"])
        self._add_informal_words()

    def _add_calendar(self, language: str, data: Any) -> None:
        for use in ("format", "stand-alone"):
            for width in ("wide", "abbreviated"):
                for number, name in data["months"][use][width].items():
                    if not name[0].isdigit():
                        self.months.add(name, language, number)
                        self.months.add("ב" * (language == "he") + name, language, number)  # "in May"
                        self.months.add(_without_accents(name), language, number)
                for period, name in data["day_periods"][use][width].items():
                    self.periods.add(name, language, period.rstrip("12"))
            for number, name in data["days"][use]["wide"].items():
                self.days.add(name, language, Shift("weekday", None, number))

    def _add_shifts(self, language: str, fields: Any) -> None:
        for amount, phrase in fields["day"].get("relative", {}).items():
            self.days.add(phrase, language, Shift("day", int(amount)))
        for number, name in enumerate(_WEEKDAYS):
            for amount, phrase in fields[name].get("relative", {}).items():
                self.days.add(phrase, language, Shift("weekday", int(amount), number))
        for unit in ("day", "week", "month", "year"):
            for direction, sign in (("future", 1), ("past", -1)):
                for pattern in fields[unit][direction].values():
                    before, count, after = pattern.partition("{0}")
                    if count:
                        self.days.add(after, language, Shift(unit, sign, before_count=fold(before).text.strip()))

    def _add_scales(self, language: str, formats: Any) -> None:
        for length in ("long", "short"):
            for patterns in formats[length].values():
                for magnitude, pattern in patterns.items():
                    if found := re.fullmatch(r"\u200f?(0+)\s*([^0;]+)", pattern.pattern):
                        word = found[2].replace("'", "")
                        if len(word.rstrip(".")) > 1 or not word.isascii():
                            self.scales.add(word, language, len(magnitude) - len(found[1]))

    def _add_informal_words(self) -> None:
        self.months.add("sept", "en", 9)
        self.months.add("jänner", "de", 1)
        self.months.add("mrz", "de", 3)
        for phrase, amount in (("tonight", 0), ("day after tomorrow", 2), ("day before yesterday", -2)):
            self.days.add(phrase, "en", Shift("day", amount))
        for unit in ("day", "week", "month", "year"):
            for plural in ("", "s"):
                self.days.add(f"{unit}{plural} from now", "en", Shift(unit, 1, before_count=""))
        for phrase, period in (("a.m", "am"), ("p.m", "pm"), ("a. m", "am"), ("p. m", "pm"), ("tonight", "night")):
            self.periods.add(phrase, "en", period)
        for word, power in {"hundred": 2, "lakh": 5, "mn": 6, "mln": 6, "crore": 7, "bn": 9, "tn": 12}.items():
            self.scales.add(word, "en", power)
        for language, words in _MORE_SCALES.items():
            for word, power in words.items():
                self.scales.add(word, language, power)
        for period in ("morning", "afternoon", "evening"):
            self.periods.add(f"this {period}", "en", period)
        for word, power in {"lakhs": 5, "millions": 6, "crores": 7}.items():
            self.scales.add(word, "en", power)


def _cldr(name: str) -> Any:
    """A `Locale` would merge all of its data into its parent's, which for so many languages doubles the time."""
    from babel import localedata
    from babel.core import get_global

    is_plain = name in COMMON_LANGUAGES and name not in get_global("parent_exceptions")
    data: Any = localedata.load("root" if is_plain else name).copy()
    if is_plain:
        with open(localedata.resolve_locale_filename(name), "rb") as file:
            own = pickle.load(file)
        localedata.merge(data, {part: own.get(part) for part in _CLDR_PARTS})
    return localedata.LocaleDataDict(data)


@lru_cache(maxsize=64)  # The forms of a word follow each other, and most are alike.
def _folded(phrase: str) -> str:
    return fold(phrase).text.replace(TIGHT_BLANK, " ").strip().removesuffix(".")


def _without_accents(word: str) -> str:
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word)))


@lru_cache(maxsize=8)
def lexicon(locale: str | None) -> Lexicon:
    return Lexicon([*COMMON_LANGUAGES, *([locale] if locale else [])])
