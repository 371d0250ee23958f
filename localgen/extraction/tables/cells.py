"""What a cell says: its text, the kind of thing that it holds, and its value for a field."""

import json
import re
from decimal import Decimal
from typing import Literal, TypeAlias

from localgen.constraints import Outline
from localgen.extraction.slots import Slot
from localgen.extraction.spans import Span, single_spaced
from localgen.values import Reading, ValueReader

CellKind: TypeAlias = Literal["", "number", "date", "time", "text"]

DITTO = frozenset(('"', "''", "”", "„", "″", "〃", "»", '-"-', "-„-", "同上"))

_NUMBER = Outline.of({"type": "number"})
_PLAIN = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]{1,2})?")  # It has one reading everywhere.
_NOTHING = re.compile(r"[-‐-―−._/ ]*")
_ERROR = re.compile(r"#[A-Z/0]+[!?]")  # A spreadsheet's "#DIV/0!" is not 0.
_NO_VALUE = re.compile(r"(?i:#?n/a|null)|NaN|NaT|<NA>|\\N")
_COLOUR = re.compile("\x1b\\[[0-9;]*m")
_CITED = re.compile(r"(\W?\d[^[]*?) ?(?:\[\w{1,3}\])+")  # A figure and its footnotes.
_BREAK = re.compile("<br ?/?>")  # As in Markdown.
_LONGEST_VALUE = 80  # Characters of a number or a date with its words.
_LONGEST_UNIT = 8


class Cells:
    """Cells are read apart from their neighbours, but by the habits of their document."""

    def __init__(self, source: str, values: ValueReader) -> None:
        self.source, self._values = source, values
        self._kinds: dict[str, CellKind] = {}
        self._numbers: dict[str, Decimal | None] = {}
        self._readings: dict[tuple[str, Slot], Reading] = {}

    def text(self, cell: Span) -> str:
        """Empty for a dash that only fills the place."""
        text = single_spaced(_BREAK.sub(" ", _COLOUR.sub("", self.source[cell.start : cell.end])))
        if text.endswith("]") and (cited := _CITED.fullmatch(text)):
            text = cited[1]
        if self.source[cell.start - 1 : cell.start] == '"':
            text = text.replace('""', '"')
        return "" if _NOTHING.fullmatch(text) else text.replace("\\|", "|")

    def kind(self, text: str) -> CellKind:
        if text not in self._kinds:
            self._kinds[text] = self._kind(text)
        return self._kinds[text]

    def number(self, text: str) -> Decimal | None:
        """The one that it holds, whatever words stand with it."""
        if text not in self._numbers:
            has_figure = len(text) <= _LONGEST_VALUE and re.search(r"\d", text) and not _ERROR.fullmatch(text)
            found = text if _PLAIN.fullmatch(text) else self._values.read(text, _NUMBER).json if has_figure else None
            self._numbers[text] = None if found is None else Decimal(found)
        return self._numbers[text]

    def unit(self, cell: Span) -> Span:
        """What stands with a cell's figures, as "kg" and "EUR" do."""
        found = re.compile(r"[^\d\s.,()+−-]+").search(self.source, *cell)
        return Span(*found.span()) if found else Span(cell.start, cell.start)

    def read(self, text: str, slot: Slot) -> Reading:
        if (text, slot) not in self._readings:
            self._readings[text, slot] = self._read(text, slot)
        return self._readings[text, slot]

    def _read(self, text: str, slot: Slot) -> Reading:
        spelt = json.dumps(text, ensure_ascii=False)
        if text in slot.options:
            return Reading(spelt)
        if slot.kind in ("integer", "number") and _PLAIN.fullmatch(text):
            plain = text.rstrip("0").rstrip(".") if "." in text else text
            if slot.accepts(plain):
                return Reading(plain)
        if slot.kind and _ERROR.fullmatch(text):
            return Reading(problem=f"{text!r} is a spreadsheet's error")
        if slot.kind:
            return self._values.read(text, slot.unlisted)
        if slot.limits_strings and not slot.accepts(spelt):
            return Reading(problem=f"the schema does not allow {spelt:.80}")
        return Reading(spelt)

    def _kind(self, text: str) -> CellKind:
        if not text or text in DITTO or _NO_VALUE.fullmatch(text):
            return ""
        if len(text) > _LONGEST_VALUE or not re.search(r"\d", text):
            return "text"
        if _PLAIN.fullmatch(text):
            return "date" if len(text) == 8 and self._values.alone(text, "date") else "number"
        kinds: tuple[Literal["date", "time", "number"], ...] = ("date", "time", "number")
        for kind in kinds:
            if spans := self._values.alone(text, kind):
                start, end = max(spans, key=lambda span: span[1] - span[0])
                before, after = text[:start], text[end:]
                if kind == "number" and not re.search(r"\w{2}", before) and not re.search(r"\d", before + after):
                    is_code = before[-1:].isalpha() and before[-1] not in "xX"
                    return "number" if len(after) <= _LONGEST_UNIT and not is_code and before[-1:] != "-" else "text"
                if kind != "number" and 2 * (end - start) >= len(text) and (kind == "date" or ":" in text):
                    return kind
        return "text"
