import asyncio
import functools
from typing import TYPE_CHECKING, Annotated

import jsonschema
import pydantic
import pytest

import localgen
from localgen.tools.definitions import read_tools

if TYPE_CHECKING:
    from sqlite3 import Connection, Row


class Shelf(pydantic.BaseModel):
    number: int


class Box(pydantic.BaseModel):
    inside: list["Box"]


class Store:
    def count(self, item: str, /, least: int = 1, *others, **options):
        return item, least

    async def fetch(self, item: Annotated[str, "Its name"]):
        return item


def find(database: "Connection", item: str) -> "Row":
    return database, item


def move(source: Shelf, target: Shelf | None = None): ...
def pack(box: Box): ...
def anything(*values, **named): ...
def report(item: str, store: Store): ...


def read(given):
    [tool] = read_tools([given]).values()
    return tool, tool.for_template()["function"]["parameters"]


def test_a_method_gets_what_it_names_and_no_more():
    tool, shown = read(Store().count)
    assert list(shown["properties"]) == ["item", "least"]
    assert tool.run('{"item": "hinge"}') == ("hinge", 1)


@pytest.mark.parametrize("fixed", [functools.partial(find, "db"), functools.partial(find, database="db")])
def test_types_that_the_model_never_sees_need_not_be_imported(fixed):
    assert read(fixed)[0].run('{"item": "hinge"}') == ("db", "hinge")


def test_an_async_function_is_awaited_by_the_caller(speaking):
    tool, shown = read(Store().fetch)
    assert shown["properties"]["item"]["description"] == "Its name"
    pending = tool.run('{"item": "hinge"}')
    messages = [{"role": "assistant", "tool_calls": [{"name": "fetch"}]}, {"role": "tool", "content": pending}]
    with pytest.raises(localgen.GenerationError, match="not been awaited"):
        speaking("json").generate(messages, tools=[])
    assert asyncio.run(pending) == "hinge"


def test_definitions_are_shown_in_place_unless_they_are_recursive():
    shown = read(move)[1]
    assert "$" not in str(shown)
    jsonschema.validate({"source": {"number": 1}, "target": None}, shown)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"source": {"number": 1}, "target": {}}, shown)
    assert "Box" in read(pack)[1]["$defs"]


@pytest.mark.parametrize("nothing", [None, []])
def test_no_parameters_as_other_languages_write_them(nothing):
    tool, _ = read({"name": "ping", "parameters": {"type": "object", "properties": nothing, "required": nothing}})
    assert tool.parameters.accepts("{}")


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (anything, "only .args"),
        (find, "type of the parameter database of find"),
        (report, "parameter store of report cannot be written .*functools.partial"),
    ],
)
def test_a_parameter_that_cannot_be_offered_is_named(function, message):
    with pytest.raises(localgen.LocalgenError, match=message):
        read(function)
