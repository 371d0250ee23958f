"""What the regex and GBNF parsers share: a place in a text, and errors that name it."""

import re

from localgen.constraints.regex import tree
from localgen.errors import ConstraintError
from localgen.kernel import UNBOUNDED, as_count, spend

SIMPLE_QUANTIFIERS = {"*": (0, UNBOUNDED), "+": (1, UNBOUNDED), "?": (0, 1)}


class Scanner:
    def __init__(self, source: str, start: int = 0, end: int | None = None) -> None:
        self.source, self.at = source, start
        self.end = len(source) if end is None else end
        if len(source) > tree.LONGEST_SOURCE:
            raise ConstraintError(f"the text has {len(source):,} characters; the limit is {tree.LONGEST_SOURCE:,}")

    def error(self, reason: str, at: int | None = None) -> ConstraintError:
        return tree.Placed(self.source, self.at if at is None else at).error(reason)

    def peek(self) -> str:
        return self.source[self.at] if self.at < self.end else ""

    def next(self) -> str:
        spend(30)
        character = self.peek()
        self.at += len(character)
        return character

    def take(self, text: str) -> bool:
        found = self.source.startswith(text, self.at, self.end)
        self.at += len(text) * found
        return found

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self.source, self.at, self.end):
            self.at = found.end()
        return found

    def bounds(self, found: re.Match[str]) -> tuple[int, int]:
        """Reads {m}, {m,} or {m,n} from the groups: least, comma, most."""
        least = int((found[1] or "0").lstrip("0")[:30] or "0")
        if found[2] and not found[3]:
            return as_count(least), UNBOUNDED
        most = int(found[3].lstrip("0")[:30] or "0") if found[2] else least
        if least > most:
            raise self.error(f"the minimum {least} is above the maximum {most}", found.start())
        return as_count(least), as_count(most)

    def check_depth(self, depth: int, at: int) -> None:
        if depth > tree.DEEPEST_NESTING:
            raise self.error(f"nested more than {tree.DEEPEST_NESTING} levels deep", at)
