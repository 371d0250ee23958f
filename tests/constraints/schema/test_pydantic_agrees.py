"""Pydantic is the oracle: it takes every answer that a type's constraint allows, and the usual ones are allowed."""

import dataclasses
import datetime as dt
import enum
import ipaddress
import json
import pickle
import random
import re
from decimal import Decimal
from typing import Annotated, Literal

import pydantic as p
import pytest

import localgen
from localgen.constraints import by_name
from localgen.constraints.schema.python_types import ranges
from localgen.prompting.describe import describe
from tests.constraints.oracles import JSON_WORDS, byte_vocabulary, random_walk
from tests.constraints.schema import stock_types as stock
from tests.constraints.schema.stock_types import HOUR, NOON, Animal, Colour, Size, field, model, tagged

VOCABULARY = byte_vocabulary(*JSON_WORDS)
WIDEST = {"whitespace": "flexible", "key_order": "any", "extra_keys": True}


def assert_every_answer_parses(kind, seeds):
    oracle = p.TypeAdapter(kind)
    for options in ({}, WIDEST):
        constraint = localgen.json_schema(kind, **options)
        assert not constraint.warnings
        for seed in seeds:
            texts = [constraint.example(seed), random_walk(constraint, VOCABULARY, seed, steps=8 + seed % 5 * 10)]
            if twin := by_name(constraint):
                texts.append("".join(map(twin.to_values().feed, twin.example(seed))))
                assert constraint.accepts(texts[-1])
            for text in texts:
                oracle.validate_json(text)


@pytest.mark.parametrize("number", range(len(stock.LEAVES)))
def test_answers_to_a_stock_type_parse(number):
    assert_every_answer_parses(stock.LEAVES[number], range(4))


def test_answers_with_stock_keys_parse():
    for key in stock.KEYS:
        assert_every_answer_parses(field(dict[key, int], min_length=1), range(3))


@pytest.mark.parametrize("seed", range(40))
def test_answers_to_composed_types_parse(seed):
    assert_every_answer_parses(stock.composed(random.Random(seed)), range(seed, seed + 3))


def takes(kind, value):
    try:
        p.TypeAdapter(kind).validate_json(json.dumps(value))
    except p.ValidationError:
        return False
    return True


WORDS = ["Köln", "Koln", "KÖLN", "a]", "a", "K", "\u212a", "٣", "3", "a b", "a\xa0b", "a\nb", "a-b", "é", "ab", ""]
PATTERNS = [r"^\w+$", "^[[:alpha:]]$", r"^\d$", r"a\sb", r"^[^\W\d]+$", "(?i)^k(ö|o)?", r"\bln|b\b", r"^[\pL--[a-z]]$"]
PATTERNS += [r"^a.b$", r"\<b", r"(?-u)^\w+$", re.compile("^köln$", re.I), re.compile("^ a . b $", re.S | re.X)]
PATTERNS += [re.compile(r"^\w+$", re.A), re.compile(r"^\w+$")]
CLOCKS = ["06:45", "06:45:00", "06:45:00.5", "06:45:00Z", "06:45:00+02:00", "23:59:60Z", "24:00:00", "09:00", "17:30"]
MOMENTS = [f"2024-02-29{mark}{clock}" for clock in (*CLOCKS, "12:30:15.25", "12:30:15.2501") for mark in "T "]


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        *((field(str, pattern=pattern), WORDS) for pattern in PATTERNS),
        *((kind, CLOCKS) for kind in (dt.time, field(dt.time, ge=dt.time(9), lt=dt.time(17, 30)))),
        *((kind, MOMENTS) for kind in (dt.datetime, p.NaiveDatetime, field(dt.datetime, gt=NOON))),
        (p.AwareDatetime, MOMENTS[::2]),
        (
            p.condate(ge=dt.date(2023, 12, 30), le=dt.date(2024, 3, 1)),
            [str(dt.date(2023, 11, 1) + dt.timedelta(days)) for days in range(200)],
        ),
        (field(dt.timedelta, gt=HOUR, le=26 * HOUR), ["PT1H", "PT1H30M", "PT61M", "P1DT2H", "P1DT2H1S", "P1D", "PT"]),
        (dict[Animal, int], [{"1": 1, "3": 2}, {"4": 1}, {"CAT": 1}]),
        (dict[Literal[1, 2], int], [{}, {"1": 1}]),
        (dict[Decimal, int], [{"1.50": 1}, {"a": 1}]),
        (dict[p.conint(gt=0, le=12), int], [{str(key): 0} for key in range(-2, 15)]),
        (dict[p.constr(pattern=r"^\w+$"), int], [{"Köln": 1}, {"a b": 1}]),
        (ipaddress.IPv4Network, [f"10.{n}.0.0/{length}" for n in (0, 16, 128, 255) for length in range(34)]),
        (ipaddress.IPv6Network, [f"2001:db8::/{length}" for length in range(130)]),
        (p.Base64Str, ["aGVsbG8=", "aGk=", "aGk", "/w==", ""]),
        (p.PostgresDsn, ["postgresql://ann:pw@db1:5432,10.0.0.2/shop", "mysql://db/shop", "postgres://db:70000/"]),
        (p.HttpUrl, ["https://Example.com/a?b", "http://10.0.0.1:8080", "ftp://a.b", "http://"]),
        (model(city=field(int, validation_alias=p.AliasPath("at", 1))), [{"at": [0, 1]}, {"city": 1}, {"at": [0]}]),
    ],
)
def test_it_accepts_what_pydantic_takes(kind, values):
    constraint = localgen.json_schema(kind)
    verdicts = [takes(kind, value) for value in values]
    assert [constraint.accepts(json.dumps(value, ensure_ascii=False)) for value in values] == verdicts
    assert len(set(verdicts)) == 2


def test_ranges_of_integers_and_durations():
    generator = random.Random(0)
    for _ in range(30):
        low, high = sorted(generator.randrange(-1200, 1200) for _ in range(2))
        pattern = re.compile(ranges.integers(low, high))
        assert [n for n in range(-1300, 1300) if pattern.fullmatch(str(n))] == list(range(low, high + 1))
        pattern = re.compile(ranges.durations(low * 200, high * 200))
        for seconds in (low * 200 - 1, low * 200, generator.randrange(-240_000, 240_000), high * 200, high * 200 + 1):
            text = p.TypeAdapter(dt.timedelta).dump_python(dt.timedelta(seconds=seconds), mode="json")
            assert bool(pattern.fullmatch(text)) == (low * 200 <= seconds <= high * 200), text


def test_a_tag_with_a_default_is_written_whatever_the_options():
    constraint = localgen.json_schema(tagged("a", "b", n=int), **WIDEST)
    assert constraint.accepts('{"n": 1, "tag": "a"}') and not constraint.accepts('{"n": 1}')


@dataclasses.dataclass
class Checked:
    n: int

    def __post_init__(self):
        assert self.n


def is_even(n):
    assert n % 2 == 0
    return n


@pytest.mark.parametrize(
    ("kind", "said"),
    [
        (Annotated[int, p.AfterValidator(is_even)], "Made.x: the validator is_even cannot be enforced"),
        (Checked, "Checked: its initializer"),
        (p.FilePath, "Made.x: the check that the path exists"),
        (p.Json[list[int]], "JSON inside a string"),
        (p.FutureDate, "as of when the constraint was made"),
        (p.conset(Decimal, min_length=2), "min_length"),
        (dict[Literal[1, 2], int], "can only be {}; use an IntEnum"),
        (dict[p.confloat(gt=0), int], "gt on a key"),
    ],
)
def test_what_is_not_enforced_is_said(kind, said):
    (warning,) = localgen.json_schema(model(x=kind)).warnings
    assert said in warning


def test_past_and_future_are_enforced_and_warnings_are_pickled():
    for kind in (p.PastDate, p.FutureDate, p.PastDatetime, p.FutureDatetime):
        constraint = pickle.loads(pickle.dumps(localgen.json_schema(kind)))
        assert constraint.warnings and all(constraint.parse(constraint.example(seed)) for seed in range(20))


@pytest.mark.parametrize(
    ("kind", "said"),
    [
        (set[model(n=int)], "Made.x: a set cannot hold Made, which is not frozen"),
        (set[model({"frozen": True}, n=list[int])], "a set cannot hold a list"),
        (frozenset[tuple[int, dict]], "a set cannot hold a dict"),
        (enum.Enum("Planet", {"EARTH": (1, 2)}), "Pydantic cannot read <Planet.EARTH"),
        (type[int], "no way to write a class"),
    ],
)
def test_what_could_never_be_parsed_is_refused(kind, said):
    with pytest.raises(localgen.ConstraintError, match=said):
        localgen.json_schema(model(x=kind))


def test_enums_go_by_name_and_come_out_as_values():
    pet = model(kind=Animal, note=str, sizes=dict[Animal, list[Size | None]], colour=Colour, was=(Animal, Animal.CAT))
    constraint = localgen.json_schema(pet)
    twin = by_name(constraint)
    written = '{"kind": "DOG", "note": "DOG\\", [", "sizes": {"HORSE": ["LARGE", null]}, "colour": "red"}'
    values = '{"kind": 2, "note": "DOG\\", [", "sizes": {"3": ["L", null]}, "colour": "red"}'
    assert twin.accepts(written) and "".join(map(twin.to_values().feed, written)) == values
    assert constraint.accepts(values) and constraint.parse(values) == pet.model_validate_json(values)
    assert twin.schema["properties"]["was"]["default"] == "CAT"
    assert '"CAT" | "DOG" | "HORSE"' in describe(by_name(localgen.json_schema(model(kind=Animal))))


@pytest.mark.parametrize("kind", [Animal | str, model(a=Animal) | model(a=str, b=int), Animal | Literal["DOG", 2]])
def test_where_a_name_could_mean_something_else_it_is_shown_beside_its_value(kind):
    constraint = localgen.json_schema(kind)
    assert by_name(constraint) is None and "2 (DOG)" in describe(constraint)


def test_the_model_is_not_shown_the_added_checks():
    shown = describe(localgen.json_schema(model(at=dt.time, net=ipaddress.IPv4Network, word=p.constr(pattern=r"\w"))))
    assert shown.endswith(
        r'{"at": string (HH:MM:SS), "net": string (format "ipv4network"), "word": string (pattern "\\w")} (Made)'
    )


def test_a_validator_may_make_an_enum_readable():
    planet = enum.Enum("Planet", {"EARTH": (1, 2)})
    constraint = localgen.json_schema(Annotated[planet, p.BeforeValidator(lambda pair: tuple(pair))])
    assert constraint.parse(constraint.example()) is planet.EARTH
