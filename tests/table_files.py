"""Random tables, and ReportLab's PDFs of them in many styles."""

import io
import random
from dataclasses import dataclass

from reportlab.lib import colors
from reportlab.lib.styles import ParagraphStyle
from reportlab.platypus import Paragraph, SimpleDocTemplate, Spacer, Table

WORDS = ["oak", "pine", "shelf", "hinge", "brass", "lamp", "cable", "paper", "ream", "service", "repair", "annual"]
WORDS += ["licence", "delivery", "steel", "bolt", "glass"]
NAMES = ["Alder Works", "Birch Depot", "Mira Holm", "Emil Tan", "Cedar & Sons", "Tova Reyes", "Jon Okafor"]
PROSE = "The goods below were delivered to the yard in the week that the parties had agreed, and are payable at once."
RULINGS = {
    "grid": [("GRID", (0, 0), (-1, -1), 0.5, colors.black)],
    "rows": [("LINEBELOW", (0, 0), (-1, -1), 0.5, colors.grey)],
    "header": [("LINEBELOW", (0, 0), (-1, 0), 1, colors.black), ("BOX", (0, 0), (-1, -1), 1, colors.black)],
    "walls": [("LINEAFTER", (0, 0), (-1, -1), 0.5, colors.black), ("BOX", (0, 0), (-1, 0), 1, colors.black)],
    "stripes": [("ROWBACKGROUNDS", (0, 0), (-1, -1), [colors.white, colors.lightgrey])],
    "none": [],
}


@dataclass
class Column:
    headings: tuple[str, ...]
    ems: float
    is_figure: bool
    cell: object
    filled: float = 1


def phrase(chance, most):
    return " ".join(chance.choices(WORDS, k=chance.randint(1, most))).capitalize()


def amount(chance):
    return f"{chance.uniform(1, 10 ** chance.randint(1, 4)):,.2f}"


KEYS = [
    Column(("Date", "Booked on"), 7.5, False, lambda c: f"{c.randint(1, 28):02}/{c.randint(1, 12):02}/2025"),
    Column(("No.", "Pos"), 3.5, True, lambda c: str(c.randint(1, 99))),
    Column(("Code", "Article no."), 6.5, False, lambda c: f"{c.choice('ABK')}X-{c.randint(100, 9999)}"),
    Column(("Customer", "Name"), 9, False, lambda c: c.choice(NAMES)),
]
TEXTS = [
    Column(("Description", "Item"), 14, False, lambda c: phrase(c, 3)),
    Column(("Description", "Details of the work"), 14, False, lambda c: phrase(c, 10)),
]
OTHERS = [
    Column(("Qty", "Quantity"), 6.5, True, lambda c: str(c.randint(1, 40))),
    Column(("Unit", "Status"), 5.5, False, lambda c: c.choice(["pcs", "Hour", "Open", "kg"]), 0.8),
    Column(("Debit", "Paid out"), 6.5, True, amount, 0.5),
    Column(("Credit", "Price per unit"), 6.5, True, amount, 0.5),
    Column(("Remark", "Note"), 9, False, lambda c: phrase(c, 4), 0.4),
]
LAST = Column(("Amount", "Balance", "Total in euros"), 7, True, amount)


def random_table(chance: random.Random, most_rows=25):
    """Its columns, and its rows with the header first."""
    columns = [*chance.sample(KEYS, chance.randint(0, 1)), chance.choice(TEXTS)]
    columns += [*chance.sample(OTHERS, chance.randint(1, 3)), *[LAST] * (chance.random() < 0.9)]
    body = [
        [column.cell(chance) if chance.random() < column.filled else "" for column in columns]
        for _ in range(chance.randint(2, most_rows))
    ]
    return columns, [[chance.choice(column.headings) for column in columns], *body]


def table_pdf(seed, most_rows=25, ruling=None):
    """The file, its table's rows, and its style in words."""
    chance = random.Random(seed)
    columns, rows = random_table(chance, most_rows)
    ruling = ruling or chance.choice(list(RULINGS))
    size, font = chance.choice([8, 9, 10]), chance.choice(["Helvetica", "Times-Roman"])
    padding, level = chance.choice([1.5, 3, 6]), chance.choice(["TOP", "TOP", "MIDDLE", "BOTTOM"])
    figures, headings = chance.choice([2, 2, 2, 1, 0]), chance.choice([None, None, 1])

    def cell(text, column, is_heading):
        alignment = (is_heading and headings) or figures * column.is_figure
        style = ParagraphStyle("", fontName=font, fontSize=size, leading=1.2 * size, alignment=alignment)
        return Paragraph(text.replace("&", "&amp;"), style)

    def margins(canvas, _):
        canvas.setFont(font, 8)
        canvas.drawString(40, 815, "Northwind Trading, quarterly report")
        canvas.drawCentredString(297, 25, f"Page {canvas.getPageNumber()}")

    spacing = [(name, (0, 0), (-1, -1), padding) for name in ("TOPPADDING", "BOTTOMPADDING")]
    table = Table(
        [
            [cell(text, column, not at) for text, column in zip(row, columns, strict=True)]
            for at, row in enumerate(rows)
        ],
        [column.ems * size for column in columns],
        style=[*RULINGS[ruling], *spacing, ("VALIGN", (0, 0), (-1, -1), level)],
        repeatRows=chance.randint(0, 1),
    )
    prose, gap = Paragraph(f"{PROSE} {PROSE}"), Spacer(1, chance.choice([6, 14]))
    document = SimpleDocTemplate(data := io.BytesIO(), leftMargin=30, rightMargin=30)
    document.build([prose, gap, table, gap, Paragraph(PROSE)], onFirstPage=margins, onLaterPages=margins)
    return data.getvalue(), rows, f"{ruling}, {level.lower()}, padding {padding}"
