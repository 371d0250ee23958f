"""Generates documents that hold a table, each with a schema and its right answer."""

import csv
import datetime
import io
import random
import re
from decimal import Decimal
from typing import Any, NamedTuple

from babel.dates import format_date
from babel.numbers import format_decimal
from table_topics import Topic, Vocabulary

TEXT_FORMS = ("pipes", "markdown", "tabs", "commas", "aligned")
_TYPES = {
    **{key: {"type": "string"} for key in ("code", "thing", "person", "place")},
    **{key: {"type": "integer"} for key in ("serial", "count", "sum", "year")},
    **{key: {"type": "number"} for key in ("money", "product", "balance", "large", "percent")},
    **{key: {"type": "string", "format": "date"} for key in ("date", "past")},
}
_SIZES = (2, 2, 3, 3, 4, 5, 6, 8, 12, 20, 40, 90, 200)
_PDF_FONTS = {"ja": "HeiseiMin-W3", "zh": "STSong-Light", "ru": None, "ar": None}  # ReportLab has none for two.


class Column(NamedTuple):
    key: str
    kind: str
    heading: str


class Case(NamedTuple):
    source: str | bytes
    """A text, or a PDF."""
    schema: dict[str, Any]
    key: str
    items: list[dict[str, Any]]
    traits: tuple[str, ...]


def cases(vocabulary: Vocabulary, seed: int, count: int, forms: tuple[str, ...] = TEXT_FORMS) -> list[Case]:
    """A form is one of `TEXT_FORMS`, "pdf", or "blanks" for cells that only one blank parts."""
    return [_Maker(vocabulary, random.Random(f"{seed} {n}"), forms[n % len(forms)]).case() for n in range(count)]


class _Maker:
    def __init__(self, vocabulary: Vocabulary, rng: random.Random, form: str) -> None:
        self.vocabulary, self.rng, self.form = vocabulary, rng, form
        usable = [n for n, name in enumerate(vocabulary.locales) if form != "pdf" or _PDF_FONTS.get(name, True)]
        self.language = 0 if rng.random() < 0.4 else rng.choice(usable)
        self.locale = vocabulary.locales[self.language]
        self.date_style = rng.choice(["yyyy-MM-dd", "medium", "long"]) if self.locale != "ar" else "yyyy-MM-dd"
        self.money = rng.choice(["{}", "{}", {"en": "${}", "ja": "{}円", "zh": "{}元"}.get(self.locale[:2], "{} €")])

    def case(self) -> Case:
        rng = self.rng
        topic, other = rng.sample(self.vocabulary.topics, 2)
        every = self.columns(topic)
        shown = [each for each in every if each.kind == "thing" or rng.random() < 0.75]
        if self.form == "blanks":
            shown = [each for each in shown if each.kind not in ("person", "place")]
            shown.sort(key=lambda each: {"serial": -3, "code": -2, "thing": -1}.get(each.kind, 0))
        elif rng.random() < 0.25:
            rng.shuffle(shown)
        if len(shown) < 3:
            return self.case()
        # Without headings, only a column that is alone of its type can be told, by anyone.
        types = [str(_TYPES[each.kind]).replace("integer", "number") if each.kind != "code" else "" for each in shown]
        plain = [each for each, name in zip(shown, types, strict=True) if types.count(name) == 1]
        has_header = len(plain) < 2 or rng.random() < 0.7
        asked = rng.sample(shown, rng.randint(2, min(len(shown), 6))) if has_header else plain
        asked = sorted(asked, key=every.index) if rng.random() < 0.7 else asked
        absent = [each for each in every if each not in shown][: has_header and rng.random() < 0.4]
        records = self.records(topic, every, rng.choice(_SIZES))
        holed = rng.choice(asked[1:]) if rng.random() < 0.2 and self.form != "blanks" else None
        for record in records[1:]:
            if holed and holed.kind != "thing" and rng.random() < 0.25:
                record[holed.key] = None
        rows = self.rows(shown, records)
        totals = self.totals(shown, records) if rng.random() < 0.7 else []
        tables = [[[each.heading for each in shown]] * has_header + rows + totals]
        if rng.random() < 0.3:
            columns = [each for each in self.columns(other) if each.kind != "serial"][:4]
            others = self.rows(columns, self.records(other, self.columns(other, columns), rng.randint(2, 6)))
            tables += [[[each.heading for each in columns], *others]] * has_header
        rng.shuffle(tables)
        nullable = {each.key for each in asked if each is holed or rng.random() < 0.3} | {each.key for each in absent}
        fields = {each.key: _TYPES[each.kind] for each in asked + absent}
        printed = rng.choice(asked) if has_header and rng.random() < 0.2 else None  # It is wanted as a string.
        for record in records if printed else ():
            record[printed.key] = " ".join(self.cell(printed.kind, record[printed.key]).split()) or None
        fields |= {printed.key: {"type": "string"}} if printed else {}
        fields |= {key: fields[key] | {"type": [fields[key]["type"], "null"]} for key in nullable}
        item = {"type": "object", "properties": fields, "required": list(fields)}
        schema = {"type": "object", "properties": {topic.name: {"type": "array", "items": item}}}
        schema["required"] = [topic.name]
        items = [
            {each.key: _as_json(record[each.key]) if each in asked else None for each in asked + absent}
            for record in records
        ]
        flags = {"no header": not has_header, "absent column": absent, "totals": totals, "two tables": tables[1:]}
        traits = (self.form, self.locale, *(name for name, holds in flags.items() if holds))
        prose = self.vocabulary.prose.split("/")[self.language].strip()
        if self.form == "pdf":
            return Case(self.pdf(prose, tables, has_header), schema, topic.name, items, traits)
        return Case("\n\n".join([prose, *map(self.text, tables)]), schema, topic.name, items, traits)

    def words(self, groups: str) -> list[str]:
        return [word.strip() for word in re.split(r"\s/\s", groups)[self.language].split(",")]

    def columns(self, topic: Topic, chosen: list[Column] | None = None) -> list[Column]:
        found = []
        for line in topic.columns.splitlines():
            keys, kind, headings = re.split(r":? ", line.strip(), maxsplit=2)
            same = [each for each in chosen or () if each.key in keys.split(",")]
            found += same or [Column(self.rng.choice(keys.split(",")), kind, self.rng.choice(self.words(headings)))]
        return found

    def records(self, topic: Topic, columns: list[Column], count: int) -> list[dict[str, Any]]:
        rng, balance, records = self.rng, Decimal(self.rng.randint(100, 300) * count), []
        for number in range(1, count + 1):
            last: dict[str, Any] = {}
            record = {}
            for key, kind, _ in columns:
                if kind == "balance":
                    balance -= last["money"]
                record[key] = last[kind] = (
                    last["count"] * last["money"]
                    if kind == "product"
                    else {"serial": number, "balance": balance}.get(kind) or self.value(kind, topic)
                )
            records.append(record)
            if rng.random() < 0.03:
                records[-1] = {
                    **records[0],
                    **{each.key: record[each.key] for each in columns if each.kind == "serial"},
                }
                records[-1] = record if any(each.kind == "balance" for each in columns) else records[-1]
        return records

    def value(self, kind: str, topic: Topic) -> Any:
        rng = self.rng
        groups = {"thing": topic.things, "person": self.vocabulary.people, "place": self.vocabulary.places}
        if kind in groups:
            return rng.choice(self.words(groups[kind]))
        if kind in ("date", "past"):
            return datetime.date(2024 if kind == "date" else 1985, 1, 1) + datetime.timedelta(rng.randrange(700))
        return {
            "code": f"{rng.choice('ABKMT')}{rng.choice('CDRX')}-{rng.randint(100, 9999)}",
            "count": rng.choice([1, rng.randint(1, 12), rng.randint(2, 90)]),
            "sum": rng.randint(5, 400),
            "year": rng.randint(1920, 2022),
            "percent": rng.choice([5, 7, 10, 19, 21]),
            "money": Decimal(rng.randint(50, 15000)) / 100,
            "large": Decimal(rng.randint(40, 900) * 50),
        }[kind]

    def cell(self, kind: str, value: Any) -> str:
        if isinstance(value, Decimal):
            return self.money.format(format_decimal(value, "#,##0.00", self.locale).replace("\u202f", "\xa0"))
        if isinstance(value, datetime.date):
            return format_date(value, self.date_style, self.locale).replace("\u202f", " ")
        return "" if value is None else f"{value}{'%' * (kind == 'percent')}"

    def rows(self, columns: list[Column], records: list[dict[str, Any]]) -> list[list[str]]:
        return [[self.cell(each.kind, record[each.key]) for each in columns] for record in records]

    def totals(self, columns: list[Column], records: list[dict[str, Any]]) -> list[list[str]]:
        kinds = [each.kind for each in columns]
        summed = next((each for each in ("product", "large", "sum", "money") if each in kinds), None)
        if summed is None:
            return []
        net = sum(record[columns[kinds.index(summed)].key] or 0 for record in records)
        subtotal, tax, total, _ = self.words(self.vocabulary.totals)
        extra = round(net * Decimal("0.2"), 2)
        is_taxed = summed == "product" and self.rng.random() < 0.6
        place = self.rng.choice([kinds.index("thing"), 0 if kinds[0] != summed else kinds.index("thing")])
        return [
            [self.cell(summed, value) if n == kinds.index(summed) else label * (n == place) for n in range(len(kinds))]
            for label, value in ([(subtotal, net), (tax, extra), (total, net + extra)] if is_taxed else [(total, net)])
        ]

    def text(self, rows: list[list[str]]) -> str:
        if self.form == "commas":
            out = io.StringIO()
            csv.writer(out, delimiter=self.rng.choice(",,;"), lineterminator="\n").writerows(rows)
            return out.getvalue().rstrip("\n")
        if self.form in ("aligned", "markdown"):
            widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
            pads = [str.rjust if cell[-1:].isdigit() and self.rng.random() < 0.7 else str.ljust for cell in rows[1]]
            rows = [[pad(cell, n) for pad, cell, n in zip(pads, row, widths, strict=True)] for row in rows]
            if self.form == "aligned":
                return "\n".join(map(str.rstrip, map((" " * self.rng.randint(2, 4)).join, rows)))
            rows.insert(1, ["-" * width for width in widths])
            del rows[1 : 1 + any(re.search(r"\d", cell) for cell in rows[0])]
            return "\n".join(f"| {' | '.join(row)} |" for row in rows)
        if self.form == "blanks":
            return "\n".join(" ".join(filter(None, row)) for row in rows)
        return "\n".join({"pipes": " | ", "tabs": "\t"}[self.form].join(row) for row in rows)

    def pdf(self, prose: str, tables: list[list[list[str]]], has_header: bool) -> bytes:
        from reportlab.lib.pagesizes import A4, landscape
        from reportlab.lib.styles import ParagraphStyle
        from reportlab.pdfbase import cidfonts, pdfmetrics
        from reportlab.platypus import Paragraph, SimpleDocTemplate, Spacer, Table

        rng, out, font = self.rng, io.BytesIO(), _PDF_FONTS.get(self.locale)
        if font:
            pdfmetrics.registerFont(cidfonts.UnicodeCIDFont(font))
        font = font or rng.choice(["Helvetica", "Times-Roman"])
        parts = [Paragraph(prose, ParagraphStyle("prose", fontName=font))]
        for rows in tables:
            style: list[tuple[Any, ...]] = [("FONT", (0, 0), (-1, -1), font, rng.choice([8, 9, 10]))]
            style += rng.choice(
                [[], [("GRID", (0, 0), (-1, -1), 0.5, "grey")], [("LINEBELOW", (0, 0), (-1, 0), 1, "black")]]
            )
            style += [("ALIGN", (n, 0), (n, -1), "RIGHT") for n, cell in enumerate(rows[1]) if cell[-1:].isdigit()]
            parts += [Spacer(1, 24), Table(rows, style=style, repeatRows=int(has_header and rng.random() < 0.7))]
        SimpleDocTemplate(out, pagesize=landscape(A4), invariant=True).build(parts)
        return out.getvalue()


def _as_json(value: Any) -> Any:
    return (
        float(value) if isinstance(value, Decimal) else value.isoformat() if isinstance(value, datetime.date) else value
    )
