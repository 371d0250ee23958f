"""Warnings about the items of lists, whichever method found them."""

import re

import pydantic
import pytest

import localgen
from localgen.extraction.checks.lists import list_warnings
from localgen.extraction.findings import Finding
from localgen.extraction.spans import Span
from localgen.values import ValueReader


def warnings(text):
    """A value is marked as <items/0/price=4.50>."""
    findings, source = {}, ""
    for before, place, value in re.findall(r"([^<]*)(?:<(.*?)=(.*?)>|\Z)", text):
        source += before + value
        if place:
            path = tuple(int(step) if step.isdigit() else step for step in place.split("/"))
            spelt = value if re.fullmatch(r"-?[\d.]+", value) else f'"{value}"'
            findings[path] = Finding(spelt, 1.0, span=Span(len(source) - len(value), len(source)))
    return list(list_warnings(findings, source, ValueReader(source), {}))


def lines(keys, *rows):
    cells = (
        [f"<items/{n}/{key}={cell}>" for key, cell in zip(keys.split(), row.split(), strict=True) if cell != "_"]
        for n, row in enumerate(rows)
    )
    return "".join(" ".join(each) + "\n" for each in cells)


ORDER = lines("name qty price sum", "nut 2 1.25 2.50", "bolt 3 4.05 12.15", "nail 10 0.30 3.00")


@pytest.mark.parametrize(
    ("text", "start"),
    [
        (ORDER.replace("12.15", "21.15"), "/items/1/sum: it is 21.15, but qty × price would make it 12.15"),
        (lines("net tax gross", "10.00 1.90 11.90", "5.00 0.35 5.35", "8.00 1.52 9.25"), "/items/2/gross: it is 9.25"),
        (lines("paid left", "2.80 97.20", "5.00 92.20", "7.10 85.10", "3.00 80.10", "9.00 71.10"), "/items/3/left"),
        (ORDER + "Total <total=27.65>", "/items: the items' sum adds up to 17.65, but /total is 27.65"),
        (ORDER + "Net 27.65\nTax 5.53\nDue <total=33.18>", "/items: the items' sum adds up to 17.65"),
        (
            ORDER + "screw 4 0.20 0.80\nThanks",
            "/items: the list may end early, since this line is like its items': 'screw",
        ),
        ("Bring:\n- <things/0=tent>\n- stove\n- <things/1=rope>\n", "/things: the list may lack an item"),
    ],
)
def test_what_is_wrong_is_named(text, start):
    [warning] = warnings(text)
    assert warning.startswith(start)


@pytest.mark.parametrize(
    "text",
    [
        ORDER + "Total <total=17.65>",
        ORDER + "Shipping 4.90\nVoucher 2.00\nTotal <total=20.55>",
        ORDER + "With 20% tax: <total=21.18>",
        ORDER + "Pay within <days=7> days",
        "Limit <limit=500.00>\n" + ORDER,
        lines("qty price off sum", "2 1.25 0 2.50", "3 4.05 0 12.15", "4 5.00 10 18.00"),
        lines("qty price sum", "2 1.25 2.50", "3 4.05 12.15", "7 0.33 2.33", "_ _ 9.00"),
        lines("name qty price", "nut 2 1.25", "bolt 3 4.05") + "Total <total=14.65>",
        lines("out in left", "2.80 _ 97.20", "_ 50.00 147.20", "7.10 _ 140.10") + "Closing <closing=140.10>",
        ORDER.replace("<items/1/sum=12.15>", "less 20% <items/1/sum=9.72>"),
        lines("a b c", "1 1 1", "1 1 1", "2 5 3"),
        "We saw <names/0=Ada>\nand <names/1=Bo>\nand left",
    ],
)
def test_what_is_right_is_not(text):
    assert warnings(text) == []


def test_the_last_group_s_total_is_not_that_of_all(load_tiny):
    text = "Name|Count|Sum\nnut|2|1.25\nbolt|3|4.05\nSmall||5.30\nsaw|1|20.15\naxe|4|31.10\nTools||51.25"
    result = load_tiny(load={"context": 4096}).extract(text, "items [{name, count int, sum float}]")
    assert (len(result.value["items"]), result.answer_warnings) == (4, ())


class Line(pydantic.BaseModel):
    name: str
    count: int
    price: float | None

    @pydantic.field_validator("count", "price")
    @classmethod
    def is_positive(cls, number):
        if number is not None and number <= 0:
            raise ValueError("must be positive")
        return number


class Order(pydantic.BaseModel):
    lines: list[Line]


def test_a_validator_costs_one_cell_or_one_item(load_tiny):
    model = load_tiny(load={"context": 4096})
    result = model.extract("Name | Count | Price\nnut | 0 | 1.25\nbolt | 3 | -4.05\nnail | 10 | 0.35", Order)
    assert result.value == Order(
        lines=[Line(name="bolt", count=3, price=None), Line(name="nail", count=10, price=0.35)]
    )
    assert Order.model_validate_json(result.text) == result.value
    assert result.evidence["/lines/1/name"].text == "nail"
    assert result.answer_warnings[-2:] == (
        "/lines/0/price: a validator rejects -4.05 (must be positive), so it has no value",
        "/lines: a validator rejects /lines/0 (must be positive), so it was left out: "
        '{"name": "nut", "count": 0, "price": 1.25}',
    )
    with pytest.raises(localgen.GenerationError, match="must be positive"):
        model.extract("Name | Count | Price\nnut | 0 | 1.25\nbolt | -3 | 4.05", Order)
