r"""Parses a pattern as one of the two engines that Pydantic uses would: Rust's regex crate, or Python's `re`.

What one class or escape matches is asked of the engine itself, so its Unicode version, its case folding and its
syntax inside brackets all hold: `\w`, `[[:alpha:]]`, `[\pL&&[^a-z]]`.
"""

import re
import warnings
from collections.abc import Iterator
from functools import lru_cache

from localgen.constraints.regex import charsets, tree
from localgen.constraints.regex.charsets import CharSet
from localgen.constraints.regex.parser import RegexParser, word_boundary
from localgen.constraints.regex.tree import Ahead, Behind, Chars, Expression, Repeat, Sequence
from localgen.kernel import spend

ENGINES = ("rust-regex", "python-re")

_COST_OF_ASKING = 200_000
_SURROGATES = ((0xD800, 0xDFFF),)
_ESCAPE = re.compile(r"\\(?:[pPxuUN]\{[^}]*\}|[pP].|x..|u.{4}|U.{8}|0[0-7]{0,2}|[1-3][0-7]{2}|[^1-9])", re.DOTALL)
_PLAIN_CLASS = re.compile(r"\[\^?(?:\w-\w|[\w.,:;/@#%+*=!?' ])+-?\]", re.ASCII)
_POSIX_CLASS = re.compile(r"\[:\^?[a-z]+:\]")
_OPENING = re.compile(r"\[\^?\]?")
_RUST_EDGE = re.compile(r"\\(?:(<|b\{start\})|>|b\{end\})")
_RUST_FLAGS = re.compile(r"\?([imsuxU]*)(?:-([imsuxU]+))?([:)])")


def parse_for_engine(source: str, engine: str, asked: set[str] | None = None) -> Expression:
    """Patterns that share `asked` pay once for each class that the engine is asked about."""
    return _EngineParser(source, engine == "rust-regex", set() if asked is None else asked).parse()


class _EngineParser(RegexParser):
    def __init__(self, source: str, rust: bool, asked: set[str]) -> None:
        super().__init__(source, 0, None, ecma=False)
        self.rust = rust
        self._asked = asked
        if rust:
            self.flags, self.flag_syntax = frozenset("u"), _RUST_FLAGS

    def _atom(self, character: str, at: int) -> Expression:
        if character == "$" and "m" not in self.flags and not self.rust and "(?!" in self.source:
            # Python's also holds before a final newline. Leaving that out is safe, except under a negation.
            return Ahead(Sequence([Repeat(Chars(charsets.of("\n")), 0, 1), tree.END]), negated=False)
        plain = "i" not in self.flags and "x" not in self.flags
        if character == "[" and not (plain and _PLAIN_CLASS.match(self.source, at)):
            self.at = at
            self._skip_class(at)
        elif character == "\\":
            if (boundary := self._boundary(at)) is not None:
                return boundary
            escape = _ESCAPE.match(self.source, at)
            if not escape or (self.peek() not in "dDwWsSpP" and ("i" not in self.flags or self.peek() in "AZz")):
                return super()._atom(character, at)
            self.at = escape.end()
        elif "i" not in self.flags or character.lower() == character.upper():
            return super()._atom(character, at)
        return Chars(self._matched_by(self.source[at : self.at], at))

    def _boundary(self, at: int) -> Expression | None:
        if self.rust and (edge := _RUST_EDGE.match(self.source, at)):
            self.at, word, starts = edge.end(), self._matched_by(r"\w", at), bool(edge[1])
            before = Behind(charsets.inverse(word) if starts else word, starts)
            return Sequence([before, Ahead(Chars(word), negated=not starts)])
        return word_boundary(self.next() == "b", self._matched_by(r"\w", at)) if self.peek() in ("b", "B") else None

    def _skip_class(self, opened: int) -> None:
        self.match(_OPENING)
        depth = 1
        while depth:
            if self.rust and self.match(_POSIX_CLASS):
                continue
            if self.rust and self.match(_OPENING):
                depth += 1
            elif not (character := self.next()):
                raise self.error("this '[' is never closed", opened)
            elif character == "\\":
                self.next()
            elif character == "]":
                depth -= 1

    def _matched_by(self, atom: str, at: int) -> CharSet:
        flags = "".join(sorted(self.flags & set("aix"))) + ("-u" if self.rust and "u" not in self.flags else "")
        pattern = f"(?{flags}:{atom})"
        if pattern not in self._asked:
            self._asked.add(pattern)
            spend(_COST_OF_ASKING)
        if (chars := (_ask_rust if self.rust else _ask_python)(pattern)) is None:
            raise self.error(f"{atom!r} is not valid here", at)
        spend(len(chars) * 10)
        return chars


@lru_cache(maxsize=256)
def _ask_python(atom: str) -> CharSet | None:
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            runs = re.compile(f"{atom}+")
    except re.error:
        return None
    return tuple((run.start(), run.end() - 1) for run in runs.finditer(charsets.every_character()))


@lru_cache(maxsize=256)
def _ask_rust(atom: str) -> CharSet | None:
    """The crate can be reached only through a validator, which says yes or no. So the characters are bisected."""
    from pydantic_core import SchemaError, SchemaValidator, core_schema

    try:
        any_of, all_of = (
            SchemaValidator(core_schema.str_schema(pattern=pattern)).isinstance_python
            for pattern in (atom, rf"\A{atom}+\z")
        )
    except SchemaError:
        return None
    characters = charsets.every_character()

    def runs(low: int, high: int) -> Iterator[tuple[int, int]]:
        if all_of(text := characters[low : high + 1]):
            yield low, high
        elif any_of(text):
            yield from runs(low, middle := (low + high) // 2)
            yield from runs(middle + 1, high)

    return charsets.union(run for span in charsets.inverse(_SURROGATES) for run in runs(*span))
