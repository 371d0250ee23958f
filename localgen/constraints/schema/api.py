"""`json_schema` and `json_object`: from whatever the caller holds to a constraint."""

import json
import os
import re
import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypeVar, get_origin, overload

from localgen.constraints.constraint import Constraint, Recipe
from localgen.constraints.explanation import Fault
from localgen.constraints.matching.compiled import CompiledGrammar, Purpose
from localgen.constraints.openai import unwrapped_schema
from localgen.constraints.schema import nesting, schema_warnings
from localgen.constraints.schema.documents import Files
from localgen.constraints.schema.faults import find_faults
from localgen.constraints.schema.lower.lowering import compile_node
from localgen.constraints.schema.read import keywords
from localgen.constraints.schema.read.enum_names import EnumNames, NamesToValues
from localgen.constraints.schema.read.references import Documents
from localgen.constraints.schema.read.resolution import resolve
from localgen.constraints.schema.reduce.algebra import Algebra
from localgen.constraints.schema.reduce.subschemas import reduce
from localgen.constraints.schema.shorthand import read_shorthand
from localgen.constraints.schema.style import Style
from localgen.constraints.schema.validation import make_validator
from localgen.constraints.term_store import TermStore
from localgen.errors import ConstraintError, GenerationError
from localgen.files import DataError, parse_data, read_data

T = TypeVar("T")
Whitespace = Literal["inline", "indent", "compact", "flexible"] | Constraint[str]
KeyOrder = Literal["schema", "any"]
TypeHint: TypeAlias = object  # Such as `int | None` or `Literal["a"]`, for which type checkers have no type yet.

_NO_CLASSES = ("NewType", "TypeAliasType")  # By name, since typing and typing_extensions each have their own.
_DATA = (dict, Mapping, bool, list, int, float, bytes, type(None))


@overload
def json_schema(
    schema: type[T],
    whitespace: Whitespace = ...,
    key_order: KeyOrder = ...,
    extra_keys: bool = ...,
    formats: bool = ...,
    *,
    encoding: str | None = ...,
) -> Constraint[T]: ...
@overload
def json_schema(
    schema: Mapping[str, Any] | bool | str | os.PathLike[str] | TypeHint,
    whitespace: Whitespace = ...,
    key_order: KeyOrder = ...,
    extra_keys: bool = ...,
    formats: bool = ...,
    *,
    encoding: str | None = ...,
) -> Constraint[Any]: ...
def json_schema(
    schema: Any,
    whitespace: Whitespace = "inline",
    key_order: KeyOrder = "schema",
    extra_keys: bool = False,
    formats: bool = True,
    *,
    encoding: str | None = None,
) -> Constraint[Any]:
    """The output is JSON that `schema` accepts.

    `schema` is a dict, a bool, JSON or YAML text, a shorthand such as "name, age int?", a Path, or any Python type
    that Pydantic reads. Only a schema given as a Path may refer to files; `encoding` is that of those files that are
    not Unicode.
    `whitespace`, `key_order` and `extra_keys` choose among valid documents.
    """
    style = Style.chosen(whitespace, key_order, extra_keys, formats)
    convert: Callable[[str], Any] = _parse_json
    files = None
    unenforced: tuple[str, ...] = ()
    doubts: list[str] = []
    shorthand = partial(read_shorthand, warn=doubts.extend)
    try:
        if isinstance(schema, os.PathLike):
            files = Files(Path(schema).absolute(), encoding)
            schema = read_data(schema, shorthand, encoding=encoding)
        elif isinstance(schema, str):
            if re.fullmatch(r"(?!.*: )[^{\n]*\.(json|ya?ml)", schema):
                raise ConstraintError(f"{schema!r} is taken as the schema's text; to read a file, pass a pathlib.Path")
            schema = parse_data(schema, shorthand)
        elif not isinstance(schema, dict) and is_python_type(schema):
            from localgen.constraints.schema.python_types import PythonType

            convert = python_type = PythonType(schema)
            schema, unenforced = python_type.schema(style)
        elif not isinstance(schema, _DATA):
            raise ConstraintError(f"expected a schema or a class, not an instance of {type(schema).__name__}")
    except DataError as error:
        where = f" (in {error.file})" if error.file else ""
        raise ConstraintError(error.reason + where, line=error.line, column=error.column) from None
    except RecursionError:
        raise ConstraintError("the schema is nested too deeply") from None
    source = keywords.with_null_types_named(_as_text(unwrapped_schema(schema)))
    return Constraint("json_schema", _Schema(source, style, files, (*unenforced, *doubts)), convert)


def is_python_type(value: object) -> bool:
    return isinstance(value, type) or get_origin(value) is not None or type(value).__name__ in _NO_CLASSES


def json_object(whitespace: Whitespace = "inline") -> Constraint[dict[str, Any]]:
    """The output is any JSON object."""
    return json_schema({"type": "object"}, whitespace)


@dataclass(frozen=True)
class _Schema(Recipe):
    source: str
    style: Style
    files: Files | None
    unenforced: tuple[str, ...] = ()  # Warnings about the Python type or the shorthand that it was made from.
    is_json = True

    def build(self, store: TermStore, purpose: Purpose) -> CompiledGrammar:
        documents = Documents(self.source, self.files)
        algebra = Algebra(store, documents, self.style, reduce)
        compiled = compile_node(algebra, algebra.node(documents.root))
        schema_warnings.check_unreached(algebra)
        compiled.warnings = partial(schema_warnings.warnings, algebra, self.unenforced)
        compiled.resolve = partial(resolve, documents)
        return compiled

    def options(self) -> dict[str, Any]:
        return self.style.options()

    def faults(self, constraint: Constraint[Any], text: str) -> tuple[Fault, ...]:
        def restyled(style: Style) -> Constraint[Any] | None:
            return constraint if style == self.style else _compiled(replace(self, style=style))

        return find_faults(text, self.style, restyled, partial(validator_of, constraint))


def validator_of(constraint: Constraint[Any]) -> Any:
    """A `jsonschema` validator for a constraint that `json_schema` made."""
    recipe = constraint._recipe
    formats = not isinstance(recipe, _Schema) or recipe.style.formats
    has_references = '"$ref"' in constraint.source
    return make_validator(constraint.resolved_schema, _accepts, formats=formats, has_references=has_references)


def _accepts(schema: str, text: str) -> bool:
    constraint = _compiled(_Schema(schema, Style.chosen("flexible", "any", extra_keys=True, formats=True), None))
    return constraint is None or constraint.accepts(text)


@lru_cache(maxsize=32)
def _compiled(recipe: _Schema) -> Constraint[Any] | None:
    try:
        return Constraint("json_schema", recipe, _parse_json)
    except ConstraintError:
        return None


class ByName(Constraint[T]):
    """The twin of a constraint in which enums are written by name. `to_values` turns its texts into the original's."""

    def __init__(self, original: Constraint[T], recipe: _Schema, names: EnumNames) -> None:
        super().__init__(original.kind, replace(recipe, source=_as_text(names.schema())), original._convert)
        self._names = names

    def parse(self, text: str) -> T:
        return super().parse(self.to_values().feed(text))

    def named(self, value: Any) -> Any:
        """A JSON value of the original, as one of the twin."""
        return self._names.named(value, self._names.start)

    def to_values(self) -> NamesToValues:
        return NamesToValues(self._names)


_twins: "weakref.WeakKeyDictionary[Constraint[Any], ByName[Any] | None]" = weakref.WeakKeyDictionary()


def by_name(constraint: Constraint[T], *, saved: bool = False) -> ByName[T] | None:
    """None unless it was made from a Python type with an enum whose values tell a model nothing.

    With `saved`, that type's JSON Schema will do too.
    """
    recipe, is_plain = constraint._recipe, constraint._convert is _parse_json and not saved
    if not isinstance(recipe, _Schema) or is_plain or keywords.NAMES not in recipe.source:
        return None
    if constraint not in _twins:
        names = EnumNames(recipe.source, _canonical)
        _twins[constraint] = ByName(constraint, recipe, names) if names else None
    return _twins[constraint]


def _canonical(value: Any) -> str:
    plain = isinstance(value, int | str | None)
    return json.dumps(value, ensure_ascii=False) if plain else json_schema({"const": value}).example()


def _parse_json(text: str) -> Any:
    try:
        nesting.check_text(text)
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise GenerationError(f"the text cannot be read as JSON: {error}", text=text) from error


def _plain(value: object) -> object:
    if isinstance(value, Decimal) and value.is_finite():
        return int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"{value!r} is not JSON")


_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_plain)


def _as_text(schema: Any) -> str:
    """Also the copy that keeps a constraint immutable."""
    try:
        return nesting.write(schema, _ENCODER.encode)
    except (TypeError, ValueError) as error:
        raise ConstraintError(f"the schema cannot be written as JSON: {error}") from None
    except RecursionError:
        raise ConstraintError("the schema is nested too deeply") from None
