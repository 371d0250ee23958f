"""`extract` with examples. A tiny model's random states tell words apart, which is enough for made-up texts."""

import json
import random
import threading

import jsonschema
import pytest

import localgen
from localgen.extraction import combining
from localgen.extraction.tagging import training
from localgen.learning import reading
from localgen.runtime.context import Context
from localgen.runtime.passes import StatesWanted
from tests.answers import object_of

NAMES, GOODS = ["Ada", "Bo Li", "Cy", "Ines", "Omar"], ["tea", "oak shelf", "lamp", "hook"]
ORDER = "who, count int, due date?, rush bool, way ship|air"


def order(chance):
    value = {"who": chance.choice(NAMES), "count": chance.randint(2, 99), "due": None}
    value |= {"rush": chance.random() < 0.5, "way": chance.choice(["ship", "air"])}
    text = f"for {value['who']}: send {value['count']} by {value['way']}{', hurry now' * value['rush']}"
    if chance.random() < 0.5:
        value["due"] = f"2025-03-{(day := chance.randint(13, 28))}"
        text += f" until {day} March 2025"
    return text, value


def table(chance, count=3):
    rows = [(chance.choice(GOODS), *(chance.randint(1, 9) for _ in range(3))) for _ in range(count)]
    text = "".join(f"{name} | {aisle} | {stock} | {spare}\n" for name, aisle, stock, spare in rows)
    items = [{"name": name, "stock": stock, "is_big": name == "oak shelf"} for name, _, stock, _ in rows]
    return f"Item | Aisle | Stock | Spare\n{text}End", {"items": items}


def teams(chance):
    found = [{"name": name, "members": chance.sample(NAMES, chance.randint(1, 3))} for name in chance.sample(GOODS, 2)]
    return "\n".join(f"{each['name']}: {', '.join(each['members'])}" for each in found), {"teams": found}


def headed(chance):
    days = {day: chance.sample(GOODS, 2) for day in chance.sample(["Monday", "Friday", "Sunday"], 2)}
    text = "\n".join(f"{day}\n- {first}\n- {second}" for day, (first, second) in days.items())
    return text, {"sales": [{"day": day, "good": good} for day, goods in days.items() for good in goods]}


def overlapping(chance):
    first, last = chance.choice(["Ada", "Cy"]), chance.choice(["Li", "Berg", "Novak"])
    return f"dear {first} {last}, hello", {"name": f"{first} {last}", "surname": last}


def made(make, count, seed=0):
    chance = random.Random(seed)
    return [make(chance) for _ in range(count)]


@pytest.fixture
def rows_of_logits(monkeypatch):
    counts, forward = [], Context.forward

    def counting(context, segments):
        counts.append(sum(len(segment.rows) for segment in segments))
        return forward(context, segments)

    monkeypatch.setattr(Context, "forward", counting)
    return counts


@pytest.mark.parametrize(
    ("make", "schema"),
    [
        (order, ORDER),
        (table, "items [{name, stock int, is_big bool}]"),
        (teams, "teams [{name, members [str]}]"),
        (headed, "sales [{day, good}]"),
        (overlapping, "name, surname"),
    ],
)
def test_many_examples_teach_every_field_and_the_model_is_asked_nothing(tiny, rows_of_logits, make, schema):
    texts, values = zip(*made(make, 8, seed=1), strict=True)
    results = list(tiny.extract_many(texts, schema, examples=made(make, 64), confidence=True))
    assert tuple(each.value for each in results) == values
    assert rows_of_logits and not any(rows_of_logits)
    for text, result in zip(texts, results, strict=True):
        assert result.evidence.keys() <= result.confidence.keys() and not result.warnings
        assert result.evidence and all(text[each.start : each.end] == each.text for each in result.evidence.values())


def test_a_text_that_cannot_be_read_has_its_error_in_its_place(tiny):
    bad, good = tiny.extract_many(["for \ud800", "for Cy: send 4 by air"], ORDER, examples=made(order, 64))
    assert "surrogate" in str(bad) and good.value["who"] == "Cy"


def test_one_long_table_teaches_another(tiny):
    chance = random.Random(0)
    example, (text, value), seen = table(chance, 60), table(chance, 120), []
    result = tiny.extract(text, "items [{name, stock int, is_big bool}]", examples=[example], progress=seen.append)
    found, wanted = ([(item["name"], item["stock"]) for item in each["items"]] for each in (result.value, value))
    assert found == wanted
    assert seen[-1].done == seen[-1].total > 2


def test_of_long_examples_most_windows_without_a_value_are_not_read(tiny, monkeypatch):
    def letter(chance):
        lines, name = ["so it goes on and on."] * 200, chance.choice(["Ada", "Omar"])
        lines[chance.randrange(200)] = f"signed: {name}."
        return "\n".join(lines), {"who": name}

    monkeypatch.setattr(training, "_ALL_READ", 100)
    monkeypatch.setattr(combining, "MANY", 6)
    read, read_all = [], training.read_all
    monkeypatch.setattr(training, "read_all", lambda *given: (read.append(each) or each for each in read_all(*given)))
    examples, [(text, value)] = made(letter, 6), made(letter, 1, seed=1)
    assert tiny.extract(text, "who str", examples=examples).value == value
    assert 0 < sum(len(each.text) for each in read) < len(text) * 6 / 2


def test_the_models_answer_is_kept_where_it_beats_the_examples_and_only_there(tiny, believes):
    """No tagger can tell which of two numbers is the larger, and the model is wrong about every name."""
    chance = random.Random(0)
    rows = [(chance.choice(NAMES), *chance.sample(range(10, 99), 2)) for _ in range(18)]
    pairs = [(f"for {who}: {one} or {other}", {"who": who, "most": max(one, other)}) for who, one, other in rows]
    believes(tiny, lambda text: {"who": "for", "most": str(dict(pairs)[text]["most"])})
    results = tiny.extract_many([text for text, _ in pairs[12:]], "who, most int", examples=pairs[:12])
    assert [each.value for each in results] == [value for _, value in pairs[12:]]


def test_a_field_that_examples_cannot_teach_is_still_asked_for(tiny, believes):
    believes(tiny, lambda _: {"gist": "My words", "verb": "send"})
    schema = object_of(who={"type": "string"}, gist={"type": "string", "x-freeform": True})
    schema["properties"]["verb"] = {"type": "string"}
    examples = [(text, {"who": value["who"], "gist": "Tea"}) for text, value in made(order, 64)]
    result = tiny.extract("for Cy: send 4 by air", schema, examples=examples)
    assert result.value == {"who": "Cy", "gist": "My words", "verb": "send"}


def test_values_that_are_not_found_and_fields_that_need_more_are_named(tiny):
    examples = [(text, {"who": value["who"], "city": None}) for text, value in made(order, 64)]
    examples[3] = (examples[3][0], {"who": "Zoltan", "city": None})
    lost, weak = tiny.extract("for Cy: send 4 by air", "who, city?", examples=examples).warnings
    assert lost.endswith('examples[3]: /who "Zoltan"') and "/city (in none)" in weak and "/who" not in weak


def test_examples_are_read_once_and_anew_when_they_change(load_tiny, rows_of_logits):
    model, examples = load_tiny(), made(order, 64)
    assert model.extract("for Cy: send 4 by air", ORDER, examples=examples).value["way"] == "air"
    rows_of_logits.clear()
    model.extract("for Cy: send 5 by air", ORDER, examples=list(examples))
    assert len(rows_of_logits) == 1
    for _, value in examples:
        value["way"] = "ship" if value["way"] == "air" else "air"
    assert model.extract("for Cy: send 4 by air", ORDER, examples=examples).value["way"] == "ship"


@pytest.mark.parametrize("architecture", ["recurrent", "hybrid", "sliding-window", "shared-cache"])
def test_every_kind_of_model_learns(load_tiny, architecture):
    [(text, value)] = made(overlapping, 1, seed=1)
    assert load_tiny(architecture).extract(text, "name, surname", examples=made(overlapping, 64)).value == value


def test_a_model_without_hidden_states_is_shown_the_examples(load_tiny, believes, monkeypatch):
    model = load_tiny()
    monkeypatch.setattr(reading, "StatesWanted", lambda _, start: StatesWanted((99,), start))
    believes(model, lambda _: {"who": "Cy"})
    result = model.extract("for Cy", "who str", examples=[("for Ada", {"who": "Ada"})])
    assert result.value == {"who": "Cy"} and "for Ada" in result.prompt and "only shown" in result.warnings[0]
    [result] = model.classify_many(["rain"], ["a", "b"], examples=[("rain", "a")])
    assert sum(result.value.values()) == pytest.approx(1) and "examples were not used" in result.warnings[0]


@pytest.mark.parametrize("count", [3, 64])
def test_a_cancel_while_it_learns_leaves_nothing_behind(load_tiny, monkeypatch, count):
    model, cancel, fit_words = load_tiny(), threading.Event(), training.fit_words
    monkeypatch.setattr(training, "fit_words", lambda *given: cancel.set() or fit_words(*given))
    arguments = {"source": "dear Cy Li, hello", "schema": "name?, surname?", "examples": made(overlapping, count)}
    assert model.extract(**arguments, cancel=cancel).finish_reason == "cancelled"
    assert model.extract(**arguments).finish_reason == "complete"


@pytest.mark.parametrize("seed", range(6))
def test_whatever_the_examples_the_answer_is_valid(tiny, seed):
    chance = random.Random(seed)
    words = [
        "",
        " ",
        "\n",
        "\t",
        "|",
        "Ada",
        "7",
        "1.5",
        "東京",
        "é",
        "<|im_end|>",
        "5kg",
        "\u200d",
        "😀",
        '"',
        "\\",
        "\0",
    ]
    text, number = {"type": ["string", "null"], "maxLength": 3}, {"type": ["integer", "null"], "minimum": 2}
    rows = {"type": "array", "maxItems": 2, "items": object_of(a=text, b={"enum": [1, "x"]}, c=object_of(d=number))}
    schema = object_of(a=text, n=number, rows=rows, tags={"type": "array", "items": {"enum": ["p", "q"]}})

    def example(_):
        row = {"a": chance.choice(["Ada", "東", "", " ", '"', None]), "b": chance.choice([1, "x"]), "c": {"d": 7}}
        value = {"a": row["a"], "n": chance.choice([7, 9, None]), "rows": [row] * chance.randrange(3), "tags": ["p"]}
        return "".join(chance.choices(words, k=chance.randrange(12))), value

    examples = made(example, chance.choice([1, 2, 5]))
    for result in tiny.extract_many(["", *(text for text, _ in made(example, 3))], schema, examples=examples):
        result = result.result if isinstance(result, localgen.MissingFieldsError) else result
        jsonschema.validate(json.loads(result.text), schema)
