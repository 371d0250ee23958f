"""Fuzzes the constraint parsers and the kernel against independent oracles.

python -m tests.fuzz.constraints [--runs N] [--seed S] [--only NAME]
scripts/sanitize.sh runs this on a kernel built with the address and undefined-behaviour sanitizers.
"""

import argparse
import contextlib
import itertools
import json
import random
import re
import traceback

import localgen
from tests.constraints import oracles
from tests.fuzz.random_schemas import random_schema, random_value

JSON_VOCABULARY = oracles.byte_vocabulary(*oracles.JSON_WORDS)
LETTERS = oracles.byte_vocabulary("aa", "ab", "ba", "a b", "abab", "bb", " a", "a\n", "é", "a" * 13, "ab" * 8)
STYLES = ("inline", "indent", "compact", "flexible")


def _is_refusal(error):
    return "cannot be enforced" in str(error) or "too complex" in str(error)


def schemas(rng):
    """Verdicts equal jsonschema's, every walk ends in a valid document, and no style loses satisfiability."""
    schema = random_schema(rng)
    validator = oracles.validator_for(schema)
    texts = [json.dumps(random_value(rng), ensure_ascii=rng.random() < 0.5) for _ in range(40)]
    valid = {text: validator.is_valid(oracles.exact_json(text)) for text in texts}
    options = {"whitespace": rng.choice(STYLES), "key_order": rng.choice(("schema", "any"))}
    try:
        wide = localgen.json_schema(schema, **oracles.EVERY_SPELLING)
    except localgen.ConstraintError as error:
        assert _is_refusal(error) or not any(valid.values()), (schema, error)
        return
    for text in texts:
        assert wide.accepts(text) == valid[text], (schema, text, valid[text])
    try:
        narrow = localgen.json_schema(schema, **options)
    except localgen.ConstraintError as error:
        assert _is_refusal(error), (schema, options, error)
        return
    for constraint, check in ((wide, None), (narrow, oracles.assert_mask_is_stepwise(JSON_VOCABULARY))):
        try:
            oracles.assert_valid(validator, constraint.example())
            for _ in range(2):
                oracles.assert_valid(validator, constraint.example(rng.randrange(1000)))
                text = oracles.random_walk(constraint, JSON_VOCABULARY, rng.random(), 25, check)
                oracles.assert_valid(validator, text)
        except (AssertionError, localgen.LocalgenError) as error:
            raise AssertionError((schema, constraint is narrow and options, str(error))) from error


def _random_regex(rng, depth):
    if depth == 0 or rng.random() < 0.2:
        atoms = ("a", "b", "a", "b", " ", ".", "[ab]", "[^a]", r"\w", r"\W", r"\s", "", "A", r"\n")
        return rng.choice(
            (r"\b", r"\B", "^", r"\Z", "(?<=a)", "(?<!b)", "(?m:^)", "(?m:$)") if rng.random() < 0.2 else atoms
        )
    first, second = _random_regex(rng, depth - 1), _random_regex(rng, depth - 1)
    repeat = rng.choice(("*", "+", "?", "{2}", "{0,2}", "{1,3}", "{2,}", "*?", "{0,13}"))
    group = rng.choice(("?=", "?!", "?i:", "?s:"))
    return rng.choice(
        (first + second, first + second, f"({first}|{second})", f"({first}){repeat}", f"({group}{first}){second}")
    )


def _texts(alphabet, longest):
    return ["".join(text) for size in range(longest + 1) for text in itertools.product(alphabet, repeat=size)]


def regexes(rng):
    """Verdicts equal those of `re`, as a whole match and as a schema's search."""
    pattern = _random_regex(rng, 3)
    compiled, texts = re.compile(pattern, re.ASCII), _texts("ab \n", 4)[1 if r"\B" in pattern else 0 :]
    for build, spelled, judge in (
        (lambda: localgen.regex(pattern), str, compiled.fullmatch),
        (lambda: localgen.json_schema({"type": "string", "pattern": pattern}), json.dumps, compiled.search),
    ):
        try:
            constraint = build()
        except localgen.ConstraintError as error:
            assert _is_refusal(error) or not any(map(judge, texts)), (pattern, error)
            continue
        for text in texts:
            assert constraint.accepts(spelled(text)) == bool(judge(text)), (pattern, text, constraint.kind)
        walked = oracles.random_walk(constraint, LETTERS, rng.random(), 6, oracles.assert_mask_is_stepwise(LETTERS))
        assert constraint.accepts(walked), (pattern, walked)


def _sentences(rules, longest):
    """Every short sentence, by iterating the rules to their fixed point."""
    known = {name: set() for name in rules}

    def joined(left, right):
        return {a + b for a in left for b in right if len(a + b) <= longest}

    def of(symbol, repeat):
        once = known.get(symbol, {symbol.strip('"')})
        least, most = {"": (1, 1), "?": (0, 1), "*": (0, longest), "+": (1, longest), "{2,3}": (2, 3)}[repeat]
        return set().union(*itertools.islice(itertools.accumulate([once] * most, joined, initial={""}), least, None))

    while True:
        before = sum(map(len, known.values()))
        for name, branches in rules.items():
            for branch in branches:
                *_, texts = itertools.accumulate((of(*part) for part in branch), joined, initial={""})
                known[name] |= texts
        if sum(map(len, known.values())) == before:
            return known["root"]


def grammars(rng):
    """Left-recursive, ambiguous and nullable grammars accept exactly their sentences."""
    names = ("root", "x", "y_z")
    symbols, repeats = (*names, '"a"', '"b"', '"ab"', '"a"'), ("", "", "", "", "", "?", "*", "+", "{2,3}")
    rules = {
        name: [
            [(rng.choice(symbols), rng.choice(repeats)) for _ in range(rng.randrange(4))]
            for _ in range(rng.randint(1, 3))
        ]
        for name in names
    }
    gbnf = "\n".join(
        f"{name} ::= " + " | ".join(" ".join(map("".join, branch)) or '""' for branch in branches)
        for name, branches in rules.items()
    )
    sentences = _sentences(rules, 5)
    try:
        constraint = localgen.grammar(gbnf)
    except localgen.ConstraintError as error:
        assert not sentences, (gbnf, error)
        return
    if sentences:
        assert len(constraint.example()) == min(map(len, sentences)), gbnf
    for text in _texts("ab", 5):
        matcher = constraint.compile(LETTERS).matcher()
        by_tokens = (
            all(matcher.allows(byte) and not matcher.advance(byte) for byte in text.encode()) and matcher.can_finish
        )
        assert constraint.accepts(text) == by_tokens == (text in sentences), (gbnf, text)
    walked = oracles.random_walk(constraint, LETTERS, rng.random(), 3, oracles.assert_mask_is_stepwise(LETTERS))
    assert constraint.accepts(walked), (gbnf, walked)


_SPLINTERS = (
    *'()[]{}|*+?\\"<>!/^$.,:-#\n 09',
    "::=",
    "{9999999999}",
    "\\p{L}",
    "\\u",
    "\ud800",
    "(?<",
    "(?i)",
    "<[1]>",
    "é",
)
_JUNK = (None, True, -1, 1.5, 1e308, 10**30, "", "#", "#/a/0", "%", "http://[", "\ud800", [], [[]], [1], {}, {"a": 1})
_SOURCES = {
    localgen.regex: (r"(?i)^(?P<n>[a-f\d]{2,4})\b(?!x)\p{Lu}?|\x41\u0042+$", r"(?x) [^\W\d] [[:alpha:]]* # name"),
    localgen.grammar: ('root ::= a ("," a){0,3} | <think> !<[3-5]>*\na ::= [^a-c\\]]+ /x(y|z)/ "\\u00e9" # note\n',),
}
_MORE_KEYWORDS = ("$ref", "$id", "id", "$anchor", "$dynamicRef", "$dynamicAnchor", "$schema", "format", "dependencies")


def _damaged_schema(rng):
    schema = random_schema(rng)
    for _ in range(rng.randint(1, 3)):
        holder = schema
        while isinstance(holder, dict | list) and holder:
            key = rng.choice(list(holder)) if isinstance(holder, dict) else rng.randrange(len(holder))
            if rng.random() < 0.4:
                key = rng.choice(_MORE_KEYWORDS) if isinstance(holder, dict) and rng.random() < 0.4 else key
                holder[key] = json.loads(json.dumps(rng.choice(_JUNK)))
                break
            holder = holder[key]
    return schema


def damage(rng):
    """Whatever the input, the outcome is a result or a LocalgenError."""
    build = rng.choice((localgen.regex, localgen.grammar, localgen.json_schema))
    if build is localgen.json_schema:
        source = _damaged_schema(rng)
    else:
        source = rng.choice(_SOURCES[build])
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(source) + 1)
            source = source[:at] + rng.choice(("", *_SPLINTERS)) + source[at + rng.randrange(4) :]
    try:
        with contextlib.suppress(localgen.LocalgenError):
            constraint = build(source)
            vocabulary = oracles.byte_vocabulary("ab", without=rng.randbytes(rng.choice((0, 30))), special=["<think>"])
            assert all(isinstance(note, str) for note in constraint.warnings + constraint.compile(vocabulary).warnings)
            matcher = constraint.compile(vocabulary).matcher()
            for _ in range(12):
                tokens = oracles.allowed(matcher, vocabulary)
                assert len(tokens) and isinstance(matcher.location, str)
                matcher.advance(int(rng.choice(tokens)))
            assert constraint.explain(constraint.example(1)).accepted
            str(constraint.explain("\ud800" + constraint.example()))
    except Exception as error:
        raise AssertionError(ascii(source)) from error


TARGETS = {target.__name__: target for target in (schemas, regexes, grammars, damage)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=TARGETS)
    options = parser.parse_args()
    failures = 0
    for name in [options.only] if options.only else TARGETS:
        for seed in range(options.seed, options.seed + options.runs):
            try:
                TARGETS[name](random.Random(seed))
            except Exception as error:
                failures += 1
                cause = traceback.format_exception(error.__cause__ or error)[-2:]
                print(f"{name}, seed {seed}: {error!s:.900}\n{''.join(cause):.300}", flush=True)
    raise SystemExit(f"{failures} failures" if failures else 0)


if __name__ == "__main__":
    main()
