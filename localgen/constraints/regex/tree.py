"""The expressions that regexes and grammars are parsed into."""

from collections.abc import Iterator
from dataclasses import dataclass

from localgen.constraints.regex.charsets import EVERYTHING, CharSet
from localgen.errors import ConstraintError
from localgen.kernel import UNBOUNDED, spend_freely

DEEPEST_NESTING = 256
LONGEST_SOURCE = 2_000_000


@dataclass(eq=False, slots=True)
class Chars:
    chars: CharSet


@dataclass(eq=False, slots=True)
class Text:
    text: str


@dataclass(eq=False, slots=True)
class Sequence:
    parts: "list[Expression]"


@dataclass(eq=False, slots=True)
class Alternatives:
    parts: "list[Expression]"


@dataclass(eq=False, slots=True)
class Repeat:
    body: "Expression"
    least: int
    most: int
    lazy: bool = False
    """That changes which match is found, not which texts match."""


@dataclass(eq=False, slots=True)
class Ahead:
    body: "Expression"
    negated: bool


@dataclass(eq=False, slots=True)
class Behind:
    """Holds after one of `chars` and, if `at_start`, before the first character."""

    chars: CharSet
    at_start: bool


@dataclass(eq=False, slots=True)
class Terminal:
    """A /regex/ in a grammar. Its anchors and lookaheads see no further than it does."""

    body: "Expression"


@dataclass(eq=False, slots=True)
class Placed:
    source: str
    offset: int

    def error(self, reason: str) -> ConstraintError:
        line = self.source.count("\n", 0, self.offset) + 1
        return ConstraintError(reason, line=line, column=self.offset - self.source.rfind("\n", 0, self.offset))


@dataclass(eq=False, slots=True)
class RuleReference(Placed):
    name: str


@dataclass(eq=False, slots=True)
class TokenReference(Placed):
    spelling: str | None
    ids: CharSet
    negated: bool


Expression = (
    Chars | Text | Sequence | Alternatives | Repeat | Ahead | Behind | Terminal | RuleReference | TokenReference
)

START = Behind((), at_start=True)
END = Ahead(Chars(EVERYTHING), negated=True)


def sequence(parts: list[Expression]) -> Expression:
    return parts[0] if len(parts) == 1 else Sequence(parts)


def alternatives(branches: list[list[Expression]]) -> Expression:
    return sequence(branches[0]) if len(branches) == 1 else Alternatives([sequence(parts) for parts in branches])


def walk(root: Expression) -> Iterator[Expression]:
    stack = [root]
    while stack:
        spend_freely(10)
        yield (node := stack.pop())
        if isinstance(node, Sequence | Alternatives):
            stack.extend(reversed(node.parts))
        elif isinstance(node, Repeat | Ahead | Terminal):
            stack.append(node.body)


def without_direct_recursion(name: str, body: Expression) -> Expression:
    """Rewrites `r ::= r a | b r | c` as `b* c a*`, which makes most lists regular."""

    def is_self(part: Expression) -> bool:
        return isinstance(part, RuleReference) and part.name == name

    before: list[Expression] = []
    core: list[Expression] = []
    after: list[Expression] = []
    for branch in body.parts if isinstance(body, Alternatives) else [body]:
        parts = branch.parts if isinstance(branch, Sequence) and branch.parts else [branch]
        if is_self(parts[0]):
            after.append(Sequence(parts[1:]))
        elif is_self(parts[-1]):
            before.append(Sequence(parts[:-1]))
        else:
            core.append(branch)
    if not before and not after:
        return body
    return Sequence(
        [Repeat(Alternatives(before), 0, UNBOUNDED), Alternatives(core), Repeat(Alternatives(after), 0, UNBOUNDED)]
    )
