"""Has the lark library read a grammar, and gives its faults their places."""

import importlib.resources
import re
from dataclasses import dataclass
from typing import Any

from localgen.constraints.regex import tree
from localgen.constraints.regex.engines import parse_for_engine
from localgen.errors import ConstraintError

_OWN_GRAMMARS = ("common", "python", "unicode", "lark")
_OWN_FOLDER = "<lark>"
_NAMED = re.compile(r"(?:Rule|Terminal) (\w+)|'([^'\n]+)'|[(:] ?(\w+)\)?$")
_PLACE = re.compile(r",? at line (\d+),? column (\d+)")
# For a fault at what a pattern matches.
_ADVICE = {
    "```": "remove the Markdown code fence",
    r"\{\d+(,\d*)?\}": "Lark writes a count of repeats as ~3 or ~2..5",
    r"%(llguidance|json|regex|lark)\b|<[^>\n]+>|\[[^\]\n]*\]:": "this is llguidance's syntax, which Lark lacks",
}


@dataclass
class LarkGrammar:
    source: str
    start: str
    rules: dict[str, list[list[str]]]
    """Lark has written out repeats, optional parts and templates."""
    terminals: dict[str, tree.Expression]
    ignored: list[str]
    spellings: dict[str, str]
    """Of the terminals that stand in a rule without a name."""

    def place(self, name: str) -> tree.Placed:
        return _place(self.source, self.spellings.get(name, name))

    def refusal(self, terminal: str, reason: str) -> ConstraintError:
        return self.place(terminal).error(f"in {self.spellings.get(terminal, terminal)}: {reason}")


def read_lark(source: str, start: str) -> LarkGrammar:
    if len(source) > tree.LONGEST_SOURCE:
        raise ConstraintError(f"the grammar is longer than {tree.LONGEST_SOURCE:,} characters")
    source = source.removeprefix("\ufeff")
    parser = _parser(source, start)
    rules: dict[str, list[list[str]]] = {}
    for rule in parser.rules:
        rules.setdefault(str(rule.origin.name), []).append([str(symbol.name) for symbol in rule.expansion])
    written = {each.name: each.pattern.raw for each in parser.terminals if each.pattern.raw}
    spellings = {name: raw for name, raw in written.items() if raw in source and not _definition(source, name)}
    grammar = LarkGrammar(source, start, rules, {}, list(parser.ignore_tokens), spellings)
    asked: set[str] = set()
    for terminal in parser.terminals:
        try:
            grammar.terminals[terminal.name] = parse_for_engine(terminal.pattern.to_regexp(), "python-re", asked)
        except ConstraintError as error:
            raise grammar.refusal(terminal.name, error.reason) from None
    for name in (name for bodies in rules.values() for body in bodies for name in body):
        if name not in rules and name not in grammar.terminals:
            raise grammar.place(name).error(f"{name} is only declared, so nothing says what text it stands for")
    return grammar


def _parser(source: str, start: str) -> Any:
    import regex
    from lark import Lark, LarkError

    def only_larks_own(folder: str | None, file: str) -> tuple[str, str]:
        """Lark would also look beside the running script. A grammar must not make localgen read files."""
        name = file.removesuffix(".lark")
        if name not in _OWN_GRAMMARS or folder not in (None, _OWN_FOLDER):
            reason = f"only Lark's own grammars can be imported ({', '.join(_OWN_GRAMMARS)}); paste the rules in"
            raise _place(source, re.split(r"[/\\]", name)[0]).error(reason)
        return f"{_OWN_FOLDER}/{file}", importlib.resources.files("lark").joinpath("grammars", file).read_text("utf-8")

    try:
        return Lark(source, start=start, import_paths=[only_larks_own])
    except (re.error, regex.error) as error:
        raise _place(source, getattr(error, "pattern", "")).error(f"the regex is not valid: {error}") from None
    except (LarkError, AssertionError, OverflowError, ValueError) as error:
        raise _placed(error, source, start) from None


def _placed(error: Exception, source: str, start: str) -> ConstraintError:
    reason = str(error).partition("\n")[0].rstrip(": ")
    if found := re.search(r"zero-width.*TerminalDef\('(\w+)', '(.*)'", reason):
        place = _place(source, found[1] if found[1] in source else found[2])
        return place.error("this terminal can be empty, which Lark forbids; make it optional in the rule instead")
    if found := re.search(r"^[ \t]*[\w-]+[ \t]*::=", source, re.MULTILINE):
        return tree.Placed(source, found.start()).error("this looks like GBNF; use localgen.grammar or --grammar")
    if f"NonTerminal({start!r})" in reason and not _definition(source, start):
        return ConstraintError(f"there is no start rule {start!r}", line=1, column=1)
    if found := _PLACE.search(reason):
        line, column = int(found[1]), int(found[2])
        rest = "".join(source.split("\n")[line - 1 : line])[column - 1 :]
        reason = reason[: found.start()] + (f", at {rest[0]!r}" if rest else "")  # It may be one that cannot be seen.
        reason = next((advice for sign, advice in _ADVICE.items() if re.match(sign, rest)), reason)
        return ConstraintError(reason, line=line, column=column)
    named = (name for groups in _NAMED.findall(reason) for name in groups if name and name in source)
    return _place(source, next(named, "")).error(reason)


def _definition(source: str, name: str) -> re.Match[str] | None:
    return re.search(rf"^[ \t?!]*({re.escape(name)})(\{{.*\}})?(\.-?\d+)?[ \t]*:", source, re.MULTILINE)


def _place(source: str, name: str) -> tree.Placed:
    """Lark keeps no places. This is where the name is defined, or else first stands."""
    found = _definition(source, name) or re.search(rf"(?<!\w)({re.escape(name)})(?!\w)", source)
    return tree.Placed(source, found.start(1) if found else 0)
