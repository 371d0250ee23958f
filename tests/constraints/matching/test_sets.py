"""`uniqueItems`: what it accepts, its masks, and what it costs."""

import itertools
import json

import pytest

import localgen
from tests.constraints import oracles
from tests.constraints.matching.test_masks import arrangements, assert_masks_match, dumps
from tests.constraints.oracles import EVERY_SPELLING, allowed, fed, random_walk, spell
from tests.fuzz import random_sets
from tests.fuzz.random_sets import VOCABULARY

STRING, INTEGER, NUMBER, BOOLEAN = ({"type": name} for name in ("string", "integer", "number", "boolean"))
SELF = {"$ref": "#"}


def set_of(items, **keywords):
    return {"type": "array", "items": items, "uniqueItems": True} | keywords


def record(**properties):
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def nested(schema, depth, **keywords):
    return nested(set_of(schema, **keywords), depth - 1, **keywords) if depth else schema


def work(action):
    """In the kernel's units."""
    before = localgen.kernel.work_done()
    action()
    return localgen.kernel.work_done() - before


def memory(constraint):
    compiled, machine = constraint._text.current
    return machine.memory() + compiled.store.memory()


@pytest.mark.parametrize(
    ("first", "same", "other"),
    [
        ("1", "1.0", "true"),
        ("100", "0.1e3", "1e3"),
        ("0", "-0.0", "false"),
        ("1e23", "100000000000000000000000", "100000000000000000000001"),
        ('"é🦀/"', r'"\u00e9\ud83E\udd80\/"', '"é🦀"'),
        ('"1"', r'"\u0031"', "1"),
        ('{"a": 1, "b": [2]}', r'{"\u0062":[ 2.0 ],"a":1}', '{"a": [2], "b": 1}'),
        ("[1, 2]", "[1e0,\n2]", "[2, 1]"),
        ("[[], {}]", "[[ ],{ }]", "[{}, []]"),
    ],
)
def test_equality_is_that_of_json_schema(first, same, other):
    constraint = localgen.json_schema(set_of(True), **EVERY_SPELLING)
    assert constraint.accepts(f"[{first}, {other}]") and constraint.accepts(f"[{other}, {same}, [{first}, {same}]]")
    assert not constraint.accepts(f"[{first}, {other}, {same}]") and not constraint.accepts(f"[{same} , {first} ]")


@pytest.mark.parametrize(
    "pair", [("0.1", "0.09999999999999999999"), ("9007199254740992", "9007199254740993.0"), ("2", "2.0000000000000001")]
)
def test_fixed_styles_keep_apart_what_parsing_would_round_together(pair):
    for first, second in itertools.permutations(pair):
        text = f'[{{"x": {first}}}, {{"x": {second}}}]'
        assert not localgen.json_schema(set_of(record(x=NUMBER))).accepts(text)
        assert localgen.json_schema(set_of(record(x=NUMBER)), "flexible").accepts(text)
    assert localgen.json_schema(set_of(NUMBER)).accepts(
        "[9007199254740992, 9007199254740993, 0.3, 0.30000000000000004]"
    )


@pytest.mark.parametrize("digits", ["0.1" + "0" * 30, "0.0" + "9" * 30])
def test_a_fraction_stops_where_it_could_only_round_to_a_repeat(digits):
    constraint = localgen.json_schema(set_of(NUMBER | {"minimum": 0, "maximum": 1}))
    stop = constraint.explain(f"[0.1, {digits}").offset
    assert 15 < stop - len("[0.1, ") < 22
    text = f"[0.1, {digits}"[:stop]
    assert len(set(json.loads(text + spell(VOCABULARY, fed(constraint, VOCABULARY, text).completion()).decode()))) == 2


PAIRS = [{"a": a, "b": b} for a in (True, False) for b in (1, 12)]


@pytest.mark.parametrize(
    ("schema", "values"),
    [
        (set_of(record(a=BOOLEAN, b={"enum": [1, 12]})), arrangements(PAIRS, range(5))),
        (
            set_of(set_of({"enum": [1, 2]}), minItems=2, maxItems=4),
            arrangements(arrangements([1, 2], range(3)), (2, 3, 4)),
        ),
        (
            set_of({"enum": [1, 12, "a", "ab"]}, contains=STRING, minContains=2, maxItems=3),
            [chosen for chosen in arrangements([1, 12, "a", "ab"], (2, 3)) if {"a", "ab"} <= set(chosen)],
        ),
        (
            set_of({"enum": [1, 2, 12]}, prefixItems=[{"enum": [1, 2]}, {"const": 1}], minItems=2),
            [[2, 1], [2, 1, 12]],
        ),
        (
            {"anyOf": [set_of({"enum": [1, 2]}), {"type": "array", "items": {"const": 1}, "maxItems": 3}]},
            [*arrangements([1, 2], range(3)), [1, 1], [1, 1, 1]],
        ),
    ],
)
def test_masks_equal_brute_force(schema, values):
    assert_masks_match(localgen.json_schema(schema), VOCABULARY, dumps(values))


@pytest.mark.parametrize("seed", range(30))
def test_random_finite_sets_equal_brute_force(seed):
    random_sets.check_finite(seed)


@pytest.mark.parametrize("seed", range(20))
def test_random_nested_sets_agree_with_jsonschema(seed):
    random_sets.check_open(seed)


def test_the_last_value_is_forced():
    constraint = localgen.json_schema(set_of({"enum": ["red", "green", "blue"]}))
    assert fed(constraint, VOCABULARY, '["red", "blue",').forced_bytes() == b' "green"]'


def test_a_completion_takes_the_shortest_values_that_are_left():
    constraint = localgen.json_schema(set_of(INTEGER | {"minimum": 0}, minItems=120))
    assert sorted(map(len, map(str, json.loads(constraint.example())))) == [1] * 10 + [2] * 90 + [3] * 20
    optional = record(a=BOOLEAN, b=STRING) | {"properties": {"a": BOOLEAN, "b": STRING, "c": STRING}}
    assert localgen.json_schema(set_of(optional, minItems=2), "compact").example() == (
        '[{"a":true,"b":""},{"a":true,"b":"a"}]'
    )


def test_sets_nested_twenty_deep():
    constraint = localgen.json_schema(nested(INTEGER, 20, minItems=1))
    assert constraint.example() == "[" * 20 + "0" + "]" * 20
    validator = oracles.validator_for(constraint.schema)
    assert work(lambda: oracles.assert_valid(validator, random_walk(constraint, VOCABULARY, 0, steps=200))) < 2_000_000


def test_sets_that_need_two_sets_each_compile():
    constraint = localgen.json_schema(nested(BOOLEAN, 5, minItems=2))
    oracles.assert_valid(oracles.validator_for(constraint.schema), constraint.example())


def test_a_tree_of_sets_takes_linear_work():
    def tree(depth, name="n"):
        return {"name": name, "children": [tree(depth - 1, name) for name in "ab"] if depth else []}

    def cost(depth):
        matcher = constraint.compile(VOCABULARY).matcher()
        return work(
            lambda: [(allowed(matcher, VOCABULARY), matcher.advance(b)) for b in dumps([tree(depth)])[0].encode()]
        )

    constraint = localgen.json_schema(record(name=STRING, children=set_of(SELF)))
    assert cost(7) < 6 * cost(5)  # Four times as many nodes.
    assert not constraint.accepts(json.dumps({"name": "", "children": [tree(4), tree(4)]}))


def test_sets_of_nothing_but_sets():
    constraint, deep = localgen.json_schema(set_of(SELF)), "[" * 5000 + "]" * 5000
    assert constraint.accepts("[[[[[]], []]]]") and not constraint.accepts("[[[[[]], [[]]]]]")
    assert constraint.accepts(f"[{deep}, [{deep}]]") and not constraint.accepts(f"[{deep}, {deep}]")


@pytest.mark.parametrize(
    ("items", "make"),
    [
        (record(name=STRING, age=INTEGER, city=STRING), lambda n: {"name": f"n{n}", "age": n % 90, "city": "c"}),
        (STRING | {"maxLength": 40}, lambda n: f"key{n}"),
        (NUMBER, lambda n: n + 0.5),
        (set_of(INTEGER), lambda n: [n % 7, n + 7]),
    ],
)
def test_item_500_costs_what_item_5_does(items, make):
    constraint = localgen.json_schema(set_of(items))
    matcher, costs = fed(constraint, VOCABULARY, "["), []

    def take(text):
        for byte in text.encode():
            allowed(matcher, VOCABULARY)
            matcher.advance(byte)

    machine = constraint.compile(VOCABULARY)._linked.current[1]
    for number in range(100, 600):
        text = json.dumps(make(number)) + ", "
        if number in (105, 599):
            costs.append((work(lambda text=text: take(text)), machine.memory()))
        else:
            [matcher.advance(byte) for byte in text.encode()]
    (early_work, early_memory), (late_work, late_memory) = costs
    assert late_work < 3 * early_work and late_memory < 2 * early_memory


def test_a_long_item_adds_nothing_to_the_constraint():
    constraint, long = localgen.json_schema(set_of(STRING)), json.dumps("ab" * 10_000)
    assert constraint.accepts('["a", "b"]')
    before = memory(constraint)
    assert constraint.accepts(f'[{long}, "a"]') and not constraint.accepts(f"[{long}, {long}]")
    assert memory(constraint) - before < 50_000


def test_an_inner_set_with_contains():
    schema = set_of(record(roles=set_of(STRING, contains={"const": "user"})))
    constraint = localgen.json_schema(schema, **EVERY_SPELLING)
    assert constraint.accepts('[{"roles": ["user", "admin"]}, {"roles": ["user", "editor"]}]')
    assert not constraint.accepts('[{"roles": ["user", "admin"]}, {"roles": ["user", "admin"]}]')


def test_answers_do_not_depend_on_earlier_texts():
    texts = ['[{"a": 1, "b": 2}, {"b": 3, "a": 1}]', '[{"b": 2, "a": 1}, {"a": 1, "c": 1.0}]', '[{"a": 1.0}, {"a": 1}]']
    used = localgen.json_schema(set_of({"type": "object"}))
    for text in texts + texts[::-1]:
        fresh = localgen.json_schema(set_of({"type": "object"}))
        assert used.accepts(text) == fresh.accepts(text) == (text != texts[2])
        for end in range(1, len(text) - 3, 3):
            masks = [allowed(fed(each, VOCABULARY, text[:end]), VOCABULARY).tolist() for each in (used, fresh)]
            assert masks[0] == masks[1]


@pytest.mark.parametrize("items", [{"enum": ["é", "a", 1]}, record(x={"enum": ["é", "a", "b"]})])
def test_a_vocabulary_that_spells_too_few_values_is_refused_at_once(items):
    vocabulary = oracles.byte_vocabulary(without="é".encode())
    assert len(json.loads(random_walk(localgen.json_schema(set_of(items, minItems=2)), vocabulary, 0))) == 2
    with pytest.raises(localgen.ConstraintError, match=r"enough different items.*U\+00E9"):
        localgen.json_schema(set_of(items, minItems=3)).compile(vocabulary)


def test_forks_keep_their_own_values():
    trunk = fed(localgen.json_schema(set_of(INTEGER)), VOCABULARY, str(list(range(100)))[:-1] + ", ")
    forks = {number: trunk.fork() for number in (200, 300)}
    for number, fork in forks.items():
        [fork.advance(byte) for byte in f"{number}, 200".encode()]
    assert not forks[200].allows(ord("]")) and forks[300].allows(ord("]"))


def test_the_orders_of_many_keys_are_not_tried_one_by_one():
    item = record(**{f"k{number}": {"const": 1} for number in range(30)}, last=BOOLEAN)
    constraint = localgen.json_schema(set_of(item, minItems=2), **EVERY_SPELLING)
    assert work(lambda: constraint.explain(constraint.example()[:-1] + ",")) < 5_000_000
    assert constraint.explain(constraint.example()[:-1] + ",").found == ","
