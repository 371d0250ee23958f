"""Constraints as long, deep or wide as docs/limits.md allows, each with a text that it accepts by construction.

No constraint here accepts that text with a "z" after it. `scale` shrinks the largest sizes.
"""

import json
from collections.abc import Callable
from typing import NamedTuple

import localgen

LONGEST_SOURCE = 2_000_000
DEEPEST_PATTERN = 256
DEEPEST_SCHEMA = 400
LARGEST_MINIMUM = 200_000


class Case(NamedTuple):
    summary: str
    make: Callable[[], localgen.Constraint]
    text: str


def _size(rng, largest):
    """The limit itself, or spread evenly over the top orders of magnitude."""
    return max(1, int(largest ** min(1, rng.uniform(0.5, 1.1))))


def _few(rng, options):
    return rng.sample(options, rng.choice((1, 1, 2, 3)))


def _fill(template, **parts):
    for name, part in parts.items():
        template = template.replace(name, str(part))
    return template


# A part and a text for it. N stands for its number in a chain, and X for what is nested in it.
_REGEX_LINKS = [
    *(("a", "a"), ("a?", "a"), ("a*", ""), ("[ab]", "b"), ("(a|b)", "a"), ("(ab|a)+", "ab"), ("a{0,3}b", "ab")),
    *(("(?=a)a?", "a"), ("(?!z)", ""), ("(?<!z)a", "a"), (r"\ba\b ", "a "), (r"\p{Lu}", "É"), ("(?i:é)", "É")),
    *(("kN", "kN"), ("(kN)?", ""), ("[^z]", "🦀"), ("(?P<gN>a)", "a"), ("(?!N!)b", "b"), ("(?m:$)\n", "\n")),
]
_REGEX_WRAPS = [
    *(("(X)", "X"), ("(X)*", "X"), ("(X)+c", "Xc"), ("(aX|b)", "aX"), ("(X){1,2}", "X"), ("(a|X)?b", "Xb")),
    *(("(?=X)[^z]*", "X"), ("(?!zX)a", "a"), ("(?i:X)", "X"), ("((?<!z)X)+", "X"), ("(X){0,1000}d", "Xd")),
]
_GBNF_LINKS = [
    *(('"a"', "a"), ('"a"?', "a"), ("[ab]*", ""), ('("a" | "b")', "b"), ('"kN"', "kN"), ("/(?=a)[ab]/", "a")),
    *(("pair", "(())"), ("pair?", ""), ('("kN" pair)', "kN()"), ("pair{0,3}", "()"), ("[^z]", "é")),
]
_GBNF_WRAPS = [
    *(("(X)", "X"), ("(X)*", "X"), ('(X)+ "c"', "Xc"), ('("a" X | "b")', "aX"), ("(X){1,2}", "X")),
    *(("(pair X)", "()X"), ('("a" | X)? pair', "X()"), ('("[" X "]" | root "!")', "[X]"), ("(X | pair)", "X")),
]
_PAIR = '\npair ::= "(" pair? ")"'


def _numbered(links, count):
    chosen = (links[number % len(links)] for number in range(count))
    return zip(*((_fill(part, N=n), _fill(text, N=n)) for n, (part, text) in enumerate(chosen)), strict=True)


def _wrapped(wraps, depth, source, text):
    for level in range(depth):
        outer, outer_text = wraps[level % len(wraps)]
        source, text = _fill(outer, X=source), _fill(outer_text, X=text)
    return source, text


def _expression(rng, scale, links, wraps, glue):
    shape, links = rng.choice(("chain", "choice", "nest", "repeat")), _few(rng, links)
    count = _size(rng, scale * LONGEST_SOURCE / max(len(_fill(part, N=99_999)) + 1 for part, _ in links))
    parts, texts = _numbered(links, count if shape in ("chain", "choice") else len(links))
    source, text = glue.join(parts), "".join(texts)
    if shape == "choice":
        source, text = "|".join(parts), texts[-1]
    elif shape == "nest":
        count, links = _size(rng, DEEPEST_PATTERN - 2), _few(rng, wraps)
        source, text = _wrapped(links, count, source, text)
    elif shape == "repeat":
        most = rng.choice((count, count + 1, 10**9, ""))
        source, text = f"({source}){{{rng.choice((0, count))},{most}}}", text * count
        links = source
    return f"{shape} of {count:,}: {links}", source, text


def regexes(rng, scale):
    summary, pattern, text = _expression(rng, scale, _REGEX_LINKS, _REGEX_WRAPS, "")
    pattern, text = f"({pattern});", text + ";"
    if rng.random() < 0.7:
        return Case(summary, lambda: localgen.regex(pattern), text)
    schema = {"type": "string", "pattern": pattern, "maxLength": len(text) + 5}
    return Case(f"in a schema, {summary}", lambda: localgen.json_schema(schema), json.dumps(text, ensure_ascii=False))


def grammars(rng, scale):
    if rng.random() < 0.5:
        summary, body, text = _expression(rng, scale, _GBNF_LINKS, _GBNF_WRAPS, " ")
        gbnf = f'root ::= ({body}) ";"{_PAIR}'
    else:
        count, wraps = _size(rng, scale * LONGEST_SOURCE / 50), _few(rng, _GBNF_WRAPS)
        rules = [f"r{n + 1} ::= {_fill(wraps[n % len(wraps)][0], X=f'r{n}')}" for n in range(count)]
        first = rng.choice(('"a"', '"a" | "<" root', f'"a" | r{count} "a"'))
        gbnf = "\n".join([f'root ::= r{count} ";"', *rules[:: rng.choice((1, -1))], f"r0 ::= {first}"]) + _PAIR
        summary, text = f"{count:,} rules: {wraps}, from {first}", _wrapped(wraps, count, "", "a")[1]
    return Case(summary, lambda: localgen.grammar(gbnf), text + ";")


def _set(items, **keywords):
    return {"type": "array", "items": items, "uniqueItems": True, **keywords}


_NULL = {"type": "null"}
_LEAVES = {  # Each takes a number. The values for two numbers differ.
    "integer": lambda n: ({"type": "integer"}, n),
    "bounded": lambda n: ({"type": "integer", "minimum": n, "maximum": 3 * n}, n),
    "multiple": lambda n: ({"type": "integer", "multipleOf": n + 1}, n + 1),
    "fraction": lambda n: ({"type": "number", "exclusiveMinimum": n}, n + 0.5),
    "const": lambda n: ({"const": f"k{n}"}, f"k{n}"),
    "pattern": lambda n: ({"type": "string", "pattern": f"^k{n}[a-c]*$"}, f"k{n}"),
    "string": lambda n: ({"type": "string", "maxLength": n + 20}, f"k{n}"),
    "email": lambda n: ({"type": "string", "format": "email"}, f"k{n}@example.com"),
    "tagged": lambda n: ({"type": "object", "properties": {"t": {"const": n}}, "required": ["t"]}, {"t": n}),
    "set": lambda n: (_set({"type": "integer"}), [n, -1]),
    "anything": lambda n: ({}, [n]),
}
_SCHEMA_WRAPS = {
    "items": lambda s, v: ({"type": "array", "items": s, "minItems": 1}, [v]),
    "set": lambda s, v: (_set(s), [v]),
    "full set": lambda s, v: (_set(s, minItems=1), [v]),
    "set of two": lambda s, v: (_set({"anyOf": [s, _NULL]}, minItems=2), [v, None]),
    "contains": lambda s, v: ({"type": "array", "contains": s}, [v]),
    "contains one": lambda s, v: ({"type": "array", "contains": s, "maxContains": 1}, [v]),
    "prefixItems": lambda s, v: ({"prefixItems": [s], "unevaluatedItems": False}, [v]),
    "properties": lambda s, v: ({"type": "object", "properties": {"a": s}, "required": ["a"]}, {"a": v}),
    "map": lambda s, v: ({"type": "object", "additionalProperties": s}, {"a": v}),
    "patternProperties": lambda s, v: ({"patternProperties": {"^a": s}, "unevaluatedProperties": False}, {"a": v}),
    "anyOf": lambda s, v: ({"anyOf": [s, _NULL]}, v),
    "oneOf": lambda s, v: ({"oneOf": [s, {"const": "other"}, False]}, v),
    "allOf": lambda s, v: ({"allOf": [s, {"maxProperties": 5}]}, v),
    "not not": lambda s, v: ({"not": {"not": s}}, v),
    "if": lambda s, v: ({"if": s, "else": _NULL}, v),
}


def _keyed(parts):
    return {f"k{n}": part for n, part in enumerate(parts)}


_SCHEMA_SPREADS = {  # Each takes lists of schemas and of their values.
    "properties": lambda s, v: ({"type": "object", "properties": _keyed(s)}, _keyed(v)),
    "required": lambda s, v: ({"properties": _keyed(s), "required": list(_keyed(s))}, _keyed(v)),
    "patternProperties": lambda s, v: ({"patternProperties": {f"^{k}$": x for k, x in _keyed(s).items()}}, _keyed(v)),
    "dependentRequired": lambda s, v: (
        {"properties": _keyed(s), "dependentRequired": {f"k{n}": [f"k{n - 1}"] for n in range(1, len(s))}},
        _keyed(v),
    ),
    "dependentSchemas": lambda s, v: (
        {"dependentSchemas": {k: {"properties": {k: x}} for k, x in _keyed(s).items()}, "required": ["k0"]},
        {"k0": v[0]},
    ),
    "allOf": lambda s, v: ({"allOf": [{"properties": {k: x}} for k, x in _keyed(s).items()]}, _keyed(v)),
    "prefixItems": lambda s, v: ({"prefixItems": s, "minItems": len(s)}, v),
    "anyOf": lambda s, v: ({"anyOf": s}, v[-1]),
    "oneOf": lambda s, v: ({"oneOf": [{"const": x} for x in v]}, v[-1]),
    "enum": lambda s, v: ({"enum": v}, v[-1]),
    "not enum": lambda s, v: ({"not": {"enum": v}}, None),
    "const": lambda s, v: ({"const": v}, v),
    "set of enum": lambda s, v: (_set({"enum": v}), v),
    "set of all of an enum": lambda s, v: (_set({"enum": v}, minItems=len(v)), v),
    "set of anyOf": lambda s, v: (_set({"anyOf": s}), v),
    "set with minItems": lambda s, v: (_set({"type": ["number", "string", "array", "object"]}, minItems=len(v)), v),
    "set of one record": lambda s, v: (_set({"properties": _keyed(s), "required": list(_keyed(s))}), [_keyed(v)]),
    "minItems": lambda s, v: ({"type": "array", "minItems": len(v), "contains": s[0]}, v),
    "minProperties": lambda s, v: ({"type": "object", "minProperties": len(v)}, _keyed(v)),
    "minLength": lambda s, v: ({"type": "string", "pattern": "^(ab)*a?$", "minLength": len(v)}, "ab" * len(v)),
}


def _chain_of_references(wraps, count, schema, value):
    """The value passes through each of them, but Python writes only so many levels."""
    definitions = {"0": schema}
    for n in range(count):
        definitions[str(n + 1)], deeper = wraps[n % len(wraps)]({"$ref": f"#/$defs/{n}"}, value)
        value = deeper if n < 300 else value
    return {"$defs": definitions, "anyOf": [{"$ref": f"#/$defs/{n}"} for n in {count, min(count, 300)}]}, value


def schemas(rng, scale):
    shape, leaves = rng.choice(("spread", "spread", "nest", "references")), _few(rng, list(_LEAVES))
    schema, value = _LEAVES[leaves[0]](7)
    if shape == "spread":
        count, names = _size(rng, scale * LARGEST_MINIMUM), rng.choice(list(_SCHEMA_SPREADS))
        members = [_LEAVES[leaves[n % len(leaves)]](2 * n) for n in range(count)]
        schema, value = _SCHEMA_SPREADS[names](*map(list, zip(*members, strict=True)))
    else:
        names = _few(rng, list(_SCHEMA_WRAPS))
        wraps = [_SCHEMA_WRAPS[name] for name in names]
        if shape == "references":
            count = _size(rng, scale * LARGEST_MINIMUM)
            schema, value = _chain_of_references(wraps, count, schema, value)
        else:
            for level in range(count := _size(rng, DEEPEST_SCHEMA // 2)):
                schema, value = wraps[level % len(wraps)](schema, value)
    options = rng.choice(({}, {"whitespace": "flexible", "key_order": "any"}))
    summary = f"{shape} of {count:,}: {names} around {leaves}, {options}"
    return Case(summary, lambda: localgen.json_schema(schema, extra_keys=True, **options), json.dumps(value))


def texts(rng, scale):
    """Small schemas, and texts that are deep or wide."""
    count, itself = _size(rng, scale * 500_000), {"$ref": "#"}
    numbers = range(count)
    name, schema, write = rng.choice(
        [
            ("deep arrays", True, lambda: "[" * count + "]" * count),
            ("deep objects", True, lambda: '{"a": ' * count + "1" + "}" * count),
            ("deep sets", _set(itself), lambda: "[[], " * count + "[[]]" + "]" * count),
            ("deep twins", _set(True), lambda: str([1, 2]).join(["[" * count, "]" * count])),
            ("keys", {"type": "object"}, lambda: json.dumps(_keyed(numbers))),
            ("keys in a set", _set(True), lambda: json.dumps([_keyed(numbers), _keyed([*numbers, 0])])),
            ("a long key", {"type": "object"}, lambda: json.dumps({"k" * count: 1, "k" * count + "a": 1})),
            ("long items", _set({"type": "string"}), lambda: json.dumps(["é" * count, "é" * count + "a"])),
            ("integers", _set({"type": "integer", "minimum": 0, "maximum": count}), lambda: str(list(numbers))),
            ("fractions", _set({"type": "number"}), lambda: str([n / 7 for n in numbers])),
            ("bits", _set({"items": {"enum": [0, 1]}}), lambda: str([list(map(int, f"{n:b}")) for n in numbers])),
        ]
    )
    return Case(f"{name}, {count:,}", lambda: localgen.json_schema(schema), write())


MAKERS = {maker.__name__: maker for maker in (regexes, grammars, schemas, texts)}
