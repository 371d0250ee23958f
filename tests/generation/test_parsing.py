"""Answers come back as instances, after the caller's own validators."""

import dataclasses

import pydantic
import pytest

import localgen
from tests.answers import favour


@dataclasses.dataclass
class Point:
    x: bool


class Odd(pydantic.BaseModel):
    n: int = pydantic.Field(ge=1, le=4)

    @pydantic.field_validator("n")
    @classmethod
    def odd(cls, n):
        assert n % 2, "must be odd"
        return n


def test_a_class_comes_back_as_an_instance_and_a_refusal_carries_the_text(tiny):
    assert isinstance(tiny.generate("", Point).value, Point)
    with pytest.raises(localgen.GenerationError, match="must be odd") as caught:
        tiny.generate("", Odd, logit_bias=favour(tiny, "2"))
    assert caught.value.text == '{"n": 2}'
    assert sorted(result.value.n for result in tiny.beam_search("", Odd, beams=4)) == [1, 3]
