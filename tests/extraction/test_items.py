"""Lists of objects in running text. The model is scripted to make a small model's mistakes."""

import pytest

from tests.answers import token_of


@pytest.fixture
def listed(load_tiny, believes):
    """Extracts `fields` from the text, with a model that writes those rows."""
    model = load_tiny()

    def run(text, fields, *rows):
        names = [field.split()[0].rstrip("?") for field in fields.split(", ")]
        believes(model, lambda _: {"rows": [dict(zip(names, row, strict=True)) for row in rows]})
        result = model.extract(text, f"rows [{{{fields}}}]")
        return [tuple(row.values()) for row in result.value["rows"]], result

    return run


def test_a_bare_number_is_an_answer_and_not_a_null(tiny, believes):
    def want_figures(written, row):
        if written.endswith(b'"aisle": '):
            best = row.max()
            row[[token_of(tiny, each) for each in ("2", "null", '"')]] = best + 20, best + 12, best + 8

    believes(tiny, lambda _: {"rows": [{"item": "shelf", "aisle": "26"}]}, then=want_figures)
    result = tiny.extract("A shelf is in aisle 26.", "rows [{item, aisle int}]")
    assert result.value == {"rows": [{"item": "shelf", "aisle": 26}]}


@pytest.mark.parametrize(
    ("text", "written", "row"),
    [
        ("Take 2 leeks.", ("2", "leeks", "leeks"), ("2", None, "leeks")),
        ("Take 2 cups flour.", ("2 cups flour", "cups", "flour"), ("2", "cups", "flour")),
        ("加两勺糖。", ("两勺", "勺", "糖"), ("两", "勺", "糖")),
        ("Nimm 200g Mehl.", ("200", "g", "Mehl"), ("200", "g", "Mehl")),
    ],
)
def test_no_words_serve_two_fields(listed, text, written, row):
    assert listed(text, "amount?, unit?, food", written)[0] == [row]


@pytest.mark.parametrize(
    ("text", "rooms"),
    [
        ("In Hall B, Ana speaks and then Tom.", ["Hall B", "Hall B"]),
        ("Ana and Tom speak in Hall B.", ["Hall B", "Hall B"]),
        ("Hall B\nAna speaks\nTom too", ["Hall B", "Hall B"]),
        ("Ana speaks in Hall B. Tom has no room yet.", ["Hall B", None]),
        ("Ana has no room yet\nTom speaks in Hall B", [None, "Hall B"]),
    ],
)
def test_words_serve_two_items_only_if_said_once_for_both(listed, text, rooms):
    rows, _ = listed(text, "who, room?", ("Ana", "Hall B"), ("Tom", "Hall B"))
    assert rows == list(zip(["Ana", "Tom"], rooms, strict=True))


def test_a_value_does_not_come_from_beyond_the_next_item(listed):
    rows, _ = listed("Ana came. Tom came. Eve came by bus.", "who, by?", ("Ana", "bus"), ("Tom", None), ("Eve", None))
    assert rows == [("Ana", None), ("Tom", None), ("Eve", None)]


def test_parallel_lists_are_paired_in_order(listed):
    written = [("Ana", "36"), ("Tom", "52"), ("Eve", "7")]
    rows, _ = listed("Ana, Tom and Eve are 36, 52 and 7.", "who, age int", *written)
    assert rows == [("Ana", 36), ("Tom", 52), ("Eve", 7)]


def test_items_come_in_the_texts_order_each_once(listed):
    rows, _ = listed("Ana is 36 and Tom is 52.", "who, age int", ("Tom", "52"), ("Ana", "36"), ("Tom", "52"))
    assert rows == [("Ana", 36), ("Tom", 52)]


def test_another_lines_spelling_gives_way_to_the_items_own(listed):
    rows, _ = listed("Two cups of rice,\nand a cup of milk", "unit?, food", ("cups", "rice"), ("cups", "milk"))
    assert rows == [("cups", "rice"), ("cup", "milk")]


def test_a_value_that_cannot_be_read_costs_its_cell(listed):
    text = "At Acme since spring 2021, at Birch from 2 May 2018, at Cole before."
    rows, result = listed(text, "firm, start date?", ("Acme", "spring 2021"), ("Birch", "2 May 2018"), ("Cole", None))
    assert rows == [("Acme", None), ("Birch", "2018-05-02"), ("Cole", None)]
    assert [each.partition(":")[0] for each in result.answer_warnings if "spring 2021" in each] == ["/rows/0/start"]


def test_a_member_may_be_in_two_items_lists(listed):
    text = "Red: Mira, Emil. Blue: Tova, Emil, Jon."
    written = [("Red", ["Mira", "Emil"]), ("Blue", ["Tova", "Emil", "Jon"])]
    rows, result = listed(text, "name, members [str]", *written)
    assert rows == written
    assert result.evidence["/rows/1/members/1"].start == text.rindex("Emil")


@pytest.mark.parametrize(
    "slipped",
    [
        [("2", "cups", "flour"), ("1", "tsp", "salt"), ("3", "oz", "butter")],
        [("2", "cups", "flour"), ("1", "tsp", "salt"), ("4", "lb", "pears")],
        [("2", "cups", "flour"), ("1", "tsp", "salt"), ("3", "oz", "pears"), ("4", "lb", "pears")],
    ],
    ids=["ends early", "skips", "mixes"],
)
def test_a_line_that_was_skipped_or_mixed_up_is_asked_about_alone(load_tiny, believes, slipped):
    lines = ["2 cups flour", "1 tsp salt", "3 oz butter", "4 lb pears"]

    def answer(text):
        rows = [text.split()] if text in lines else slipped
        return {"rows": [dict(zip(["amount", "unit", "food"], row, strict=True)) for row in rows]}

    believes(model := load_tiny(), answer)
    result = model.extract("You need:\n" + "\n".join(lines), "rows [{amount, unit?, food}]")
    assert [" ".join(row.values()) for row in result.value["rows"]] == lines
    assert not result.answer_warnings
