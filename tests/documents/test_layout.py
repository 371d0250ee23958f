import io
import random
import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.platypus import BaseDocTemplate, Frame, PageTemplate, Paragraph, SimpleDocTemplate, Table

from localgen.documents.layout import pages_to_document
from localgen.documents.shapes import Page, Rule, Rules, Word
from tests.document_files import pdf, rows_of
from tests.table_files import RULINGS, WORDS, table_pdf


def placed(*texts, font="Helvetica"):
    """A page with each (x, y, text) or (x, y, text, size)."""

    def draw(canvas):
        for x, y, text, *size in texts:
            canvas.setFont(font, *size or [10])
            canvas.drawString(x, y, text)

    return draw


def lines(x, y, *texts, pitch=12):
    return [(x, y - pitch * at, text) for at, text in enumerate(texts)]


def built(*flowables):
    SimpleDocTemplate(data := io.BytesIO()).build(list(flowables))
    return data.getvalue()


@pytest.mark.parametrize("ruling", RULINGS)
def test_a_table_keeps_its_rows_in_any_style_and_across_pages(read, ruling):
    for seed in range(5000, 5005):
        data, rows, style = table_pdf(seed, 90 if seed == 5000 else 8, ruling)
        document = read("a.pdf", data)
        assert [rows_of(document, table) for table in document.tables] == [rows], (seed, style)


def test_merged_cells_of_a_ruled_table(read):
    cells = [["Region", "Item", "Price"], ["North", "Lamp", "10"], ["", "Desk", "20"], ["Total", "", "30"]]
    style = [("GRID", (0, 0), (-1, -1), 1, "black"), ("SPAN", (0, 1), (0, 2)), ("SPAN", (0, 3), (1, 3))]
    text = read("a.pdf", built(Table(cells, style=[*style, ("VALIGN", (0, 0), (-1, -1), "MIDDLE")]))).text
    assert text == "Region | Item | Price\nNorth | Lamp | 10\nNorth | Desk | 20\nTotal |  | 30"


@pytest.mark.parametrize("y", [120, 600])
def test_a_column_that_is_empty_on_the_next_page_keeps_its_place(read, y):
    first = [(72, y, "Item"), (200, y, "Debit"), (300, y, "Credit"), (72, y - 15, "Pay"), (300, y - 15, "9.00")]
    first += [(72, y - 30, "Rent"), (200, y - 30, "5.00")]
    document = read(
        "a.pdf", pdf(placed(*first), placed(*lines(72, 770, "Tips", "Gift"), *lines(300, 770, "1.00", "2.00")))
    )
    assert rows_of(document, *document.tables)[3:] == [["Tips", "", "1.00"], ["Gift", "", "2.00"]]


def test_a_typewritten_table_with_leaders_and_accountants_signs(read):
    typed = [
        "Item          Units      Cost",
        "-" * 29,
        "Oak shelf         2   $  40.00",
        "Hinge........    12   $   3.50",
    ]
    document = read("a.pdf", pdf(placed(*lines(72, 700, *typed), font="Courier")))
    assert document.text == "Item | Units | Cost\nOak shelf | 2 | $ 40.00\nHinge | 12 | $ 3.50"


@pytest.mark.parametrize(
    ("left", "right", "pitch"),
    [
        (["Bill to", "Alder Works", "4 Mill Road"], ["Ship to", "Birch Depot", "90 Quay Street"], 12),
        (["Alder Works", "Mill Road", "Leeds", "England"], ["Birch Depot", "Quay Street", "Hull", "England"], 17),
        (["By: Mira Holm", "Title: Director"], ["By: Emil Tan", "Title: Secretary"], 12),
    ],
)
def test_blocks_side_by_side_stay_apart(read, left, right, pitch):
    text = read("a.pdf", pdf(placed(*lines(72, 700, *left), *lines(320, 700, *right, pitch=pitch)))).text
    assert text.split() == " ".join(left + right).split()


def test_labels_stay_with_their_values_beside_an_address(read):
    address, labels = lines(72, 700, "Alder Works", "4 Mill Road", "Leeds"), lines(320, 700, "Invoice:", "Date:")
    text = read("a.pdf", pdf(placed(*address, *labels, *lines(400, 700, "A-17", "3 May 2025")))).text
    assert text == "Alder Works\n4 Mill Road\nLeeds\n\nInvoice: A-17\nDate: 3 May 2025"


@pytest.mark.parametrize("columns", [1, 2, 3])
def test_justified_columns_read_on_past_heads_and_page_numbers(read, columns):
    chance = random.Random(columns)
    paragraphs = [" ".join(chance.choices(WORDS, k=chance.randint(40, 160))).capitalize() + "." for _ in range(22)]

    def margins(canvas, _):
        canvas.drawString(50, 810, "Northwind Journal")
        canvas.drawCentredString(297, 30, f"Page {canvas.getPageNumber()}")

    frames = [Frame(50 + at * 500 / columns, 60, 500 / columns - 6, 720) for at in range(columns)]
    template = BaseDocTemplate(data := io.BytesIO(), pageTemplates=[PageTemplate(frames=frames, onPage=margins)])
    template.build([Paragraph(text, ParagraphStyle("", alignment=4, spaceAfter=9)) for text in paragraphs])
    document = read("a.pdf", data.getvalue())
    assert len(document.page_starts) > 1 and not document.tables
    assert re.findall(".*?".join(map(re.escape, paragraphs)), " ".join(document.text.split()))


def test_the_heads_of_pages_that_do_not_run_on_are_all_kept(read):
    pages = [
        placed((72, 800, f"Invoice {17 + at}"), (72, 700, "Paid in full."), (72, 40, "Total 45.00")) for at in range(3)
    ]
    assert read("a.pdf", pdf(*pages)).text.count("Total 45.00\n\nInvoice 1") == 2


def test_line_numbers_are_left_out(read):
    said = [f"and then the {word} was sold" for word in WORDS]
    page = placed(*lines(50, 760, *map(str, range(1, 18)), pitch=24), *lines(90, 760, *said, pitch=24))
    assert read("a.pdf", pdf(page)).text == "\n".join(said)


@pytest.mark.parametrize(
    ("before", "after", "word"),
    [
        ("agree-", "ment", "agreement"),
        ("for-", "mal", "formal"),
        ("Rechnungs-", "betrag", "Rechnungsbetrag"),
        ("INSTRU-", "MENTS", "INSTRUMENTS"),
        ("well-", "known", "well-known"),
        ("thirty-", "day", "thirty-day"),
        ("e-", "mail", "e-mail"),
        ("Smith-", "Jones", "Smith-Jones"),
        ("INV-", "2025", "INV-2025"),
        ("state-of-", "the-art", "state-of-the-art"),
    ],
)
def test_a_broken_word_is_joined_and_a_real_hyphen_stays(read, before, after, word):
    assert (
        read("a.pdf", pdf(f"Here is the {before}\n{after} that we mean.")).text == f"Here is the {word} that we mean."
    )


def test_small_cents_on_the_baseline_do_not_join_the_price(read):
    markup = "Now $12<font size=6>99</font> or $12.<font size=6>50</font> for 1<b>00</b> g"
    assert read("a.pdf", built(Paragraph(markup))).text == "Now $12⁹⁹ or $12.50 for 100 g"


def test_raised_lowered_and_struck_out_figures(read):
    markup = "10<super>-6</super> of CO<sub>2</sub> on the 3<super>rd</super> for $<strike>900</strike>850, <u>net</u>"
    document = read("a.pdf", built(Paragraph(markup)))
    assert document.text == "10⁻⁶ of CO2 on the 3rd for $ 850, net"
    assert document.warnings == ("struck-out text was left out: '900'",)


def test_japanese_lines_join_without_a_blank(read):
    registerFont(UnicodeCIDFont("HeiseiMin-W3"))
    page = placed(*lines(72, 700, "請求書の宛先は株式会社青葉", "商店です。"), font="HeiseiMin-W3")
    assert read("a.pdf", pdf(page)).text == "請求書の宛先は株式会社青葉商店です。"


def word(text, left, base, size=10):
    return Word(text, left, left + len(text) * size / 2, base, size, 1, 1, (0, 0, 1, 1))


def line_of_words(text, left, base):
    return [word(found[0], left + 5 * found.start(), base) for found in re.finditer(r"\S+", text)]


def test_right_to_left_text_is_given_in_reading_order():
    shown = ["." + "חשבונית"[::-1] + " Acme Ltd " + "של"[::-1] + " 1,250.50 " + "סכום"[::-1]]
    table = [("מחיר", "פריט"), ("45.00", "כיסא"), ("7.50", "מנורה")]
    words = line_of_words(shown[0], 100, 100)
    for at, (price, item) in enumerate(table):
        words += [
            word(price if at else price[::-1], 100, 150 + 14 * at),
            word(item[::-1], 300 - 5 * len(item), 150 + 14 * at),
        ]
    text = pages_to_document([Page(words, bottom=800)], list).text
    assert text == "סכום 1,250.50 של Acme Ltd חשבונית.\n\nפריט | מחיר\nכיסא | 45.00\nמנורה | 7.50"


SPOTS = st.tuples(st.integers(0, 11), st.integers(0, 24), st.sampled_from(["w", "", "$"]), st.sampled_from([7, 10, 12]))
RULES = st.lists(st.tuples(*[st.integers(0, 12)] * 3), max_size=8)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.lists(SPOTS, max_size=50), RULES, RULES), min_size=1, max_size=2))
def test_no_word_is_lost_however_a_page_is_laid_out(drawn):
    pages, texts = [], []
    for spots, across, down in drawn:
        words = []
        for x, y, start, size in spots:
            texts.append(f"{start}{len(texts) + 70000}")
            words.append(word(texts[-1], 38 * x, 300 + 7 * y, size))
        across = [Rule(302 + 14 * at, 38 * min(a, b) - 1, 38 * max(a, b) - 1) for at, a, b in across]
        down = [Rule(38 * at - 1, 302 + 14 * min(a, b), 302 + 14 * max(a, b)) for at, a, b in down]
        pages.append(Page(words, Rules(across, down), 0, 600))
    document = pages_to_document(pages, list)
    found = Counter(
        re.findall(r"7\d{4}", document.text.translate(str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉", "0123456789" * 2)))
    )
    assert set(found) == {text[-5:] for text in texts}
    assert all(len({len(row) for row in table.rows}) == 1 for table in document.tables)


def test_a_table_of_one_wrapped_row_under_a_wrapped_header_stays_whole(read):
    header = [
        (60, 700, "Pos"),
        (100, 700, "Description"),
        *lines(400, 700, "Price", "before", "tax"),
        (480, 700, "Sum"),
    ]
    row = [
        (60, 655, "7"),
        *lines(100, 655, "Mailbox", "monthly fee", "for May"),
        (400, 655, "3.89"),
        (480, 655, "3.89"),
    ]
    text = read("a.pdf", pdf(placed(*header, *row))).text
    assert text == "Pos | Description | Price before tax | Sum\n7 | Mailbox monthly fee for May | 3.89 | 3.89"
