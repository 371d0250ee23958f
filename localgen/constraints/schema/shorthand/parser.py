"""From the shorthand to JSON Schema. docs/constraints.md gives its form."""

import difflib
import re
from typing import Any

from localgen.constraints.schema.read.keywords import FREEFORM
from localgen.constraints.schema.shorthand.two_words import doubt_about, is_one_name
from localgen.errors import ConstraintError
from localgen.kernel import spend_freely

Schema = dict[str, Any]

_TYPES: dict[str, Schema] = {
    name: schema
    for names, schema in (
        ("str string text", {"type": "string"}),
        ("int integer", {"type": "integer"}),
        ("float number num decimal double", {"type": "number"}),
        ("bool boolean", {"type": "boolean"}),
        ("date", {"type": "string", "format": "date"}),
        ("time", {"type": "string", "format": "time-local"}),
        ("datetime date-time timestamp", {"type": "string", "format": "date-time-local"}),
        ("email", {"type": "string", "format": "email"}),
        ("url uri", {"type": "string", "format": "uri"}),
        ("uuid", {"type": "string", "format": "uuid"}),
        ("list array", {"type": "array", "items": {"type": "string"}}),
    )
    for name in names.split()
}
_MARK = "freeform"
_DEEPEST = 32
_PUNCTUATION = r"""\s,;:?|\[\]{}()<>"“”=，、；：？"""
NAME = re.compile(rf"[^{_PUNCTUATION}'./\\*+#!^$-][^{_PUNCTUATION}./\\*+!^]*")
_WORD = re.compile(rf"[^{_PUNCTUATION}]+")
_SECOND_WORD = re.compile(r"[^\S\n]+(\w+)(?![\w-]|[^\S\n]*\|)")
_QUOTED = re.compile(r""""((?:[^"\\\n]|\\.)*+)"|'([^'\n]*)'|“([^”\n]*)”""")
_BLANKS = re.compile(r"[^\S\n]*(?:(?<!\S)#[ \t][^\n]*)?")
_GAP = re.compile(r"(?:[\s,;，、；]|#[^\n]*)*+")
_FIELD_END = re.compile(r"[,;，、；\n}\]]|\Z")
_IN_PROSE = re.compile(r"\([^()\n]*\)|\[[^\[\]\n]*\]|\{[^{}\n]*\}|(?<=\d),(?=\d)|(?P<end>[,;，、；\n}\]]|\Z)")
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,17})(\.[0-9]*[1-9])?")


class Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._at = 0
        self._depth = 0
        self._is_trial = False
        self.has_types = False
        """Whether a type or a question mark was met."""
        self.warnings: list[str] = []

    def schema(self) -> Schema:
        schema = self._fields()
        if self._at < len(self._text):
            raise self._error(f"this {self._text[self._at]} closes nothing")
        return schema

    def _fields(self) -> Schema:
        properties: Schema = {}
        while self._match(_GAP) and self._text[self._at : self._at + 1] not in ("", "}", "]"):
            start = self._at
            name, schema = self._heading()
            if name in properties:
                raise self._error(f"the field {name!r} appears twice", start)
            if self._take(":：") and (description := self._description(start)):
                schema["description"] = description
            if not self._is_at_end_of_field():
                raise self._unexpected("a comma")
            properties[name] = schema
        if not properties:
            raise self._unexpected("a field's name")
        return {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}

    def _heading(self) -> tuple[str, Schema]:
        """A field, up to its description."""
        name, second = self._quoted(), None
        if name is None:
            if not (word := self._match(NAME)):
                raise self._unexpected("a field's name")
            name = word[0]
            if self._text[self._at : self._at + 1] in (".", "/"):
                raise self._unexpected("the end of a name")
            second = _SECOND_WORD.match(self._text, self._at)
        is_nullable, is_free = self._take("?？"), self._take_mark()
        if self._is_at_end_of_field() or self._peek("?？"):
            schema = None
        elif self._peek(":："):
            schema = self._type_after_colon(name)
        else:
            schema = self._type(name)
        if second:
            self._mind_two_words(name, second)
        is_free |= self._take_mark()
        is_nullable |= self._take("?？")
        self.has_types |= is_nullable or is_free or schema is not None
        schema = schema or {"type": "string"}
        return name, (_nullable(schema) if is_nullable else schema) | ({FREEFORM: True} if is_free else {})

    def _mind_two_words(self, name: str, second: re.Match[str]) -> None:
        if doubt := doubt_about(name, second[1]):
            if is_one_name(name, second[1]) and not self._is_trial:
                raise self._error(doubt, second.start(1))
            self.warnings.append(doubt)

    def _type_after_colon(self, name: str) -> Schema | None:
        """As in "age: int". Anything else after a colon is a description."""
        colon = self._at
        self._take(":：")
        if not self._peek("[{") and (word := _WORD.match(self._text, self._at)):
            is_choice = self._text[word.end() :].lstrip(" ").startswith("|")
            if not is_choice and word[0].lower() not in (*_TYPES, "optional"):
                self._at = colon
                return None
        try:
            schema = self._type(name)
            if self._is_at_end_of_field() or self._peek(":："):
                return schema
        except ConstraintError:
            if self._text[colon + 1 :].lstrip().startswith(("{", "[")):
                raise
        self._at = colon
        return None

    def _type(self, name: str) -> Schema:
        self._match(_BLANKS)
        start = self._at
        if self._take("{"):
            self._descend()
            schema = self._fields()
            self._close("}", start)
        elif self._take("["):
            schema = {"type": "array", "items": self._bracketed(name, "]", start)}
        else:
            schema = self._word_or_choice(name)
        while self._text.startswith("[]", self._at):
            schema, self._at = {"type": "array", "items": schema}, self._at + 2
        return _nullable(schema) if self._take("?？") else schema

    def _bracketed(self, name: str, closer: str, opening: int) -> Schema:
        self._descend()
        self._match(_GAP)
        inner = {"type": "string"} if self._peek(closer) else self._type(name)
        self._match(re.compile(r"\s*"))
        self._close(closer, opening)
        return inner

    def _word_or_choice(self, name: str) -> Schema:
        start = self._at
        options = [self._option()]
        while self._take("|"):
            options.append(self._option())
        present = [(text, is_bare) for text, is_bare in options if not is_bare or text.lower() not in ("null", "none")]
        named = [text.lower() for text, is_bare in present if is_bare and text.lower() in _TYPES]
        if len(options) == 1 and options[0][1]:
            return self._named_type(options[0][0], name, start)
        if len(named) == len(present) == 1:
            return _nullable(_TYPES[named[0]])
        if len(named) == len(present) or len(options) == 1:
            advice = "put a colon before a description" if len(options) == 1 else "put options in quotes"
            raise self._error(f"a field has one type, or two or more options; {advice}", start)
        # "none" is an everyday option, unlike "null" and Python's None.
        values = [None if is_bare and text in ("null", "None") else text for text, is_bare in options]
        if all(is_bare and (text in ("null", "None") or _NUMBER.fullmatch(text)) for text, is_bare in options):
            return {"enum": [text and (float(text) if "." in text else int(text)) for text in dict.fromkeys(values)]}
        return {"enum": list(dict.fromkeys(values))}

    def _named_type(self, word: str, name: str, start: int) -> Schema:
        lower = word.lower()
        if lower in ("list", "array", "optional") and self._text[self._at : self._at + 1] in ("[", "<"):
            closer, self._at = "]" if self._text[self._at] == "[" else ">", self._at + 1
            inner = self._bracketed(name, closer, self._at - 1)
            return _nullable(inner) if lower == "optional" else {"type": "array", "items": inner}
        if lower in _TYPES:
            return dict(_TYPES[lower])
        if lower in ("object", "dict") or self._text[:start].rstrip().endswith("["):
            advice = "the fields of an object stand in braces, as in [{name, count int}]"
        else:
            advice = f"for a name of two words write {name}_{word}, and put a colon before a description"
        raise self._error(f"{word!r} is not a type; {_suggestion(word) or advice}", start)

    def _option(self) -> tuple[str, bool]:
        """Its text, and whether it has no quotes."""
        if (quoted := self._quoted()) is not None:
            return quoted, False
        if not (word := self._match(_WORD)):
            raise self._unexpected("a type or an option")
        return word[0], True

    def _description(self, field_start: int) -> str:
        start = self._at
        if (quoted := self._quoted()) is not None and self._is_at_end_of_field():
            return quoted
        clause = start
        for found in _IN_PROSE.finditer(self._text, start):
            if found["end"] is None:
                continue
            if found["end"] in ("", "\n", "}", "]") or self._starts_field(found.end()):
                self._at = found.start()
                break
            self._refuse_near_field(clause, found.start(), is_last=False, is_first=clause == start)
            clause = found.end()
        has_own_line = "\n" in self._text.strip() and not self._text[:field_start].rpartition("\n")[2].strip()
        self._refuse_near_field(clause, self._at, is_last=not has_own_line, is_first=clause == start)
        return self._text[start : self._at].strip().rstrip(",;")

    def _starts_field(self, at: int) -> bool:
        """Whether what follows a comma in a description is plainly the next field."""
        trial = Parser(self._text)
        trial._at, trial._depth, trial._is_trial = at, self._depth, True
        try:
            trial._heading()
        except ConstraintError:
            return trial._depth > self._depth  # A fault within brackets.
        return trial._peek(":：") or (trial.has_types and trial._is_at_end_of_field())

    def _refuse_near_field(self, start: int, end: int, *, is_last: bool, is_first: bool) -> None:
        """A clause of a description that may be meant as a field."""
        clause = self._text[start:end]
        words, start = clause.partition(":")[0].split(), end - len(clause.lstrip())
        if is_first or not words or not NAME.fullmatch(words[0]):
            return
        if len(words) == 2 and (advice := _suggestion(words[1].rstrip("?"), cutoff=0.85)):
            raise self._error(f"{words[1]!r} is not a type; {advice} If it is description, put that in quotes", start)
        if len(words) == 1 and is_last:
            raise self._error(
                f"{words[0]!r} could be a field or part of the description; "
                f"write '{words[0]} str', or put the description in quotes",
                start,
            )

    def _descend(self) -> None:
        self._depth += 1
        if self._depth > _DEEPEST:
            raise self._error("the schema is nested too deeply")

    def _close(self, closer: str, opening: int) -> None:
        if not self._take(closer):
            is_list = closer == "]" and self._at < len(self._text)
            advice = "; a list has one type, such as [str] or [{name, count int}]" if is_list else ""
            raise self._error(f"this {self._text[opening]} is not closed{advice}", opening)
        self._depth -= 1

    def _match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        spend_freely(30)
        found = pattern.match(self._text, self._at)
        self._at = found.end() if found else self._at
        return found

    def _peek(self, characters: str) -> bool:
        self._match(_BLANKS)
        return self._at < len(self._text) and self._text[self._at] in characters

    def _take(self, characters: str) -> bool:
        is_there = self._peek(characters)
        self._at += is_there
        return is_there

    def _take_mark(self) -> bool:
        self._match(_BLANKS)
        word = _WORD.match(self._text, self._at)
        return bool(word and word[0].lower() == _MARK and self._match(_WORD))

    def _quoted(self) -> str | None:
        self._match(_BLANKS)
        found = self._match(_QUOTED)
        return None if found is None else re.sub(r'\\(["\\])', r"\1", found[found.lastindex or 0])

    def _is_at_end_of_field(self) -> bool:
        self._match(_BLANKS)
        return bool(_FIELD_END.match(self._text, self._at))

    def _unexpected(self, expected: str) -> ConstraintError:
        found = self._text[self._at :].partition("\n")[0][:20]
        advice = "; put quotes around a name or an option that has blanks or punctuation" if found else ""
        return self._error(f"expected {expected} but found {repr(found) if found else 'the end'}{advice}")

    def _error(self, reason: str, at: int | None = None) -> ConstraintError:
        before = self._text[: self._at if at is None else at]
        return ConstraintError(reason, line=before.count("\n") + 1, column=len(before) - before.rfind("\n"))


def _nullable(schema: Schema) -> Schema:
    if "enum" in schema:
        return schema | {"enum": list(dict.fromkeys([*schema["enum"], None]))}
    return schema | {"type": [schema["type"], "null"]} if isinstance(schema["type"], str) else dict(schema)


def _suggestion(word: str, cutoff: float = 0.8) -> str:
    known, word = [*_TYPES, _MARK], word.lower()
    swapped = [name for name in known if sorted(name) == sorted(word) and name[0] == word[0]]
    near = swapped or difflib.get_close_matches(word, known, n=1, cutoff=cutoff)
    return f"did you mean {near[0]!r}?" if near else ""
