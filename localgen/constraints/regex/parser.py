"""Parses regular expressions: ECMA-262's, with the extras of Python's that do not clash."""

import re
import unicodedata

from localgen.constraints.regex import charsets, tree
from localgen.constraints.regex.charsets import CharSet
from localgen.constraints.regex.scanner import SIMPLE_QUANTIFIERS, Scanner
from localgen.constraints.regex.tree import Ahead, Alternatives, Behind, Chars, Expression, Sequence
from localgen.kernel import spend

_COUNTS = re.compile(r"\{([0-9]+)(?:(,)([0-9]*))?\}")
_COUNTS_FROM_ZERO = re.compile(r"\{()(,)([0-9]*)\}")
_GROUP_NAME = re.compile(r"\?P?<[^\W\d][\w$]*>")
_FLAGS = re.compile(r"\?([aimsux]*)(?:-([imsx]+))?([:)])")
_COMMENT = re.compile(r"\?#[^)]*\)")
_IGNORED = re.compile(r"(?:[ \t\n\r\f\v]|#[^\n]*)+")
_PROPERTY = re.compile(r"\{(\^?)([\w =&.-]{1,80})\}|()([A-Z])", re.ASCII)
_POSIX_CLASS = re.compile(r"\[:(alnum|alpha|blank|cntrl|digit|graph|lower|print|punct|space|upper|xdigit):\]")
_HEX = re.compile(r"[xu]\{([0-9a-fA-F]{1,6})\}|x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})")
_LOW_SURROGATE = re.compile(r"\\u([dD][c-fC-F][0-9a-fA-F]{2})")
_OCTAL = re.compile(r"0[0-7]{0,2}|[1-3][0-7]{2}")
_CONTROL = re.compile(r"c([A-Za-z])")
_NAMED_CHAR = re.compile(r"N\{([^}]+)\}")
_SIMPLE_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "f": "\f", "v": "\v"}
_INLINE_FLAGS = {re.IGNORECASE: "i", re.MULTILINE: "m", re.DOTALL: "s", re.VERBOSE: "x"}
_NO_BACKREFERENCES = "backreferences are not supported: they do not describe a regular language"


def parse_regex(source: str, *, ecma: bool = False, start: int = 0, end: int | None = None) -> Expression:
    r"""With `ecma`, `.`, `\s`, `[]` and `{,n}` mean what they do in JavaScript, as JSON Schema requires."""
    return RegexParser(source, start, end, ecma).parse()


def with_inline_flags(pattern: re.Pattern[str], *, ascii_too: bool = False) -> str:
    flags = "".join(letter for flag, letter in _INLINE_FLAGS.items() if pattern.flags & flag)
    flags += "a" if ascii_too and pattern.flags & re.ASCII else ""
    return f"(?{flags}){pattern.pattern}" if flags else pattern.pattern


def word_boundary(wanted: bool, word: CharSet = charsets.WORD) -> Expression:
    other = charsets.inverse(word)
    after_word = Sequence([Behind(word, False), Ahead(Chars(word), negated=wanted)])
    return Alternatives([after_word, Sequence([Behind(other, True), Ahead(Chars(word), negated=not wanted)])])


class RegexParser(Scanner):
    flag_syntax = _FLAGS

    def __init__(self, source: str, start: int, end: int | None, ecma: bool) -> None:
        super().__init__(source, start, end)
        self.ecma = ecma
        self.flags: frozenset[str] = frozenset()
        self.line_end = charsets.ECMA_LINE_END if ecma else charsets.of("\n")

    def parse(self) -> Expression:
        branches: list[list[Expression]] = [[]]
        enclosing: list[tuple[list[list[Expression]], frozenset[str], str, int]] = []
        while self._skip_ignored():
            at, character = self.at, self.next()
            if character == "|":
                branches.append([])
            elif character == "(":
                flags = self.flags
                if (kind := self._group_kind(at)) is not None:
                    enclosing.append((branches, flags, kind, at))
                    self.check_depth(len(enclosing), at)
                    branches = [[]]
            elif character == ")":
                if not enclosing:
                    raise self.error("this ')' closes no group", at)
                body = tree.alternatives(branches)
                branches, self.flags, kind, opened = enclosing.pop()
                branches[-1].append(self._quantified(self._group(kind, body, opened)))
            else:
                branches[-1].append(self._quantified(self._atom(character, at)))
        if enclosing:
            raise self.error("this '(' is never closed", enclosing[-1][3])
        return tree.alternatives(branches)

    def _skip_ignored(self) -> bool:
        if "x" in self.flags:
            self.match(_IGNORED)
        return self.at < self.end

    def _group_kind(self, at: int) -> str | None:
        """None for what only looks like a group: a comment, or flags for the rest of the enclosing one."""
        if self.peek() != "?" or self.match(_GROUP_NAME):
            return ""
        for kind in ("?=", "?!", "?<=", "?<!"):
            if self.take(kind):
                return kind
        if self.match(_COMMENT):
            return None
        if found := self.match(self.flag_syntax):
            self.flags = self.flags.union(found[1]).difference(found[2] or "")
            return "" if found[3] == ":" else None
        if self.take("?P="):
            raise self.error(_NO_BACKREFERENCES, at)
        raise self.error(f"the group {self.source[at : at + 3]!r} is not supported", at)

    def _group(self, kind: str, body: Expression, at: int) -> Expression:
        if not kind:
            return body
        if "<" not in kind:
            return Ahead(body, negated=kind == "?!")
        options = body.parts if isinstance(body, Alternatives) else [body]
        if not all(isinstance(option, Chars) or option is tree.START for option in options):
            raise self.error("a lookbehind may test only one character", at)
        chars = charsets.union(span for option in options if isinstance(option, Chars) for span in option.chars)
        at_start = tree.START in options
        return Behind(chars, at_start) if kind == "?<=" else Behind(charsets.inverse(chars), not at_start)

    def _quantifier(self) -> tuple[int, int] | None:
        if self.peek() in SIMPLE_QUANTIFIERS:
            return SIMPLE_QUANTIFIERS[self.next()]
        if self.peek() != "{":
            return None
        found = self.match(_COUNTS) or (None if self.ecma else self.match(_COUNTS_FROM_ZERO))
        return self.bounds(found) if found else None

    def _quantified(self, atom: Expression) -> Expression:
        self._skip_ignored()
        if (bounds := self._quantifier()) is None:
            return atom
        if self.peek() == "+":
            raise self.error("possessive repeats are not supported")
        return tree.Repeat(atom, *bounds, lazy=self.take("?"))

    def _atom(self, character: str, at: int) -> Expression:
        if character in "*+?{":
            self.at = at
            if self._quantifier():
                raise self.error("there is nothing here to repeat", at)
            self.next()
        if character == ".":
            return Chars(charsets.EVERYTHING if "s" in self.flags else charsets.inverse(self.line_end))
        if character == "^":
            return Behind(self.line_end, True) if "m" in self.flags else tree.START
        if character == "$":
            return Ahead(Chars(charsets.inverse(self.line_end)), True) if "m" in self.flags else tree.END
        if character == "[":
            return self._class(at)
        if character == "\\" and self.peek() in ("b", "B", "A", "Z", "z"):
            letter = self.next()
            return word_boundary(letter == "b") if letter in "bB" else tree.START if letter == "A" else tree.END
        item = self._escape(at) if character == "\\" else ord(character)
        return Chars(self._cased(((item, item),) if isinstance(item, int) else item))

    def _cased(self, chars: CharSet) -> CharSet:
        spend(len(chars) * 10)
        if "i" not in self.flags:
            return chars
        spend(100 if len(chars) == 1 and chars[0][1] - chars[0][0] < 0x80 else 20_000)
        return charsets.in_any_case(chars)

    def _class(self, opened: int) -> Chars:
        negated = self.take("^")
        ranges: list[tuple[int, int]] = []
        first = self.at
        while self.peek() != "]" or (self.at == first and not self.ecma):
            at, low = self.at, self._class_item(opened)
            items = [low]
            if self.peek() == "-" and not self.source.startswith("-]", self.at, self.end):
                self.next()
                high = self._class_item(opened)
                if isinstance(low, int) and isinstance(high, int):
                    if low > high:
                        raise self.error(f"the range {self.source[at : self.at]!r} runs backwards", at)
                    items = [((low, high),)]
                else:
                    items = [low, ord("-"), high]
            for item in items:
                ranges.extend(((item, item),) if isinstance(item, int) else item)
        self.next()
        chars = self._cased(charsets.union(ranges))
        return Chars(charsets.inverse(chars) if negated else chars)

    def _class_item(self, opened: int) -> int | CharSet:
        if not self.ecma and (found := self.match(_POSIX_CLASS)):
            return charsets.intersection(
                charsets.unicode_property(f"posix_{found[1]}") or charsets.unicode_property(found[1]) or (),
                ((0, 0x7F),),
            )
        at, character = self.at, self.next()
        if not character:
            raise self.error("this '[' is never closed", opened)
        if character != "\\":
            return ord(character)
        return 0x08 if self.take("b") else self._escape(at)

    def _escape(self, at: int) -> int | CharSet:
        if found := self.match(_HEX):
            code = int(found[found.lastindex or 0], 16)
            if 0xD800 <= code <= 0xDBFF and (low := self.match(_LOW_SURROGATE)):
                return 0x10000 + (code - 0xD800 << 10) + int(low[1], 16) - 0xDC00
            if code > charsets.LAST_CHAR:
                raise self.error(f"there is no character U+{code:X}", at)
            return code
        if found := self.match(_OCTAL):
            return int(found[0], 8)
        if found := self.match(_CONTROL):
            return ord(found[1]) % 32
        if found := self.match(_NAMED_CHAR):
            try:
                return ord(unicodedata.lookup(found[1]))
            except (KeyError, TypeError, UnicodeError):
                raise self.error(f"there is no character named {found[1]!r}", at) from None
        letter = self.next()
        if not letter:
            raise self.error("the pattern ends in a lone backslash", at)
        if letter in "123456789k":
            raise self.error(_NO_BACKREFERENCES, at)
        if letter in "dDwWsSpP":
            chars = self._shorthand(letter.lower(), at)
            return chars if letter.islower() else charsets.inverse(chars)
        if letter == "a" and not self.ecma:
            return 0x07
        if letter.isascii() and letter.isalnum() and letter not in _SIMPLE_ESCAPES:
            raise self.error(f"unknown escape \\{letter}", at)
        return ord(_SIMPLE_ESCAPES.get(letter, letter))

    def _shorthand(self, letter: str, at: int) -> CharSet:
        if letter != "p":
            space = charsets.ECMA_SPACE if self.ecma else charsets.ASCII_SPACE
            return {"d": charsets.DIGIT, "w": charsets.WORD, "s": space}[letter]
        found = self.match(_PROPERTY)
        chars = charsets.unicode_property(found[2] or found[4]) if found else None
        if not found or chars is None:
            raise self.error(f"unknown Unicode property {self.source[at : self.at]}", at)
        spend(len(chars) * 10)
        return charsets.inverse(chars) if found[1] else chars
