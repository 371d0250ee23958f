"""What a cell means, given its field: in a table of examples or right answers, and where a person types one."""

import json
import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from localgen.constraints import Outline
from localgen.errors import InputError
from localgen.files import DataError, parse_data
from localgen.tables.answer_checker import AnswerChecker
from localgen.tables.cells import FormattedNumber, cell_text
from localgen.tables.columns import blank
from localgen.values import ValueReader, value_kind

TRUTH = {
    **dict.fromkeys(("true", "yes", "y", "1", "wahr", "ja", "vrai", "oui", "verdadero", "vero", "waar"), True),
    **dict.fromkeys(("false", "no", "n", "0", "falsch", "nein", "faux", "non", "falso", "onwaar"), False),
}
_FORMS = {"date": "2025-12-31", "time": "18:45:00", "date-time": "2025-12-31T18:45:00"}
_NEGATIVE = re.compile(r"\(([^()-]+)\)|([^()-]*[^\s.,()-])\s*[-−]")  # As accounts write it. 12,- is a round price.
_EXPONENT = re.compile(r"[-+]?\d([.,]\d+)?[eE][-+]?\d\d?")
_EXACT = ValueReader("", "en")


class CellParser:
    def __init__(self, cells: Iterable[object] = (), locale: str | None = None) -> None:
        """`cells` and `locale` settle what one cell leaves open, such as whether the day or the month comes first."""
        typed = (cell for cell in cells if isinstance(cell, str) and not isinstance(cell, FormattedNumber))
        self._typed = ValueReader("\n".join(typed), locale)

    def answer(self, cell: object, checker: AnswerChecker) -> Any:
        """A whole answer in one cell, checked."""
        if not (checker.is_json or checker.outline.options):
            return checker.checked(cell_text(cell))
        value = self.value(cell, checker.outline)
        return checker.checked(value if value is not None else blank(checker.outline) if checker.is_json else "")

    def value(self, cell: object, outline: Outline) -> Any:
        """None for an empty cell. The value is not checked against the field."""
        if isinstance(cell, dict | list) or (isinstance(cell, bool) and not outline.types - {"boolean", "null"}):
            return cell
        if value_kind(outline) in ("integer", "number") and not isinstance(cell, bool):
            number = cell.number if isinstance(cell, FormattedNumber) else cell
            if isinstance(number, int | float):
                percent = "%" if isinstance(cell, FormattedNumber) and cell.endswith("%") else ""
                text = f"{Decimal(cell_text(number)).scaleb(2 * len(percent)):f}{percent}"
                return self._number_or_moment(text, outline, _EXACT)
        text = cell_text(cell).strip()
        return self._parsed(text, outline) if text else None

    def _parsed(self, text: str, outline: Outline) -> Any:
        types = outline.types
        spellings = {cell_text(option): option for option in outline.options}
        alike = [text] if text in spellings else [each for each in spellings if each.lower() == text.lower()]
        if len(alike) == 1 and not ("string" in types and isinstance(spellings[alike[0]], bool)):
            return spellings[alike[0]]
        if text in ("null", "NULL") and outline.nullable and not outline.is_untyped:
            return None
        if (text[0] == "[" and "array" in types) or (text[0] == "{" and "object" in types):
            try:
                return parse_data(text)
            except DataError as error:
                raise InputError(error.reason) from None
        if "array" in types and "string" not in types:
            return [self._parsed(item, outline.child(at) or Outline.of(None)) for at, item in enumerate(_items(text))]
        if "boolean" in types and text.lower() in TRUTH and (text.isalpha() or outline.is_enumerated):
            return TRUTH[text.lower()]
        return self._number_or_moment(text, outline, self._typed) if value_kind(outline) else text

    @staticmethod
    def _number_or_moment(text: str, outline: Outline, reader: ValueReader) -> Any:
        kind = value_kind(outline)
        if kind in _FORMS and outline.accepts(json.dumps(text)):  # Even in a year that no prose would mean.
            return text
        if kind not in _FORMS and (negative := _NEGATIVE.fullmatch(text)):
            text = "-" + (negative[1] or negative[2]).strip()
        if kind not in _FORMS and _EXPONENT.fullmatch(text):
            text, reader = f"{Decimal(text.replace(',', '.')):f}", _EXACT
        reading = reader.read(text, outline)
        if kind in ("integer", "number") and reading.json:
            rests = (text[:start] + text[end:] for start, end in ValueReader(text).spans("number"))
            if not any(re.fullmatch(r"(?:[\s+,.']|[.,]-+)*(?:[A-Z]{3}|kr|zł|Kč)?[\s.]*", rest) for rest in rests):
                raise InputError(f"{text[:60]!r} is not just a number")
        if reading.json is None or reading.warning:
            cause = (reading.problem or reading.warning or "").removesuffix(": give a locale to settle it")
            cause = cause.removesuffix("; give today's date to take the nearest")  # A cell is read without it.
            form = _FORMS.get(str(kind), "1250 or 1.25")
            raise InputError(f"{cause}; write it like {form}" if reading.warning else cause)
        return json.loads(reading.json)


def spelled(value: Any) -> str:
    """As a person would type it, and so that the parser gives the value back."""
    if isinstance(value, list) and all(isinstance(item, str) and _is_plain_item(item) for item in value):
        return "; ".join(value) + (";" if len(value) == 1 and "," in value[0] else "")
    text = cell_text(value)
    return text + "0" if isinstance(value, float) and re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text) else text


def _is_plain_item(item: str) -> bool:
    return bool(item) and item == item.strip() and not re.search(r"[;|\n]|^\[", item)


def _items(text: str) -> list[str]:
    items = [item.strip() for item in re.split(r"[;|\n]", text)]
    if len(items) == 1 and "," in text:
        raise InputError(f"{text[:60]!r} could be one item or several; end or part them with semicolons, or write JSON")
    return list(filter(None, items))
