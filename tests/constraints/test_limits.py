"""Large constraints stay exact, and explosive ones are refused under a cap on memory and processor time."""

import json
import random
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

import localgen
from localgen import kernel
from localgen.constraints import term_store
from localgen.kernel import interruption
from tests.constraints.oracles import byte_vocabulary, fed


def test_large_bounds_are_exact():
    strings = localgen.json_schema(
        {"type": "array", "maxItems": 100_000, "items": {"type": "string", "maxLength": 100_000}}
    )
    assert strings.accepts(json.dumps(["a" * 100_000])) and not strings.accepts(json.dumps(["a" * 100_001]))
    nulls = localgen.json_schema({"type": "array", "maxItems": 20_000})
    assert nulls.accepts(json.dumps([0] * 20_000)) and not nulls.accepts(json.dumps([0] * 20_001))
    assert localgen.grammar('root ::= "x"{0,1000000000}').accepts("x" * 5000)


def test_a_vast_minimum_compiles_but_has_no_example():
    constraint = localgen.regex("x{1000000000}")
    assert fed(constraint, byte_vocabulary(), "xx").forced_bytes().startswith(b"xxx")
    with pytest.raises(localgen.ConstraintError, match="million"):
        constraint.example()


def test_every_member_of_a_large_enum_is_reachable():
    constraint = localgen.json_schema({"enum": [f"sku-{n}" for n in range(20_000)]})
    assert all(constraint.accepts(f'"sku-{n}"') for n in (1, 19, 19_999))
    assert not constraint.accepts('"sku-20000"')


def test_a_set_from_a_large_enum_is_checked_in_linear_work():
    def cost(count):
        members = [f"k{n}" for n in range(count)]
        constraint = localgen.json_schema({"items": {"enum": members}, "uniqueItems": True})
        before = kernel.work_done()
        assert constraint.accepts(json.dumps(members))
        spent = kernel.work_done() - before
        (fault,) = constraint.faults(json.dumps([*members, "other"]))
        assert "other" in fault.reason
        return spent

    assert cost(16_000) < 6 * cost(4000)


@pytest.mark.parametrize("count", ["{3000}", "{3000,}", "{2000,3000}"])
def test_a_search_for_a_counted_pattern_keeps_one_counter(count, monkeypatch):
    monkeypatch.setattr(term_store, "STEP_ALLOWANCE", 500_000)
    constraint = localgen.json_schema({"type": "string", "pattern": f"a{count};"})
    assert constraint.accepts(f'"b{"a" * 3100};"') and not constraint.accepts(f'"{"a" * 1999};{"a" * 1999};"')


def test_alternative_counts_are_united_exactly():
    rng = random.Random(0)
    for _ in range(200):
        body, after = rng.choice(["a", "(ab?)", "[ab]", "((?!ab)[ab])"]), rng.choice(["", "b", "b{1,2}", "b{2,3}"])
        bounds = [(low := rng.randrange(5), rng.choice([low, low + 1, low + 2, ""])) for _ in range(rng.randint(2, 4))]
        pattern = "|".join(f"{body}{{{low},{high}}}{rng.choice([after, 'b{3,4}'])}" for low, high in bounds)
        constraint = localgen.regex(pattern)
        for text in ("a" * i + "b" * j + "a" * k for i in range(8) for j in range(6) for k in range(2)):
            assert constraint.accepts(text) == bool(re.fullmatch(pattern, text)), (pattern, text)


def test_a_large_schema_has_the_source_that_json_writes():
    definitions = {f'é"{n}': {"enum": [n, None, [0.5, {}], "x"]} for n in range(15_000)}
    schema = {"type": "null", "default": [[], {1: (True,), "wide": definitions}, list(range(100))]}
    assert localgen.json_schema(schema).source == json.dumps(schema, ensure_ascii=False)
    definitions["loop"] = schema
    with pytest.raises(localgen.ConstraintError, match="Circular"):
        localgen.json_schema(schema)


def test_a_definition_is_lowered_once_and_each_reference_keeps_its_place():
    def compiled(references):
        record = {"type": "object", "properties": {f"k{n}": {"type": "null"} for n in range(200)}}
        items = [{"$ref": "#/$defs/record"} for _ in range(references)]
        before = kernel.work_done()
        return localgen.json_schema({"$defs": {"record": record}, "prefixItems": items}), kernel.work_done() - before

    (_, one), (constraint, twenty) = compiled(1), compiled(20)
    assert twenty < 3 * one
    assert fed(constraint, byte_vocabulary(), "[{}, {}, {").location == "#/prefixItems/2"


def test_a_table_that_is_stopped_while_it_grows_loses_nothing():
    terms, words = kernel.Terms(), [str(n) for n in range(2**18 + 10)]
    known = [terms.words([word]) for word in words[: 2**18]]

    def stop():
        raise TimeoutError

    watched = interruption.watchers.set((stop,))
    time.sleep(0.03)  # So that a checkpoint is due.
    with pytest.raises(TimeoutError):
        terms.words(words[2**18 : 2**18 + 1])
    interruption.watchers.reset(watched)
    assert [terms.words([word]) for word in words[: 2**18 : 97]] == known[::97]
    assert all(terms.matches(terms.words([word]), word) for word in words[-20:])


def test_choices_between_keys_do_not_multiply():
    conditions = [{"if": {"required": [f"a{n}"]}, "then": {"required": [f"b{n}"]}} for n in range(30)]
    constraint = localgen.json_schema({"type": "object", "allOf": conditions}, key_order="any")
    assert constraint.accepts('{"b29": 1, "a29": 1}') and not constraint.accepts('{"b28": 1, "a29": 1}')


@pytest.mark.parametrize("order", [1, -1])
def test_the_way_out_of_a_long_chain_of_rules_takes_linear_work(order, monkeypatch):
    monkeypatch.setattr(term_store, "STEP_ALLOWANCE", 300_000)
    rules = [f'r{n + 1} ::= r{n} "b"' for n in range(2000)][::order]
    constraint = localgen.grammar("\n".join([*rules, 'r0 ::= "a" | "(" r2000 ")"']), start="r2000")
    assert constraint.example() == "a" + "b" * 2000


def test_many_plain_numbers_are_not_blamed_on_a_negation(monkeypatch):
    monkeypatch.setattr(term_store, "WORK_ALLOWANCE", 300_000)
    with pytest.raises(localgen.ConstraintError, match="too complex"):
        localgen.json_schema({"prefixItems": [{"type": "integer", "multipleOf": n} for n in range(7001, 7200)]})


def test_deep_texts_need_no_deep_stack():
    assert localgen.json_schema(True).accepts("[" * 50_000 + "]" * 50_000)


def test_very_deep_items_stay_unique():
    constraint, deep = localgen.json_schema({"type": "array", "uniqueItems": True}), "[" * 2000 + "]" * 2000
    assert constraint.accepts(f"[{deep}, [[1]]]") and not constraint.accepts(f"[{deep}, {deep}]")
    with pytest.raises(localgen.ConstraintError, match="nested"):
        localgen.json_schema({"const": json.loads("[" * 300 + "]" * 300)})


CAPPED = """
import resource, sys, localgen
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
try:
    eval(sys.argv[1], vars(localgen) | {name: getattr(localgen, name) for name in ("json_schema", "regex", "grammar")})
except localgen.ConstraintError as error:
    print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
@pytest.mark.parametrize(
    ("build", "words"),
    [
        ("json_schema({'type': 'string', 'not': {'pattern': 'a.{40}$'}})", "too complex"),
        ("json_schema({'patternProperties': {f'x{n}y': {'minLength': n} for n in range(40)}})", "too complex"),
        ("""json_schema('{"not":' * 5000 + '{}' + '}' * 5000)""", "nested|deep|levels"),
        ("json_schema({'$ref': '#/d/0', 'd': [{'$ref': f'#/d/{n + 1}'} for n in range(9000)] + [{}]})", "nested"),
        ("regex('a' * 3_000_000)", "limit"),
    ],
)
def test_refusal_within_caps(build, words):
    root = Path(__file__).parents[2]
    done = subprocess.run([sys.executable, "-c", CAPPED, build], capture_output=True, text=True, cwd=root, check=True)
    assert any(word in done.stdout for word in words.split("|"))
