"""A schema's object inside fixed text, as a tool call has it. It is one grammar, so a token may hold some of both."""

import functools
from dataclasses import replace
from typing import Any

from localgen.constraints.constraint import Constraint, Recipe
from localgen.constraints.matching.compiled import CompiledGrammar, Purpose
from localgen.constraints.schema.api import _Schema
from localgen.constraints.schema.lower.tagged import TaggedObject, Tags, tags_as_json
from localgen.constraints.schema.read.references import Documents
from localgen.constraints.schema.reduce.algebra import Algebra
from localgen.constraints.schema.reduce.subschemas import reduce
from localgen.constraints.term_store import TermStore
from localgen.kernel import Spelling

__all__ = ["Tags", "framed"]


def framed(schema: Constraint[Any], before: str, after: str, tags: Tags | None = None) -> Constraint[str]:
    """The value of its text is the object's JSON. `tags` raise ConstraintError if they cannot express the schema."""
    assert isinstance(schema._recipe, _Schema)
    return _framed(schema._recipe, before, after, tags)


@functools.lru_cache(maxsize=256)  # An app offers the same tools again and again.
def _framed(schema: _Schema, before: str, after: str, tags: Tags | None) -> Constraint[str]:
    recipe = _Framed(schema, before, after, tags)
    return Constraint("grammar" if tags else "json_schema", recipe, recipe.json_of)


class _Framed(Recipe):
    is_json = True  # Its source is a schema.

    def __init__(self, schema: _Schema, before: str, after: str, tags: Tags | None) -> None:
        self.source = schema.source
        self._schema, self._before, self._after, self._tags = schema, before, after, tags
        self._json_values: dict[str, str] = {}

    def build(self, store: TermStore, purpose: Purpose) -> CompiledGrammar:
        if self._tags:
            documents = Documents(self.source, self._schema.files)
            algebra = Algebra(store, documents, self._schema.style, reduce)
            tagged = TaggedObject(algebra, algebra.node(documents.root), self._tags)
            self._json_values = tagged.json_values
            return tagged.compile(self._before, self._after)
        compiled = self._schema.build(store, purpose)
        grammar = compiled.grammar
        root, before, after = grammar.reserve(), grammar.reserve(), grammar.reserve()
        grammar.text(before, store.terms.words([self._before]), Spelling.RAW)
        grammar.text(after, store.terms.words([self._after]), Spelling.RAW)
        grammar.sequence(root, [before, compiled.root, after])
        return replace(compiled, root=root, warnings=tuple)

    def json_of(self, text: str) -> str:
        inner = text.removeprefix(self._before).removesuffix(self._after)
        return tags_as_json(inner, self._tags, self._json_values) if self._tags else inner
