"""The options of `json_schema`, and the blanks that each whitespace style allows."""

from typing import Any, NamedTuple

from localgen import kernel
from localgen.constraints.constraint import Constraint
from localgen.constraints.regex import charsets
from localgen.constraints.regex.parser import parse_regex
from localgen.constraints.regex.to_terms import whole_match
from localgen.errors import ConstraintError

MOST_BLANKS = 128

# After an opening bracket, the comma, the colon, before a closing bracket; and the indent.
_FIXED = {"inline": ("", ", ", ": ", "", 0), "compact": ("", ",", ":", "", 0), "indent": ("\n", ",\n", ": ", "\n", 2)}
_DEFAULTS = {"whitespace": "inline", "key_order": "schema", "extra_keys": False, "formats": True}


class Style(NamedTuple):
    whitespace: str  # The name of a style, or "regex".
    gap_pattern: str
    ordered: bool
    extra_keys: bool
    formats: bool

    @classmethod
    def chosen(cls, whitespace: object, key_order: object, extra_keys: bool, formats: bool) -> "Style":
        pattern = ""
        if isinstance(whitespace, Constraint) and whitespace.kind == "regex":
            pattern, whitespace = whitespace.source, "regex"
        elif whitespace not in (*_FIXED, "flexible"):
            raise ConstraintError(
                f"whitespace is 'inline', 'indent', 'compact', 'flexible' or a localgen.regex(...), not {whitespace!r}"
            )
        if key_order not in ("schema", "any"):
            raise ConstraintError(f"key_order is 'schema' or 'any', not {key_order!r}")
        return cls(str(whitespace), pattern, key_order == "schema", bool(extra_keys), bool(formats))

    def options(self) -> dict[str, Any]:
        """The arguments of `chosen` that do not have their default, as JSON."""
        whitespace = {"regex": self.gap_pattern} if self.whitespace == "regex" else self.whitespace
        chosen = whitespace, "schema" if self.ordered else "any", self.extra_keys, self.formats
        return {name: value for (name, usual), value in zip(_DEFAULTS.items(), chosen, strict=True) if value != usual}

    @property
    def flexible(self) -> bool:
        """Whether every spelling of a value is allowed, rather than one that can be forced."""
        return self.whitespace == "flexible"

    def layout(self, terms: kernel.Terms) -> kernel.Layout:
        if self.whitespace in _FIXED:
            *texts, indent = _FIXED[self.whitespace]
            first, comma, colon, last = (terms.words([str(text)]) for text in texts)
            return kernel.Layout(
                first=first, comma=comma, colon=colon, last=last, empty=kernel.EMPTY_TEXT, indent=int(indent)
            )
        blank = terms.chars(charsets.of(" \t\n\r"))
        gap = terms.repeat(blank, 0, MOST_BLANKS)
        if not self.flexible:
            wanted = whole_match(terms, parse_regex(self.gap_pattern))
            gap = terms.sized(terms.both([wanted, terms.repeat(blank, 0, kernel.UNBOUNDED)]), 0, MOST_BLANKS)
            other = terms.chars(charsets.inverse(charsets.ECMA_SPACE))
            if terms.is_empty(gap) or not terms.is_empty(
                terms.both([wanted, terms.concat([kernel.ANY_TEXT, other, kernel.ANY_TEXT])])
            ):
                raise ConstraintError(
                    f"the whitespace regex {self.gap_pattern!r} must match up to {MOST_BLANKS} blanks and nothing else"
                )
        comma, colon = (terms.concat([gap, terms.words([mark]), gap]) for mark in ",:")
        return kernel.Layout(first=gap, comma=comma, colon=colon, last=gap, empty=gap, indent=0)
