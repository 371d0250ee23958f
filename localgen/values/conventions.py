"""What settles a text that can be read in two ways: the rest of its document, and the locale."""

import datetime
import re
from functools import cached_property

from localgen.errors import GenerationError
from localgen.values.folding import fold
from localgen.values.languages import SPELLING_LANGUAGES, check_locale, likeliest_languages
from localgen.values.lexicon import COMMON_LANGUAGES, Lexicon, lexicon

_NUMERAL = re.compile(r"(?<![\d.,])\d++(?:[.,]\d++)++")
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(?:(?:\1\d{3})+|(?:\1\d{3})*(?!\1)[.,]\d+)")
_DECIMAL = re.compile(r"\d+([.,])\d\d?")
_PRICE = re.compile(r"[$€£]\s?\d+([.,])\d\d(?![.,]?\d)|(?<![\d.,])\d++([.,])\d\d\s?(?:[$€£]|eur\b|usd\b)")
_DATE = re.compile(r"(?<![\d./-])(\d\d?)([./-])(\d\d?)\2(\d{4}|\d\d)(?![./-]?\d)")
_JAPANESE = re.compile("[\u3040-\u30ff円]")
_OTHER_MARK = {".": ",", ",": "."}


class Conventions:
    """Each part is worked out when it is first needed."""

    def __init__(self, source: str, locale: str | None, today: datetime.date | None) -> None:
        if not isinstance(today, datetime.date | None):
            raise GenerationError(f"today must be a datetime.date, not {today!r}", option="today")
        self._source = source
        self.locale = None if locale is None else check_locale(locale)
        self.today = today.date() if isinstance(today, datetime.datetime) else today

    @cached_property
    def _text(self) -> str:
        return fold(self._source).text

    @cached_property
    def lexicon(self) -> Lexicon:
        return lexicon(None if self.locale is None or str(self.locale) in COMMON_LANGUAGES else str(self.locale))

    @cached_property
    def written_in(self) -> list[str]:
        return likeliest_languages(self._text)

    @cached_property
    def languages(self) -> list[str]:
        """Whose words are looked for, in order of rank."""
        named = [self.locale.language] if self.locale else []
        first = self.written_in if len(self.written_in) == 1 else []
        return list(dict.fromkeys([*first, *named, *self.written_in, "en"]))

    @cached_property
    def spelling_languages(self) -> list[str]:
        """Whose number words are read."""
        return [language for language in self.languages if language in SPELLING_LANGUAGES]

    @cached_property
    def firm_decimal_mark(self) -> str | None:
        """That of the document's prices and grouped numbers, or else of the locale."""
        marks = {_OTHER_MARK[found[1]] for found in map(_GROUPED.fullmatch, _NUMERAL.findall(self._text)) if found}
        marks |= {found[1] or found[2] for found in _PRICE.finditer(self._text)}
        if len(marks) == 1:
            return marks.pop()
        if self.locale:
            return "," if self.locale.number_symbols["latn"]["decimal"] == "," else "."
        return None

    @cached_property
    def decimal_mark(self) -> str | None:
        """A bare 1.2 counts last, as it may number a section."""
        if self.firm_decimal_mark:
            return self.firm_decimal_mark
        marks = {found[1] for found in map(_DECIMAL.fullmatch, _NUMERAL.findall(self._text)) if found}
        is_doubtful = marks == {"."} and self.likely_decimal_mark == ","
        return marks.pop() if len(marks) == 1 and not is_doubtful else None

    @property
    def likely_decimal_mark(self) -> str | None:
        return None if not self.written_in else "." if "en" in self.written_in else ","

    @cached_property
    def _orders_shown(self) -> dict[str, set[str]]:
        orders: dict[str, set[str]] = {"/": set(), ".": set(), "-": set()}
        for first, mark, second, year in _DATE.findall(self._text):
            may_be_a_version = mark != "/" and len(first + second + year) < 6
            if min(int(first), int(second)) in range(1, 13) and max(int(first), int(second)) in range(13, 32):
                orders[mark] |= set() if may_be_a_version else {"dmy" if int(first) > 12 else "mdy"}
        return orders

    def order_shown(self, mark: str) -> str | None:
        """ "dmy" or "mdy", if the document's dates with this separator (or else with any) agree on one."""
        orders = self._orders_shown[mark] or (set() if mark == "." else set().union(*self._orders_shown.values()))
        return next(iter(orders)) if len(orders) == 1 else None

    @cached_property
    def ends_dates_with_years(self) -> bool:
        return any(len(year) == 4 for *_, year in _DATE.findall(self._text))

    @cached_property
    def is_japanese(self) -> bool:
        return (self.locale is not None and self.locale.language == "ja") or bool(_JAPANESE.search(self._text))

    def locale_order(self, length: str) -> str | None:
        """ "dmy", "mdy" or "ymd", in the locale's "short" or "long" dates."""
        if self.locale is None:
            return None
        pattern = re.sub("'[^']*'", "", self.locale.date_formats[length].pattern)
        return "".join(dict.fromkeys(re.findall("[dMy]", pattern))).lower()
