"""Parses llama.cpp's GBNF, with underscores in names and /regex/ terminals added."""

import re
from dataclasses import dataclass

from localgen.constraints.regex import charsets, tree
from localgen.constraints.regex.parser import parse_regex
from localgen.constraints.regex.scanner import SIMPLE_QUANTIFIERS, Scanner
from localgen.constraints.regex.tree import Expression
from localgen.errors import ConstraintError
from localgen.kernel import spend_freely

_NAME = re.compile(r"[A-Za-z0-9_-]+")
_SPACE = re.compile(r"(?:[ \t]+|#[^\r\n]*)*+")
_SPACE_AND_LINES = re.compile(r"(?:[ \t\r\n\ufeff]+|#[^\r\n]*)*+")
_RULE_HEAD = re.compile(r"[A-Za-z0-9_-]+[ \t]*::=")
_GBNF_LINE = re.compile(r"^[ \t]*+<?[\w-]++>?\s*+::=", re.MULTILINE)
_OTHER_NOTATIONS = {
    "ANTLR": re.compile(r"^(?:lexer |parser )?grammar \w+;", re.MULTILINE),
    "Lark": re.compile(
        r"^[ \t]*+(?:[?!]?\w++(?:\.-?\d+)?[ \t]*+:(?![:=])|%(?:import|ignore|llguidance)\b)", re.MULTILINE
    ),
    "a PEG": re.compile(r"^[ \t]*+\w++[ \t]*+<-", re.MULTILINE),
    "EBNF": re.compile(r"^[ \t]*+[\w-]++[ \t]*+=.*;[ \t]*+$", re.MULTILINE),
}
_COUNTS = re.compile(r"\{\s*([0-9]+|(?=,))\s*(?:(,)\s*([0-9]*)\s*)?\}")
_HEX = re.compile(r"x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})")
_TOKEN_IDS = re.compile(r"<\[([0-9]{1,9}(?:-[0-9]{1,9})?(?:,[0-9]{1,9}(?:-[0-9]{1,9})?)*)\]>")
_TOKEN_SPELLING = re.compile(r"<(?!\[)[^>\n]*>")
_REGEX = re.compile(r"/((?:\\.|\[(?:\\.|[^\]\\\n])*+\]|[^/\\\n])*+)/")
_PLAIN_RUN = re.compile(r'[^"\\]+')
_ESCAPES = {"t": "\t", "r": "\r", "n": "\n", "\\": "\\", '"': '"', "[": "[", "]": "]", "-": "-"}


@dataclass(eq=False, slots=True)
class Definition(tree.Placed):
    name: str
    body: Expression
    label: str = ""
    """What users are told in place of the name."""
    is_fragment: bool = False
    """Of a terminal, and so never a rule of the kernel's."""


def parse_gbnf(source: str) -> list[Definition]:
    parser = _GbnfParser(source)
    try:
        return parser.definitions()
    except ConstraintError:
        for notation, sign in _OTHER_NOTATIONS.items() if not _GBNF_LINE.search(source) else ():
            if found := sign.search(source):
                advice = 'where a rule is written like root ::= "a" other*'
                advice = "unless you use localgen.lark or --lark" if notation == "Lark" else advice
                raise parser.error(
                    f"this looks like {notation}; localgen reads GBNF, {advice}", found.start()
                ) from None
        raise


class _GbnfParser(Scanner):
    def definitions(self) -> list[Definition]:
        result = []
        while self.match(_SPACE_AND_LINES) and self.peek():
            at = self.at
            if not (name := self.match(_NAME)):
                raise self.error(f"expected the name of a rule, not {self.peek()!r}")
            self.match(_SPACE)
            if not self.take("::="):
                raise self.error(
                    f"expected '::=' after {name[0]!r}; to go on with a rule on a new line, use parentheses"
                )
            result.append(Definition(self.source, at, name[0], self._body()))
        return result

    def _body(self) -> Expression:
        branches: list[list[Expression]] = [[]]
        enclosing: list[tuple[list[list[Expression]], int]] = []
        stacked = 0
        while True:
            spend_freely(60)
            self.match(_SPACE_AND_LINES if enclosing or not branches[-1] else _SPACE)
            at = self.at
            if not enclosing and self.peek() in ("\r", "\n"):
                self.match(_SPACE_AND_LINES)
                if self.peek() != "|":
                    break
            if not self.peek() or (self.source[at - 1] in "\r\n \t" and _RULE_HEAD.match(self.source, at)):
                if branches[-1] and self.peek() and not enclosing:
                    raise self.error("each rule begins on a line of its own")
                break
            if bounds := self._quantifier():
                if not branches[-1]:
                    raise self.error("there is nothing here to repeat", at)
                stacked += 1
                self.check_depth(len(enclosing) + stacked, at)
                branches[-1][-1] = tree.Repeat(branches[-1][-1], *bounds)
                continue
            stacked = 0
            if self.take("|"):
                branches.append([])
            elif self.take("("):
                enclosing.append((branches, at))
                self.check_depth(len(enclosing), at)
                branches = [[]]
            elif self.take(")"):
                if not enclosing:
                    raise self.error("this ')' closes no group", at)
                group = tree.alternatives(branches)
                branches = enclosing.pop()[0]
                branches[-1].append(group)
            else:
                branches[-1].append(self._atom())
        if enclosing:
            raise self.error("this '(' is never closed", enclosing[-1][1])
        return tree.alternatives(branches)

    def _quantifier(self) -> tuple[int, int] | None:
        if self.peek() in SIMPLE_QUANTIFIERS:
            return SIMPLE_QUANTIFIERS[self.next()]
        if self.peek() != "{":
            return None
        if not (found := self.match(_COUNTS)):
            raise self.error("expected {m}, {m,} or {m,n}")
        return self.bounds(found)

    def _atom(self) -> Expression:
        at = self.at
        if found := self.match(_NAME):
            return tree.RuleReference(self.source, at, found[0])
        if found := self.match(_REGEX):
            return tree.Terminal(parse_regex(self.source, start=found.start(1), end=found.end(1)))
        if self.peek() in "<!":
            return self._token()
        match self.next():
            case '"':
                return self._literal(at)
            case "[":
                return self._class(at)
            case ".":
                return tree.Chars(charsets.EVERYTHING)
            case "/":
                raise self.error("this /regex/ is never closed", at)
            case other:
                raise self.error(f"unexpected {other!r}", at)

    def _literal(self, opened: int) -> Expression:
        pieces = []
        while not self.take('"'):
            run = self.match(_PLAIN_RUN)
            pieces.append(run[0] if run else self._character(opened))
        return tree.Text("".join(pieces))

    def _class(self, opened: int) -> Expression:
        negated, ranges = self.take("^"), []
        while not self.take("]"):
            at = self.at
            low = high = ord(self._character(opened))
            if not self.source.startswith("-]", self.at) and self.take("-"):
                high = ord(self._character(opened))
            if low > high:
                raise self.error(f"the range {self.source[at : self.at]!r} runs backwards", at)
            ranges.append((low, high))
        chars = charsets.union(ranges)
        return tree.Chars(charsets.inverse(chars) if negated else chars)

    def _character(self, opened: int) -> str:
        at, character = self.at, self.next()
        if not character:
            raise self.error(f"this {self.source[opened]!r} is never closed", opened)
        if character != "\\":
            return character
        if found := self.match(_HEX):
            return chr(min(int(found[found.lastindex or 0], 16), charsets.LAST_CHAR))
        if (letter := self.next()) not in _ESCAPES:
            raise self.error(f"unknown escape \\{letter}", at)
        return _ESCAPES[letter]

    def _token(self) -> Expression:
        at, negated = self.at, self.take("!")
        if found := self.match(_TOKEN_SPELLING):
            return tree.TokenReference(self.source, at, found[0], (), negated)
        if not (found := self.match(_TOKEN_IDS)):
            raise self.error("expected a token such as <think>, <[12]> or <[1,5-9]>", at)
        ranges = [(int(part.split("-")[0]), int(part.split("-")[-1])) for part in found[1].split(",")]
        if any(low > high for low, high in ranges):
            raise self.error("a range of token ids runs backwards", at)
        return tree.TokenReference(self.source, at, None, charsets.union(ranges), negated)
