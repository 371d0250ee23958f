"""Lists that stand in tables. Only what rests on the meaning of words is tested with a real model."""

import csv
import io
import json
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import localgen
from localgen.extraction.tables.columns import columns_of
from localgen.extraction.tables.grids import grids_of
from localgen.extraction.tables.rows import Rows
from localgen.extraction.tables.wrapping import whole_texts
from localgen.values import ValueReader

ITEMS = "items [{description, quantity float?, unit_price float?, amount float?}]"
HEADINGS, BODY = (
    ["Item", "Size", "Price"],
    [["oak shelf", "12", "4.50"], ["hook", "", "1,200.00"], ["木ねじ", "7", "0.10"]],
)


def grids(text):
    return grids_of(localgen.Document(text), ValueReader)


def items(text, labels=None):
    [grid], cells = grids(text)
    rows = Rows(grid, cells)
    return [rows.label(row) for row in rows.sorted(labels or {}).items]


@pytest.fixture
def roomy(load_tiny):
    return load_tiny(load={"context": 4096})


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "table",
    [
        "Item | Size | Price\noak shelf | 12 | 4.50\nhook |  | 1,200.00\n木ねじ | 7 | 0.10",
        "| **Item** | Size | Price |\n|:--|--:|---|\n| oak shelf | 12 | 4.50 |\n"
        "| hook | - | 1,200.00 |\n|木ねじ|7|0.10|",
        "┌────┬──┐\n│Item│Size│Price│\n├────┼──┤\n│oak shelf│12│4.50│\n│hook││1,200.00│\n│木ねじ│7│0.10│",
        "Item\tSize\tPrice\noak shelf\t12\t4.50\nhook\t\t1,200.00\n木ねじ\t7\t0.10",
        'Item,Size,Price\noak shelf,12,4.50\nhook,,"1,200.00"\n"木ねじ",7,0.10',
        "Item;Size;Price\noak shelf;12;4.50\nhook;;1,200.00\n木ねじ;7;0.10",
        "Item       Size     Price\n---------  ----  --------\noak shelf    12      4.50\nhook             1,200.00\n"
        "木ねじ        7      0.10",
        "Item       Size     Price\n\noak shelf    12      4.50\n\nhook ........... 1,200.00\n\n"
        "木ねじ        7      0.10",
        "> Item | Size | Price\n> `oak shelf` | 12 | 4.50\n> [hook](h.md) | | 1,200.00\n> *木ねじ* | 7 | 0.10",
        'Item\tSize\tPrice\n"oak\nshelf"\t12\t4.50\nhook\t\t1,200.00\n木ねじ\t7\t0.10',
    ],
)
def test_every_way_to_type_a_table_gives_the_same_cells(table, line_end):
    [grid], _ = grids(f"Dear Ada, here it is.\n\n{table}\n\nYours, Bo".replace("\n", line_end))
    assert (grid.headings, grid.texts, grid.kinds) == (HEADINGS, BODY, ["text", "number", "number"])


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.from_regex(r'[a-z][a-z,"\n]{0,8}[a-z]', fullmatch=True), st.integers(0, 999)), min_size=2))
def test_what_the_csv_module_writes_is_read_back(rows):
    csv.writer(out := io.StringIO()).writerows([("name", "count"), *rows])
    [grid], _ = grids(out.getvalue())
    assert grid.texts == [[" ".join(name.split()), str(count)] for name, count in rows]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([*'|\t,;"\n\n\n -$', "  ", "a", "Total", "12", "4.50", "3 May 2021", "\r"]), max_size=60)
)
def test_the_cells_of_any_text_lie_in_it(pieces):
    found, cells = grids(text := "".join(pieces))
    for grid in found:
        assert all(len(row) == len(grid.kinds) and all(0 <= a <= b <= len(text) for a, b in row) for row in grid.rows)
        assert set(Rows(grid, cells).sorted({}).items) <= set(range(len(grid.rows)))


@pytest.mark.parametrize(
    "text",
    [
        "We met Ada, who was late.\nThen came Bo, who was not.\nWe ate, and left.",
        "It rained.  We stayed in.\nIt cleared.  We went out.",
        "The sums on this page leave out what was used after that day. Also,\nfees are billed apart, on the day",
        "2 cups flour\n1 egg\n3 tbsp sugar",
        "Chapter 1\nIt began in 1984\nand ended.",
    ],
)
def test_prose_is_no_table(text):
    assert [grid for grid in grids(text)[0] if not grid.is_loose or len(grid.kinds) > 2] == []


def test_figures_tell_the_columns_where_gaps_are_lost():
    [grid], _ = grids(
        "Nom Qté Prix Montant\nPapier A4 10 4,50 € 45,00 €\nFauteuil 4 310,00 € 1 240,00 €\nTotal 1 285,00 €"
    )
    assert grid.texts == [
        ["Papier A4", "10", "4,50 €", "45,00 €"],
        ["Fauteuil", "4", "310,00 €", "1 240,00 €"],
        ["Total", "", "", "1 285,00 €"],
    ]


def test_the_comma_of_a_date_parts_no_cells():
    [grid], _ = grids("Rent May 6, 2024 5% 116.38\nGym fee June 21, 2024 7% 1,067.10\nBus July 1, 2024 5% 2.80")
    assert grid.texts[1] == ["Gym fee", "June 21, 2024", "7%", "1,067.10"]


def bill(text):
    [grid], cells = grids(text)
    return [[cell for cell in grid.texts[row] if cell] for row in Rows(grid, cells).sorted({}).items]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        pytest.param(
            "Corner Deli\nTable 4\n2 Soup 13.00\n1 Bread 2.10\nSubtotal 15.10\nTip 2.00\nTotal 17.10\nCash 20.00",
            [["2", "Soup", "13.00"], ["1", "Bread", "2.10"]],
            id="counts first",
        ),
        pytest.param(
            "7 Up 2.25\nCombo 4 8.40\nFries 3.10\nDue 13.75\nCard 13.75",
            [["7 Up", "2.25"], ["Combo 4", "8.40"], ["Fries", "3.10"]],
            id="figures in names",
        ),
        pytest.param(
            "Milch 1,98 B\n2 Stk x 0,99\n0,456 kg x 2,99 EUR/kg\nÄpfel 1,36 B\nSeife 2,15 A\nSumme 5,49\nBar 10,00",
            [["2", "Milch", "0,99", "1,98"], ["0,456", "Äpfel", "2,99", "1,36"], ["Seife", "2,15"]],
            id="rates above and below",
        ),
        pytest.param(
            "Green tea 500\n2 @1.20 2.40\nRice\n3.15\n~~~\nTotal 5.55\nPaid 6.00\nChange 0.45",
            [["2", "Green tea 500", "@1.20", "2.40"], ["Rice", "3.15"]],
            id="two lines each",
        ),
        pytest.param(
            "400123 Kopi 14,000\n400877 Teh 9.000\nTL 23,000\nCA 50.000\nCG 27,000",
            [["400123", "Kopi", "14,000"], ["400877", "Teh", "9.000"]],
            id="codes, and marks that OCR confuses",
        ),
        pytest.param(
            "用紙 10 450円 4,500円\n椅子 2 31,000円 62,000円\n小計 66,500円\n消費税 6,650円\n合計 73,150円",
            [["用紙", "10", "450円", "4,500円"], ["椅子", "2", "31,000円", "62,000円"]],
            id="prices with no mark",
        ),
        pytest.param(
            "2 Tomato soup    13.00\n1 Rye bread       2.10\n\nTotal            15.10\nCash             20.00",
            [["2", "Tomato soup", "13.00"], ["1", "Rye bread", "2.10"]],
            id="amounts lined up",
        ),
        pytest.param(
            "Milch          1,98 B\n  2 Stk x  0,99\nSeife          2,15 A\nSumme   EUR    4,13\nBar     EUR    5,00",
            [["2", "Milch", "0,99", "1,98"], ["Seife", "2,15"]],
            id="amounts lined up, with rates",
        ),
        pytest.param(
            "Burger 2 x 8.50 17.00\nBoard 2 x 4 oak 3.20 A *\nTotal 20.20",
            [["2", "Burger", "8.50", "17.00"], ["Board 2 x 4 oak", "3.20"]],
            id="a sign for times",
        ),
        pytest.param(
            "Soup 6.50\nPie 4.25\nFood 10.75\nTea 2.10\nAle 5.15\nDrinks 7.25\nTotal 18.00\nCash 20.00",
            [["Soup", "6.50"], ["Pie", "4.25"], ["Tea", "2.10"], ["Ale", "5.15"]],
            id="sections",
        ),
    ],
)
def test_a_bill_gives_its_items_and_not_its_payments(text, expected):
    assert bill(text) == expected


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 9), st.integers(101, 4999), st.booleans()), min_size=2, max_size=9))
def test_a_bill_is_read_back_whichever_lines_it_wraps(bought):
    lines, expected, total = [], [], 0
    for number, (count, cents, wraps) in enumerate(bought):
        cents += 45000 * (len(bought) - number)  # So that no item is the sum of those above it.
        name, amount = f"thing {'abcdefghi'[number]}x", f"{count * cents / 100:.2f}"
        lines.append(f"{name}\n{count} x {cents / 100:.2f} {amount}" if wraps else f"{name} {amount}")
        expected.append((name, amount))
        total += count * cents
    found = bill("\n".join([*lines, f"Total {total / 100:.2f}", "Cash 99999.00"]))
    assert [(next(cell for cell in row if "thing" in cell), row[-1]) for row in found] == expected


def test_totals_are_told_by_arithmetic_in_any_language():
    rows = "甲 | 10.25\n乙 | 7.10\n丙 | 17.35\n丁 | 4.05\n戊 | 2.20\n己 | 6.25\n庚 | 23.60\n辛 | 2.36\n壬 | 25.96"
    assert items(rows, {"丙": 0.5, "己": 0.5, "辛": 1.2, "壬": 1.2}) == ["甲", "乙", "丁", "戊"]


def test_an_item_may_equal_the_sum_of_those_above():
    assert items("Part | Count\nnut | 10\nbolt | 20\nscrew | 30\nnail | 5") == ["nut", "bolt", "screw", "nail"]


def test_a_table_goes_on_over_pages_without_its_carried_sums():
    head = "Part | Qty | Price | Sum\n"
    text = f"{head}a | 2 | 1.25 | 2.50\nb | 3 | 4.05 | 12.15\nx |  |  | 14.65\n\nPage 1\n\f\n{head}y |  |  | 14.65\n"
    assert items(text + "c | 1 | 2.00 | 2.00\nz |  |  | 16.65") == ["a", "b", "c"]


def test_a_table_goes_on_past_a_long_foot_without_its_headings():
    foot = "We are bound by the rules of the trade. " * 9
    assert items(f"Part | Qty | Sum\na | 2 | 1.25\nb | 3 | 4.05\n\n{foot}\n\nc | 1 | 2.00\nd | 7 | 0.10") == [*"abcd"]


def test_a_section_after_a_total_has_no_payments():
    text = "Soup | 6.50\nPie | 4.25\nSum | 10.75\nDrinks |\nTea | 2.10\nAle | 5.15"
    assert items(text, {"Tea": -2, "Ale": -2}) == ["Soup", "Pie", "Tea", "Ale"]


def test_a_section_with_no_total_keeps_its_last_item():
    text = "Text|Ref|Sum\nCredits||\npay|A|-500.00\nCharges||\ncab|B|23.10\ninn|C|130.20\nz||153.30"
    assert items(text) == ["pay", "cab", "inn"]


def test_headings_may_take_three_lines():
    text = "Area|Sales|||\nArea|2023||2024|\nArea|Units|Sum|Units|Sum\nNorth|12|120|14|150\nSouth|7|65|9|91"
    assert copied(text)[:2] == [
        "Area|Sales 2023 Units|Sales 2023 Sum|Sales 2024 Units|Sales 2024 Sum",
        "North|12|120|14|150",
    ]


def test_a_footnote_is_no_part_of_a_figure():
    assert copied("Name|People\nrow[0]|1,428[4][a]\nChile|19")[1] == "row[0]|1,428"


def test_a_figure_of_any_length_is_no_error():
    [grid], cells = grids(f"Part|Qty|Price|Sum\na|2|1.25|2.50\nb|3|4.05|12.15\nc|2|{'9' * 40}.85|1.00")
    assert [each.role for each in columns_of(grid, cells)][-1] == "total amount"


def test_a_later_total_shows_that_a_sparse_row_is_an_item():
    text = "Part | Qty | Price | Sum\na | 2 | 1.25 | 2.50\nb | 3 | 4.05 | 12.15\nc |  |  | 5.10\nz |  |  | 19.75"
    assert items(text) == ["a", "b", "c"]


def copied(text, labels=None):
    """The headings and the items of the last table, as they would be copied."""
    [*_, grid], cells = grids(text)
    rows = Rows(grid, cells).sorted(labels or {})
    columns = [whole_texts(grid, each, rows, cells) for each in columns_of(grid, cells) if each.origin == "own"]
    return ["|".join(grid.headings), *("|".join(column[row] for column in columns) for row in rows.items)]


@pytest.mark.parametrize(
    "text",
    [
        "Name|Mail|Phone|Age\nAda|a@x.org|555-1234|36\nBo|b@x.org||\nChen|||\nDi|d@x.org|555-8888|41\nEd|||29",
        "id|name|price|made\n1|Widget|12.50|2024-01-03\n2|Gadget|110.00|2024-02-11\n3|Thing||2024-03-09",
        "Name|Phone|Age\nAda|n/a|n/a\nBo|555-1234|NULL\nChen|n/a|44\nDi|n/a|n/a",
        "Test|Result|Unit|Range\nIron|13.5|g/dL|12-16\nHIV|negative||\nSugar|105|mg/dL|70-99",
        "Name|Made|Port\nweb|17 hours ago|\ndb|2 days ago|tcp\ncache|3 weeks ago|",
        "Text|Amount|Balance\nTea|15.90|449.10\nBooks|131.99|317.11\nGas|102.78|214.33\nFee||72.10\nBus|41.62|30.48",
    ],
)
def test_rows_with_empty_cells_are_items(text):
    assert copied(text) == text.split("\n")


@pytest.mark.parametrize(
    "text",
    [
        "# North\n|Shop|Sum|\n|-|-|\n|Oslo|12|\n# Stock\n|Part|Net price|Count|\n|-|-|-|\n|nut|4.50|3|\n|pin|1.25|8|",
        "Account,12345678\nPeriod,March 2024\nPart,Net price,Count\nnut,4.50,3\npin,1.25,8",
        "Acme Ltd       No. 1042\n2 High St      3 May 2024\nPart  Net price  Count\nnut        4.50      3\n"
        "pin        1.25      8",
        "Part   Net    Count\nPart   price  Count\nnut    4.50   3\npin    1.25   8",
    ],
)
def test_headings_are_found_below_other_lines(text):
    assert copied(text) == ["Part|Net price|Count", "nut|4.50|3", "pin|1.25|8"]


def test_a_statement_gives_each_payment_its_date_and_whole_text():
    text = """Date        Text                Out       In   Balance
1 Mar 2024  Balance brought forward           1,000.00
2 Mar 2024  Card payment      45.20
            Corner Grocer
            Fuel              60.00             894.80
5 Mar 2024  Salary                    210.00  1,104.80
6 Mar 2024  Rent             950.00             154.80
            Films             10.99             143.81
7 Mar 2024  Closing                             143.81"""
    assert copied(text)[1:] == [
        "2 Mar 2024|Card payment Corner Grocer|45.20||",
        "2 Mar 2024|Fuel|60.00||894.80",
        "5 Mar 2024|Salary||210.00|1,104.80",
        "6 Mar 2024|Rent|950.00||154.80",
        "6 Mar 2024|Films|10.99||143.81",
    ]


def test_wrapped_words_join_their_item_and_a_section_s_name_does_not():
    head, rest = "Text              Sum\n", "New site with    24.00\nShop and Blog\nDomain            9.10\n  (2 years)"
    assert copied(head + "Logo              3.15\n" + rest)[2] == "New site with Shop and Blog|24.00"
    assert copied(head + "Design\n" + rest)[1] == "New site with|24.00"


@pytest.mark.parametrize(
    "text",
    [
        "Part    Count     Sum\nNut         3    4.50\nPin         8    1.25\n\nDue:    3 May 2024",
        "Part    Count     Sum\nNut         3    4.50\nPin         8    1.25\nplease pay within 30 days",
        "Hi Bo, here it is:\nPart,Count,Sum\nNut,3,4.50\nPin,8,1.25\nThanks, and see you on 3 May",
        '\ufeff"Part";"Count";"Sum"\n"Nut";"3";"4.50"\n"Pin";"8";"1.25"',
    ],
)
def test_the_lines_around_a_table_stay_out_of_it(text):
    assert copied(text) == ["Part|Count|Sum", "Nut|3|4.50", "Pin|8|1.25"]


def test_a_group_s_name_holds_for_its_rows_but_a_code_does_not():
    text = "Group|Shop|Sum\n{}|Oslo|120\n|Bergen|85\n{}|Rome|77\n|Naples|64"
    assert copied(text.format("North", "South"))[2::2] == ["North|Bergen|85", "South|Naples|64"]
    assert copied(text.format("AB-100", "AB-207"))[2::2] == ["|Bergen|85", "|Naples|64"]


def test_a_discount_within_the_subtotal_is_an_item_and_a_mean_is_none():
    text = "Part|Qty|Price|Sum\na|2|1.25|2.50\nb|3|4.05|12.15\noff|||-1.10\nx|||13.55\ny|||2.71\nz|||16.26"
    assert items(text, {"off": 0.5}) == ["a", "b", "off"]
    assert items("Name|Maths|Art\nAda|91|84\nBo|67|72\nChen|76|90\nz|78|82") == ["Ada", "Bo", "Chen"]


def test_debit_and_credit_are_offered_as_one_column():
    [grid], cells = grids("Text|Out|In|Left\nStart|||9.00\nTea|1.50||7.50\nPay||4.00|11.50\nEnd|||11.50")
    [either] = [each for each in columns_of(grid, cells) if each.origin == "either"]
    assert list(map(cells.text, either.cells)) == ["", "1.50", "4.00", ""]


def test_a_ditto_mark_is_the_cell_above():
    assert copied('Firm|Part|Sum\nAcme|nut|1.20\n"|pin|8.50\n〃|cap|3.15')[2:] == ["Acme|pin|8.50", "Acme|cap|3.15"]


def test_of_a_sum_and_the_parts_below_it_only_one_counts():
    text = "Name|Sum\nNorth|119.50\n{0}|100.25\n{1}|19.25\nSouth|23.85\n{0}|20.05\n{1}|3.80"
    assert items(text.format("Net", "VAT"), {"VAT": 1.5}) == ["North", "South"]
    assert items(text.format("Tea", "Jam"), {"Tea": -1, "Jam": -1}) == ["Tea", "Jam"] * 2
    assert items("Area|People\nAll|6,350\nEast|1,200\nWest|2,150\nHill|3,000") == ["East", "West", "Hill"]


def test_a_first_name_that_ends_in_a_figure_adds_no_column():
    assert bill("Office 365 2 10.00 20.00\nMouse 3 4.10 12.30\nCable 5 1.15 5.75")[:2] == [
        ["Office 365", "2", "10.00", "20.00"],
        ["Mouse", "3", "4.10", "12.30"],
    ]


def test_a_csv_may_have_long_cells_and_short_rows():
    rows = ["id,subject,body", "1,none", *(f"{n},{'a word ' * 9}b,{'and more ' * 9}c." for n in range(2, 9))]
    assert len(copied("\n".join(rows))) == len(rows)


def test_headings_may_have_a_table_of_their_own(tmp_path):
    rows = ("<td>Part<td>Sum", "<td>nut<td>4.50", "<td>pin<td>1.25")
    (path := tmp_path / "a.html").write_text("".join(f"<table><tr>{row}</table>" for row in rows))
    [grid], _ = grids_of(localgen.read_document(path), ValueReader)
    assert (grid.headings, grid.texts) == (["Part", "Sum"], [["nut", "4.50"], ["pin", "1.25"]])


def stock(count):
    return "Item | Aisle | In stock\n" + "\n".join(f"part {n}a | {n % 7 + 1} | {n * 37 % 501}" for n in range(count))


def test_a_thousand_rows_cost_the_model_what_ten_do(roomy):
    schema = "items [{item, aisle int, in_stock int}]"
    few, many = (roomy.extract(stock(count), schema, confidence=True) for count in (10, 1000))
    assert many.value["items"] == [
        {"item": f"part {n}a", "aisle": n % 7 + 1, "in_stock": n * 37 % 501} for n in range(1000)
    ]
    assert many.usage.prompt_tokens < 1.2 * few.usage.prompt_tokens
    evidence = many.evidence["/items/999/in_stock"]
    assert (evidence.end, evidence.text) == (len(stock(1000)), str(999 * 37 % 501))
    assert 0.5 < many.confidence["/items/999/in_stock"] <= 1


def test_a_cell_that_cannot_be_read_costs_that_cell(roomy):
    text = "Item,Weight,State\nnut,12,NEW\nbolt,heavy,used\nnail,50,new"
    result = roomy.extract(text, "items [{item, weight float?, state new|used}]")
    assert [[*each.values()] for each in result.value["items"]] == [
        ["nut", 12, "new"],
        ["bolt", None, "used"],
        ["nail", 50, "new"],
    ]
    assert [each for each in result.warnings if each.startswith("/items/1/weight: 'heavy' holds no number")]


def test_what_spreadsheets_and_terminals_leave_is_no_value(roomy):
    text = "Item,Weight\n\x1b[32mnut\x1b[0m,12\nbolt,#DIV/0!\nnail,50\nNULL,7"
    found = roomy.extract(text, "items [{item?, weight float?}]").value["items"]
    assert [[*each.values()] for each in found] == [["nut", 12], ["bolt", None], ["nail", 50], [None, 7]]


def test_lists_take_the_tables_under_their_names(roomy):
    text = "Income\nName | Sum\nsales | 90\ngrant | 15\n\nExpenses\nName | Sum\nrent | 40\nfuel | 7"
    value = roomy.extract(text, "expenses [{name, sum int}], income [{name, sum int}]").value
    assert {key: [each["sum"] for each in rows] for key, rows in value.items()} == {
        "expenses": [40, 7],
        "income": [90, 15],
    }


def test_examples_say_which_column_is_meant(roomy):
    def table(start):
        rows = [(f"p{n}x", n * 3, n * 7 + 1) for n in range(start, start + 4)]
        text = "Item | Quantity | Other\n" + "\n".join(" | ".join(map(str, row)) for row in rows)
        return text, {"items": [{"item": name, "quantity": other} for name, _, other in rows]}

    text, value = table(50)
    assert roomy.extract(text, "items [{item, quantity int}]", examples=[table(2)]).value == value


def test_reading_a_table_can_be_cancelled(roomy, on_logits):
    cancel = threading.Event()
    on_logits(lambda *_: cancel.set())
    assert roomy.extract(stock(5), "items [{item, aisle int}]", cancel=cancel).finish_reason == "cancelled"


@pytest.mark.parametrize(
    ("text", "schema", "expected"),
    [
        (
            "Item | Reorder level | Quantity | Remark\noak shelf | 26 | 87 | ok\npine hook | 19 | 73 | low",
            "items [{item, quantity int}]",
            [["oak shelf", 87], ["pine hook", 73]],
        ),
        (
            "Date | Description | Amount | Balance\n11 Mar 2025 | Metro | 2.80 | 97.20\n"
            "11 Mar 2025 | Metro | 2.80 | 94.40",
            "items [{date date, amount float, balance float}]",
            [["2025-03-11", 2.8, 97.2], ["2025-03-11", 2.8, 94.4]],
        ),
        (
            "請求書\n\n品名 数量 単価 金額\nコピー用紙 10 450円 4,500円\n事務椅子 2 31,000円 62,000円\n"
            "小計 66,500円\n消費税 6,650円\n合計 73,150円",
            ITEMS,
            [["コピー用紙", 10, 450, 4500], ["事務椅子", 2, 31000, 62000]],
        ),
        (
            "Description Quantity Unit Price Disc.% Taxes Amount\nDesk lamp 2.00 Units 30.00 0.00 15.00% $ 60.00\n"
            "Floor mat 3.00 Units 8.00 0.00 15.00% $ 24.00",
            ITEMS,
            [["Desk lamp", 2, 30, 60], ["Floor mat", 3, 8, 24]],
        ),
        (
            "Kunde | Nummer\nVogel | 4711\n\nArtikel | Menge | Preis\nMehl | 2 kg | 1,10\nMilch | 3 l | 0,95",
            "items [{product, quantity float, unit?, price float, colour?}]",
            [["Mehl", 2, "kg", 1.1, None], ["Milch", 3, "l", 0.95, None]],
        ),
        (
            "Corner Deli\n2 Soup 13.00\n1 Rye bread 2.10\nTotal 15.10\nCash 20.00\nChange 4.90",
            "items [{name, quantity int, amount float}]",
            [["Soup", 2, 13], ["Rye bread", 1, 2.1]],
        ),
        (
            "Country | Seat of government\nChile | Santiago\nKenia | Nairobi",
            "items [{capital, country}]",
            [["Santiago", "Chile"], ["Nairobi", "Kenia"]],
        ),
    ],
)
def test_a_real_model_matches_columns_to_fields(model, text, schema, expected):
    assert [[*each.values()] for each in json.loads(model.extract(text, schema).text)["items"]] == expected
