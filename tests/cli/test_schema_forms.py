"""What --schema takes besides a JSON Schema."""

import json
from pathlib import Path

import pytest

from tests.cli.commands import invoke

MODELS = """
from __future__ import annotations
import dataclasses, pydantic
from its_neighbour import Age
print("loading")

class Person(pydantic.BaseModel):
    age: Age
    home: Address | None

@dataclasses.dataclass
class Address:
    city: str

if __name__ == "__main__":
    raise SystemExit
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fields(schema):
    result = invoke("check", "--schema", schema, "--source")
    assert result.exit_code == 0, result.stderr
    return list(json.loads(result.stdout)["properties"])


@pytest.mark.parametrize(
    ("schema", "names"),
    [
        ("parties [str], signed date?, governing_law?", ["parties", "signed", "governing_law"]),
        ("age int", ["age"]),
        ("person?", ["person"]),
        ("due date: when it is due", ["due"]),
        ("person", ["name", "age", "city"]),
        ("properties: {a: {}}", ["a"]),
    ],
)
def test_a_line_of_fields_and_what_keeps_its_meaning(schema, names):
    assert fields(schema) == names


def test_a_file_wins_over_a_line_of_fields():
    Path("a, b").write_text('{"properties": {"c": {}}}')
    assert fields("a, b") == ["c"]


@pytest.mark.parametrize("schema", ["persn", "support tickt", "my schema.json", "a, b.yaml", "my schemas/order"])
def test_a_mistyped_name_is_no_field(schema):
    assert "there is no file or bundled schema" in invoke("check", "--schema", schema).stderr


def test_a_class_in_a_file():
    Path("my app").mkdir()
    Path("my app/its_neighbour.py").write_text("Age = int")
    Path("my app/json.py").write_text(MODELS)
    assert fields("my app/json.py:Person") == ["age", "home"]
    assert fields("my app/json.py:Address") == ["city"]


@pytest.mark.parametrize(
    ("schema", "source", "message"),
    [
        ("m.py:Persn", "class Person: ...", "m.py has no 'Persn'; it has Person"),
        ("m.py", "", "as in m.py:Person"),
        ("n.py:Person", "", "n.py: no such file"),
        ("m.py:Person", "\nimport nowhere", "m.py, line 2: ModuleNotFoundError"),
        ("m.py:Person", "class", "SyntaxError"),
        ("m.py:Person", "Person = 3", "m.py:Person: "),
    ],
)
def test_a_fault_in_that_file_is_named(schema, source, message):
    Path("m.py").write_text(source)
    result = invoke("check", "--schema", schema)
    assert result.exit_code == 1
    assert message in result.stderr
