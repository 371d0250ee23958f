"""Judges that share no code with the engine, and walks that exercise it."""

import json
import random
from decimal import Decimal
from fractions import Fraction
from functools import cache
from itertools import combinations, starmap
from types import SimpleNamespace
from unittest import mock

import jsonschema
import numpy as np
import regex
from jsonschema._utils import equal

import localgen

EVERY_SPELLING = {"whitespace": "flexible", "key_order": "any", "extra_keys": True}
_ECMA_SPACE = r" \t\n\r\f\v\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"


def exact_json(text):
    def no_duplicates(pairs):
        assert len(dict(pairs)) == len(pairs), f"a key twice in {text}"
        return dict(pairs)

    return json.loads(text, parse_float=Decimal, object_pairs_hook=no_duplicates)


def _multiple_of(validator, step, instance, schema):
    if validator.is_type(instance, "number") and Fraction(instance) % Fraction(step):
        yield jsonschema.ValidationError(f"{instance} is no multiple of {step}")


def _unique_items(validator, wanted, instance, schema):
    """jsonschema compares only neighbours after sorting, and so misses the repeat in [[1], [true], [1]]."""
    if wanted and validator.is_type(instance, "array") and any(starmap(equal, combinations(instance, 2))):
        yield jsonschema.ValidationError(f"{instance} has a repeat")


@cache
def _ecma(pattern):
    """Python's shorthand classes and `$` differ from JavaScript's."""
    inside = {r"\d": "0-9", r"\w": "A-Za-z0-9_", r"\s": _ECMA_SPACE}
    outside = {"$": r"\Z", ".": r"[^\n\r\u2028\u2029]"}
    outside |= {name: f"[{chars}]" for name, chars in inside.items()}
    outside |= {name.upper(): f"[^{chars}]" for name, chars in inside.items()}

    def translate(found):
        if found[0].startswith("["):
            return regex.sub(r"\\.", lambda escape: inside.get(escape[0], escape[0]), found[0])
        return outside.get(found[0], found[0])

    return regex.compile(regex.sub(r"\[(?:\\.|[^\]\\])*\]|\\.|[$.]", translate, pattern))


_ECMA_RE = SimpleNamespace(search=lambda pattern, text: _ecma(pattern).search(text))


@cache
def _exact_validator(base):
    def is_integer(checker, value):
        whole = isinstance(value, Decimal) and value == value.to_integral_value()
        return type(value) is int or (whole and base is not jsonschema.Draft4Validator)

    checker = base.TYPE_CHECKER.redefine("integer", is_integer)
    return jsonschema.validators.extend(
        base, {"multipleOf": _multiple_of, "uniqueItems": _unique_items}, type_checker=checker
    )


def validator_for(schema):
    """jsonschema, with exact decimals and formats."""
    schema = json.loads(json.dumps(schema), parse_float=Decimal)
    base = jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)
    if isinstance(schema, dict):
        schema.pop("$schema", None)  # Or a $ref to the root would switch back to the plain validator.
    return _exact_validator(base)(schema, format_checker=jsonschema.Draft202012Validator.FORMAT_CHECKER)


def assert_valid(validator, text):
    with mock.patch("jsonschema._keywords.re", _ECMA_RE), mock.patch("jsonschema._utils.re", _ECMA_RE):
        error = next(validator.iter_errors(exact_json(text)), None)
    assert error is None, f"{text}: {error.message}"


def byte_vocabulary(*words, without=b"", special=()):
    """Single bytes, some words, special tokens, and an end token."""
    pieces = [bytes([byte]) for byte in range(256) if byte not in without]
    pieces += [word if isinstance(word, bytes) else word.encode() for word in words]
    named = {spelling: len(pieces) + offset for offset, spelling in enumerate(special)}
    pieces += [b""] * (len(special) + 1)
    return localgen.Vocabulary(pieces, [len(pieces) - 1], special=named)


def allowed(matcher, vocabulary):
    words = np.full((len(vocabulary) + 31) // 32, 0xFFFFFFFF, np.uint32)
    matcher.fill_mask(words)
    return np.flatnonzero(np.unpackbits(words.view(np.uint8), bitorder="little"))


def fed(constraint, vocabulary, text):
    matcher = constraint.compile(vocabulary).matcher()
    for byte in text.encode():
        matcher.advance(vocabulary.pieces.index(bytes([byte])))
    return matcher


def spell(vocabulary, tokens):
    return b"".join(vocabulary.pieces[token] for token in tokens)


def random_walk(constraint, vocabulary, seed, steps=60, at_each_step=None):
    """Takes tokens from the masks for a while, and then the matcher's own way out."""
    generator, matcher, taken = random.Random(seed), constraint.compile(vocabulary).matcher(), []
    for _ in range(steps):
        tokens = allowed(matcher, vocabulary)
        assert len(tokens), f"a dead end after {spell(vocabulary, taken)}"
        if at_each_step:
            at_each_step(matcher, tokens, spell(vocabulary, taken))
        sample = [int(tokens[generator.randrange(len(tokens))]) for _ in range(40)]
        # Uniform choices would hardly ever leave a string or a run of blanks.
        moving = [token for token in sample if set(vocabulary.pieces[token]) & set(b'",:[]{}')]
        solid = [token for token in sample if not vocabulary.pieces[token].isspace()]
        token = (generator.choice([moving, moving, solid, solid, sample]) or sample)[0]
        if token in vocabulary.end_tokens:
            break
        matcher.advance(token)
        taken.append(token)
    for token in matcher.completion():
        matcher.advance(token)
        taken.append(token)
    assert vocabulary.end_tokens <= set(allowed(matcher, vocabulary))
    return spell(vocabulary, taken).decode()


def assert_mask_is_stepwise(vocabulary):
    """The mask comes from caches and shortcuts; `allows` reads a token's bytes one by one."""

    def check(matcher, tokens, text):
        expected = [token for token in range(len(vocabulary)) if matcher.allows(token)]
        wrong = set(expected) ^ set(tokens.tolist())
        assert not wrong, f"after {text}: {[vocabulary.pieces[token] for token in wrong][:10]}"

    return check


JSON_WORDS = (
    *('{"', '":', '": ', '":"', '": "', '",', '","', '", "', '"}', '"]', '"},', "},{", "}, {", "],[", "[]", "{}", '["'),
    *(
        'a"',
        'a":',
        'b":1,"a"',
        '"a"',
        '"a","a"',
        '"a", "b"',
        '":1,"',
        '"":0,"":',
        "ab",
        "abc",
        " a",
        "1,1",
        "1, 1",
        "1,2",
    ),
    *(
        "true",
        "false",
        "null",
        "null,",
        "12",
        "0.5",
        ".0",
        "e1",
        "-1",
        "1]",
        "1}",
        ", ",
        "  ",
        "\n  ",
        ",\n",
        " ]",
        "\\u",
        "\\u0061",
    ),
    *('\\"', "\\\\", "é", "🦀", b"\xf0\x9f", b"\xa6\x80", b'\xa9"', "a" * 14, "a" * 20 + '"', "1" * 15),
)
