import dataclasses
import datetime
import enum
import math
import pickle
import uuid
from decimal import Decimal
from typing import Annotated, Literal, NotRequired, TypedDict
from unittest import mock

import pydantic
import pytest

import localgen
from tests.constraints.oracles import JSON_WORDS, byte_vocabulary, random_walk

VOCABULARY = byte_vocabulary(*JSON_WORDS)


class Cat(pydantic.BaseModel):
    kind: Literal["cat"] = "cat"
    lives: int = pydantic.Field(ge=1, le=9)


class Dog(pydantic.BaseModel):
    kind: Literal["dog"] = "dog"


class Household(pydantic.BaseModel):
    size: Literal["s", "m"] | None
    cats: list[Cat]
    pair: tuple[int, str]
    weights: dict[str, float]
    pet: Annotated[Cat | Dog, pydantic.Field(discriminator="kind")]


class Colour(enum.Enum):
    RED = "red"


class Point(TypedDict):
    x: int
    label: NotRequired[str]
    near: "list[Point]"


@dataclasses.dataclass
class Route:
    start: Point
    colour: Colour
    day: datetime.date


def test_random_walks_pass_pydantic():
    constraint = localgen.json_schema(Household)
    for seed in range(200):
        assert isinstance(constraint.parse(random_walk(constraint, VOCABULARY, seed, steps=seed)), Household)


@pytest.mark.parametrize(
    "kind",
    [
        *(Decimal, Annotated[Decimal, pydantic.Field(gt=0)] | None, datetime.datetime, pydantic.NaiveDatetime),
        *(pydantic.condecimal(max_digits=5, decimal_places=2), pydantic.condecimal(max_digits=3)),
        *(pydantic.IPvAnyAddress, dict[float, None], dict[bool, None], Annotated[float, pydantic.Field(math.inf)]),
        *(datetime.time, datetime.timedelta, uuid.UUID, pydantic.UUID4, pydantic.HttpUrl, set[int], dict[int, bool]),
    ],
    ids=str,
)
def test_field_types(kind):
    constraint = localgen.json_schema(pydantic.create_model("Holder", value=(kind, ...)))
    for seed in range(40):
        assert hasattr(constraint.parse(random_walk(constraint, VOCABULARY, seed, steps=seed + 8)), "value")


def test_dataclasses_and_typed_dicts_come_back_as_instances():
    text = '{"start": {"x": 1, "near": [{"x": 2, "label": "b", "near": []}]}, "colour": "red", "day": "2027-01-02"}'
    constraint = pickle.loads(pickle.dumps(localgen.json_schema(Route)))
    assert constraint.accepts(text)
    start = {"x": 1, "near": [{"x": 2, "label": "b", "near": []}]}
    assert constraint.parse(text) == Route(start, Colour.RED, datetime.date(2027, 1, 2))
    assert localgen.json_schema(Point).example() == '{"x": 0, "near": []}'


def test_the_callers_classes_are_never_written_to():
    class Sealed(type):
        def __setattr__(cls, name, value):
            assert not sealed, name
            super().__setattr__(name, value)

    sealed = False

    class Tag(TypedDict, total=False):
        name: Annotated[str, pydantic.Field(max_length=3)]

    @dataclasses.dataclass(frozen=True, slots=True)
    class Base(metaclass=Sealed):
        tags: dict[str, Tag | None]

    @dataclasses.dataclass(frozen=True, slots=True)
    class Post(Base):
        replies: "list[Post]" = dataclasses.field(default_factory=list)

    assert Post.__doc__  # Python 3.15 writes it when it is first read.
    sealed = True
    with mock.patch.object(type(Tag), "__setattr__", Sealed.__setattr__):
        constraint = localgen.json_schema(list[Post])
    text = '[{"tags": {"a": {"name": "abc"}, "b": {}}, "replies": [{"tags": {"c": null}}]}]'
    assert constraint.accepts(text)
    assert not constraint.accepts(text.replace("abc", "abcd"))
    assert constraint.parse(text) == [Post({"a": {"name": "abc"}, "b": {}}, [Post({"c": None})])]


def test_a_refusing_validator_does_not_lose_the_text():
    class Even(pydantic.BaseModel):
        n: int

        @pydantic.field_validator("n")
        @classmethod
        def check(cls, n):
            if n % 2:
                raise ValueError("odd")
            return n

    with pytest.raises(localgen.GenerationError, match="odd") as caught:
        localgen.json_schema(Even).parse('{"n": 1}')
    assert caught.value.text == '{"n": 1}'


@pytest.mark.parametrize("wrong", [Dog(), type("Plain", (), {}), None, [1]])
def test_what_is_no_schema_is_refused(wrong):
    with pytest.raises(localgen.ConstraintError):
        localgen.json_schema(wrong)
