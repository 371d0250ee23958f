"""Random nested `uniqueItems` arrays, judged by jsonschema and by brute force.

python -m tests.fuzz.random_sets FIRST_SEED LAST_SEED
"""

import itertools
import json
import random
import sys

import localgen
from tests.constraints import oracles
from tests.constraints.matching.test_masks import assert_masks_match, dumps

# Tokens that run from one item into the next.
WORDS = ("], [", "]]", "], []", "[1]", "1], [1", ", 1", ",1,", ", 12]", "2, ", '", "a', '"a"]', "e}", "e, t", "e, true")
VOCABULARY = oracles.byte_vocabulary(*oracles.JSON_WORDS, *WORDS)

_SCALARS = [1, 12, 2, 0.5, "a", "ab", "", "é", True, None]
_OPEN = [
    *({"type": name} for name in ("string", "integer", "number", "boolean", "object")),
    True,
    {"type": "string", "pattern": "^[ab]{0,2}$"},
    {"type": "string", "maxLength": 1},
    {"type": "integer", "minimum": 0, "maximum": 2},
    {"type": "number", "minimum": 0, "maximum": 1},
    {"type": "number", "minimum": 1, "maximum": 2, "multipleOf": 0.5},
    {"type": "object", "propertyNames": {"enum": ["a", "b"]}, "additionalProperties": {"const": 1}},
    {"$ref": "#"},
]
_STYLES = [{}, {"whitespace": "compact", "key_order": "any"}, {"whitespace": "indent"}, oracles.EVERY_SPELLING]
_MOST_VALUES = 400


def _scalars(generator):
    return {"enum": generator.sample(_SCALARS, generator.randint(1, 3))}


def _schema(generator, depth, leaf):
    kind = generator.choice(["leaf", "set", "set", "list", "object", "union"]) if depth else "leaf"
    if kind == "leaf":
        return leaf(generator)
    if kind == "union":
        return {"anyOf": [_schema(generator, depth - 1, leaf) for _ in range(2)]}
    if kind == "object":
        properties = {name: _schema(generator, depth - 1, leaf) for name in ["a", "b"][: generator.randint(1, 2)]}
        required = [name for name in properties if generator.random() < 0.7]
        return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
    return _array(generator, depth, leaf, unique=kind == "set")


def _array(generator, depth, leaf, unique=True):
    schema = {"type": "array", "items": _schema(generator, depth - 1, leaf), "uniqueItems": unique}
    if generator.random() < 0.4:
        schema["minItems"] = generator.randint(1, 3)
    if not unique or generator.random() < 0.4:
        schema["maxItems"] = max(schema.get("minItems", 0), generator.randint(1, 3 if unique else 2))
    if (extra := generator.random()) < 0.15:
        schema["prefixItems"] = [_schema(generator, depth - 1, leaf) for _ in range(generator.randint(1, 2))]
    elif extra < 0.35:
        schema["contains"] = generator.choice([schema["items"], {"type": ["string", "array"]}, {"type": "number"}])
        schema |= generator.choice([{}, {"minContains": 2}, {"maxContains": 1}])
    return schema


def _candidates(schema):
    """Every value of a finite schema, and others too. Raises OverflowError if they are too many."""
    if "enum" in schema:
        return schema["enum"]
    if "anyOf" in schema:
        return _distinct(value for option in schema["anyOf"] for value in _candidates(option))
    if "properties" in schema:
        members = [[{}, *({key: v} for v in _candidates(inner))] for key, inner in schema["properties"].items()]
        return _distinct({k: v for part in parts for k, v in part.items()} for parts in itertools.product(*members))
    items = _distinct(v for inner in [schema["items"], *schema.get("prefixItems", [])] for v in _candidates(inner))
    sizes = range(schema.get("maxItems", len(items)) + 1)
    return _distinct(list(chosen) for size in sizes for chosen in itertools.product(items, repeat=size))


def _distinct(values):
    if len(listed := list(itertools.islice(values, _MOST_VALUES))) == _MOST_VALUES:
        raise OverflowError
    return list({json.dumps(value): value for value in listed}.values())


def _constraint(schema, **options):
    """None if it is one of the combinations that are refused."""
    try:
        return localgen.json_schema(schema, **options)
    except localgen.ConstraintError as error:
        if "cannot be enforced" not in str(error):
            raise
        return None


def check_finite(seed):
    """Every mask after every prefix, against the list of all valid texts."""
    generator = random.Random(seed)
    while True:
        schema = _array(generator, generator.randint(1, 3), _scalars)
        try:
            values = list(filter(oracles.validator_for(schema).is_valid, _candidates(schema)))
        except OverflowError:
            continue
        if len(values) > 2 and (constraint := _constraint(schema)):
            return assert_masks_match(constraint, VOCABULARY, dumps(values))


def _with_repeats(generator, value):
    if isinstance(value, dict):
        return {key: _with_repeats(generator, member) for key, member in generator.sample([*value.items()], len(value))}
    if not isinstance(value, list) or not value:
        return value
    items = [_with_repeats(generator, item) for item in value]
    return [*items, _with_repeats(generator, generator.choice(value))] if generator.random() < 0.4 else items


def _echo(generator, constraint, value, at_each_step):
    """Writes as much of a text with repeats as is allowed, and finishes it the matcher's way."""
    matcher, text = constraint.compile(VOCABULARY).matcher(), b""
    for byte in value.encode()[: generator.randint(len(value) // 2, len(value))]:
        if not matcher.allows(byte):
            break
        matcher.advance(byte)
        text += bytes([byte])
        if generator.random() < 30 / len(value):
            at_each_step(matcher, oracles.allowed(matcher, VOCABULARY), text)
    return (text + oracles.spell(VOCABULARY, matcher.completion())).decode()


def check_open(seed):
    """Walks with no dead end and valid results, masks that agree with `allows`, and no valid text refused."""
    generator, constraint = random.Random(seed), None
    while not constraint:
        schema = _array(generator, generator.randint(1, 3), lambda g: g.choice([_scalars(g), g.choice(_OPEN)]))
        style = generator.choice(_STYLES)
        try:
            widest, constraint = _constraint(schema, **oracles.EVERY_SPELLING), _constraint(schema, **style)
        except localgen.ConstraintError:  # No value fits.
            continue
    validator, stepwise = oracles.validator_for(schema), oracles.assert_mask_is_stepwise(VOCABULARY)
    layout = {"compact": {"separators": (",", ":")}, "indent": {"indent": 2}}.get(style.get("whitespace"), {})

    def check(matcher, tokens, text):
        stepwise(matcher, tokens, text)
        ahead = matcher.fork()
        ahead.advance(token := int(generator.choice(tokens)))
        ending = oracles.spell(VOCABULARY, [token, *ahead.completion()])
        oracles.assert_valid(validator, (text + ending).decode())

    text = oracles.random_walk(constraint, VOCABULARY, seed, 40, check)
    oracles.assert_valid(validator, text)
    for _ in range(3):
        value = _with_repeats(generator, json.loads(text))
        written = json.dumps(value, ensure_ascii=False, **layout)
        assert not widest or widest.accepts(written) == validator.is_valid(oracles.exact_json(written)), written
        oracles.assert_valid(validator, _echo(generator, constraint, written, check))


if __name__ == "__main__":
    for number in range(int(sys.argv[1]), int(sys.argv[2]) + 1):
        print(number, end="\r")
        check_finite(number)
        check_open(number)
