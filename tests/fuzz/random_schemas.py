"""Small random schemas and values that are likely to bear on each other."""

NAMES = ("a", "b", "ab", "c")
PATTERNS = ("^a", "b$", "^[ab]$", "a|c", "^.{2}$", "^(?!a)")
NUMBERS = (-2, -1, 0, 1, 2, 3, 6, 0.5, -0.25, 1.5, 2.0, 10, 1e-05, 1e16, 2.5e20)
TYPES = ("null", "boolean", "integer", "number", "string", "array", "object")


def random_value(rng, depth=2):
    kind = rng.randrange(8 if depth else 4)
    if kind == 0:
        return rng.choice((None, True, False))
    if kind in (1, 2):
        return rng.choice(NUMBERS)
    if kind == 3:
        return rng.choice((*NAMES, "", "abc", "é", 'a"'))
    if kind in (4, 5):
        return [random_value(rng, depth - 1) for _ in range(rng.randrange(4))]
    return {name: random_value(rng, depth - 1) for name in rng.sample(NAMES, rng.randrange(4))}


def random_schema(rng, depth=3, inside=False):
    if rng.random() < 0.08:
        return rng.random() < 0.6
    if inside and rng.random() < 0.05:
        return {"$ref": "#"}

    def member():
        return random_schema(rng, depth - 1, inside=True)

    def same():
        return random_schema(rng, depth - 1)

    def names():
        return rng.sample(NAMES, rng.randint(1, 2))

    def count():
        return rng.randrange(4)

    plain = {
        "type": lambda: rng.choice(TYPES) if rng.random() < 0.7 else rng.sample(TYPES, 2),
        "enum": lambda: [random_value(rng) for _ in range(rng.randint(1, 4))],
        "const": lambda: random_value(rng),
        **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), lambda: rng.choice(NUMBERS)),
        "multipleOf": lambda: rng.choice((2, 3, 0.5, 0.25, 1.5, 10)),
        **dict.fromkeys(("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"), count),
        "pattern": lambda: rng.choice(PATTERNS),
        "required": names,
        "uniqueItems": lambda: True,
        "dependentRequired": lambda: {name: names() for name in names()},
    }
    nested = {
        "properties": lambda: {name: member() for name in names()},
        "patternProperties": lambda: {pattern: member() for pattern in rng.sample(PATTERNS[:4], rng.randint(1, 2))},
        **dict.fromkeys(("additionalProperties", "items", "contains"), member),
        **dict.fromkeys(("unevaluatedProperties", "unevaluatedItems"), member),
        "prefixItems": lambda: [member() for _ in range(rng.randint(1, 2))],
        "propertyNames": lambda: random_schema(rng, 0),
        **dict.fromkeys(("allOf", "anyOf", "oneOf"), lambda: [same() for _ in range(rng.randint(2, 3))]),
        **dict.fromkeys(("not", "if"), same),
        "dependentSchemas": lambda: {rng.choice(NAMES): same()},
    }
    schema = {}
    for _ in range(rng.randint(1, 3)):
        makers = nested if depth > 0 and rng.random() < 0.6 else plain
        keyword = rng.choice(["type", *makers] if makers is plain else list(makers))
        schema[keyword] = makers[keyword]()
    for keyword, companions, make in (
        ("if", ("then", "else"), same),
        ("contains", ("minContains", "maxContains"), count),
    ):
        schema |= {name: make() for name in companions if keyword in schema and rng.random() < 0.6}
    return schema
