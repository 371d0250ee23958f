"""An object written with tags round each member, and its strings bare: `<parameter=city>Lisbon</parameter>`."""

import functools
import json
import re
from typing import NamedTuple

from localgen.constraints.matching.compiled import CompiledGrammar
from localgen.constraints.regex.parser import parse_regex
from localgen.constraints.regex.to_terms import whole_match
from localgen.constraints.schema.lower.lowering import compile_node, lower_pending, lower_shapes
from localgen.constraints.schema.lower.rules import RuleTable
from localgen.constraints.schema.reduce.algebra import Algebra
from localgen.constraints.schema.reduce.shapes import Node, Shapes
from localgen.errors import ConstraintError
from localgen.kernel import ANY_TEXT, Spelling

_IN_ANY_ORDER = 7  # Each set of written keys takes a rule, so more keys come in the schema's order.
_AS_IN_PYTHON = {"true": "True", "false": "False", "null": "None"}  # Templates print earlier calls so.
_NUMBER = r"-?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?"
_EVERYTHING = r"[\s\S]*"


class Tags(NamedTuple):
    before_key: str
    before_value: str
    after_value: str


class TaggedObject:
    """Raises ConstraintError for a schema that is more than a list of keys, each required or not."""

    def __init__(self, algebra: Algebra, node: Node, tags: Tags) -> None:
        self._algebra, self._tags = algebra, tags
        shape, *others = algebra.shapes(node).objects
        names = dict.fromkeys((*shape.declared, *shape.required))
        has_own_keys = not names and (shape.invited or not shape.lists_keys)
        if others or shape.clauses or has_own_keys or shape.least > len(shape.required) or shape.most < len(names):
            raise ConstraintError("these keys cannot be written as tags")
        self._required = frozenset(shape.required)
        self._members = {
            name: algebra.shapes(shape.value(name, dict(shape.properties), algebra.terms)) for name in names
        }
        self.json_values = {name: _json_values(shapes) for name, shapes in self._members.items()}
        """For each key, a regex of the values that are JSON. Any other is a string."""

    def compile(self, before: str, after: str) -> CompiledGrammar:
        algebra = self._algebra
        rules = RuleTable(algebra, {}, functools.partial(compile_node, algebra))
        members = {name: self._member(rules, name) for name in self._members}
        names, end = list(members), _text(rules, rules.terms.words([after]))

        @functools.cache
        def rest(unwritten: tuple[str, ...]) -> int:
            options = [end] if self._required.isdisjoint(unwritten) else []
            for index, name in enumerate(unwritten):
                skipped = unwritten[:index] if len(names) <= _IN_ANY_ORDER else ()
                options.append(_sequence(rules, members[name], rest(skipped + unwritten[index + 1 :])))
                if len(names) > _IN_ANY_ORDER and name in self._required:
                    break
            return _choice(rules, options)

        root = _sequence(rules, _text(rules, rules.terms.words([before])), rest(tuple(names)))
        lower_pending(rules)
        return CompiledGrammar(algebra.store, rules.grammar, root, rules.labels)

    def _member(self, rules: RuleTable, name: str) -> int:
        terms, tags, shapes = rules.terms, self._tags, self._members[name]
        closing = terms.words([tags.after_value])
        unclear = terms.concat([ANY_TEXT, terms.words([tags.after_value.strip()]), ANY_TEXT])
        if self.json_values[name]:
            unclear = terms.either([unclear, whole_match(terms, parse_regex(self.json_values[name]))])
        bare = [terms.words([_AS_IN_PYTHON[word] for word in sorted(shapes.constants)])]
        for shape in shapes.strings:
            term = shape.language(terms)
            everyday = terms.both([term, shape.preferred])
            bare.append(terms.both([term if terms.is_empty(everyday) else everyday, terms.complement(unclear)]))
        options = [_text(rules, terms.concat([terms.either(bare), closing]))]
        if shapes.constants or shapes.numbers or shapes.arrays or shapes.objects:
            rules.labels[value := rules.grammar.reserve()] = "#"
            lower_shapes(rules, value, Shapes(shapes.constants, shapes.numbers, (), shapes.arrays, shapes.objects))
            options.append(_sequence(rules, value, _text(rules, closing)))
        opening = _text(rules, terms.words([tags.before_key + name + tags.before_value]))
        return _sequence(rules, opening, _choice(rules, options))


def tags_as_json(text: str, tags: Tags, json_values: dict[str, str]) -> str:
    """`text` is the members of a `TaggedObject`, with nothing round them."""
    members, from_python = [], {python: word for word, python in _AS_IN_PYTHON.items()}
    while text:
        name = next(name for name in json_values if text.startswith(tags.before_key + name + tags.before_value))
        text = text[len(tags.before_key + name + tags.before_value) :]
        written = text[: text.index(tags.after_value)]
        if not (json_values[name] and re.fullmatch(json_values[name], written)):
            value = json.dumps(written, ensure_ascii=False)
        elif written in from_python:
            value = from_python[written]
        else:
            value = written = text[: json.JSONDecoder().raw_decode(text)[1]]
        members.append(f"{json.dumps(name, ensure_ascii=False)}: {value}")
        text = text[len(written + tags.after_value) :]
    return f"{{{', '.join(members)}}}"


def _json_values(shapes: Shapes) -> str:
    kinds = [(shapes.numbers, _NUMBER), (shapes.arrays, r"\[" + _EVERYTHING), (shapes.objects, r"\{" + _EVERYTHING)]
    words = [f"{word}|{_AS_IN_PYTHON[word]}" for word in sorted(shapes.constants)]
    return "|".join(words + [pattern for allowed, pattern in kinds if allowed])


def _text(rules: RuleTable, term: int) -> int:
    rules.grammar.text(rule := rules.grammar.reserve(), term, Spelling.RAW)
    return rule


def _sequence(rules: RuleTable, *parts: int) -> int:
    rules.grammar.sequence(rule := rules.grammar.reserve(), parts)
    return rule


def _choice(rules: RuleTable, options: list[int]) -> int:
    rules.grammar.choice(rule := rules.grammar.reserve(), options)
    return rule
