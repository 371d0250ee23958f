import ast
import contextlib
import csv
import io
import json
import sqlite3

import jsonschema
import pytest

import localgen
from localgen.resources import bundled_folder

LIBRARY = localgen.library()
SCHEMAS = [name for name, entry in LIBRARY.items() if entry.kind == "json_schema"]


def examples(name, count):
    constraint = LIBRARY[name].constraint()
    texts = {constraint.example(seed=seed) for seed in range(count)}
    assert len(texts) > count // 2
    return [*LIBRARY[name].accepted, constraint.example(), *sorted(texts)]


def test_every_file_is_described():
    assert {path.stem for path in bundled_folder("grammars").iterdir()} == {*LIBRARY, "library"}


@pytest.mark.parametrize("name", LIBRARY)
def test_samples(name):
    entry = LIBRARY[name]
    constraint = entry.constraint()
    assert entry.accepted and entry.rejected
    assert constraint.warnings == ()
    assert [text for text in entry.accepted if not constraint.accepts(text)] == []
    assert [text for text in entry.rejected if constraint.accepts(text)] == []


@pytest.mark.parametrize("name", SCHEMAS)
def test_jsonschema_agrees_with_the_samples(name):
    entry = LIBRARY[name]
    validator = jsonschema.Draft202012Validator(json.loads(entry.source), format_checker=jsonschema.FormatChecker())
    assert all(validator.is_valid(json.loads(text)) for text in entry.accepted)
    assert not any(validator.is_valid(json.loads(text)) for text in entry.rejected if text.startswith("{"))


def test_sqlite_runs_random_queries():
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE customers (id, name, city, joined)")
        database.execute("CREATE TABLE orders (id, customer_id, product, total, placed)")
        database.execute("PRAGMA query_only = ON")
        for query in examples("sql-select", 300):
            assert database.execute(query).description, query


def test_the_csv_module_reads_random_tables():
    for text in examples("csv", 30):
        assert {len(row) for row in csv.reader(io.StringIO(text), strict=True)} == {3}


def test_python_parses_random_arithmetic():
    for text in examples("arithmetic", 50):
        assert isinstance(ast.parse(text, mode="eval").body, ast.BinOp | ast.UnaryOp | ast.Constant)
