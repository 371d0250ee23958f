"""The parts of a call, as tokens and constraints for one model."""

import functools
import json
import re
from collections.abc import Mapping
from typing import Any

from localgen.constraints import Constraint, grammar
from localgen.constraints.schema.framing import framed
from localgen.decoding.request import CallSetup, ModelResources
from localgen.errors import ConstraintError
from localgen.tools.definitions import Tool
from localgen.tools.forms import CallForm

_MARKER = re.compile(r"<[^<>]+>|\[[^][]+\]")
_LEAD = re.compile(r" ?[^\w\s<>\]]*\Z")  # It may share a token with the name, as in `=get`.
_NUMBER = re.compile(r"\b0\b")  # Of the first call, where the model counts its calls: `functions.book:0`.


class CallPlan:
    """A call is written in four parts: a fixed head, the name, the arguments, and a fixed tail.

    The two constraints take in as much of the form's text as they can, so that the model keeps its usual tokens.
    Raises ConstraintError if the form cannot express these tools.
    """

    def __init__(self, resources: ModelResources, form: CallForm, tools: dict[str, Tool], recover: bool | None) -> None:
        self.form, self.tools = form, tools
        self._resources, self._options = resources, {"show_schema": False, "recover": recover}
        self.lead = _LEAD.search(form.opening)[0]  # type: ignore[index]
        while not (form.next_opening or form.opening).endswith(self.lead):
            self.lead = self.lead[1:]
        self._middle = form.middle.rstrip(" ")
        self.before = form.middle.removeprefix(self._middle)
        self.after, *rest = self._split(form.closing)
        self.tail = self.encode("".join(rest))
        if not self._middle and any(other.startswith(name) and other != name for name in tools for other in tools):
            raise ConstraintError("nothing marks the end of a name")
        if form.tags and (not self.after or any(self._split(tag)[1:] for tag in form.tags)):
            raise ConstraintError("a tag is a control token")
        schemas = {name: tool.listed_parameters if form.tags else tool.parameters for name, tool in tools.items()}
        self.arguments = {
            name: self._setup(framed(schema, self.before, self.after, form.tags)) for name, schema in schemas.items()
        }
        for setup in self.arguments.values():
            setup.has_lists = False  # Models write a call on one line.
        self.names = self.naming(list(tools))

    def encode(self, text: str) -> list[int]:
        """For the chat template's own text."""
        return self._resources.tokenizer.encode(text, None, continues=True) if text else []

    def head(self, opening: str) -> str:
        return opening.removesuffix(self.lead)

    def lead_length(self, tokens: list[int]) -> int | None:
        """How many of the last `tokens` lead to an answer and not to a call. None if they are not there."""
        rest, count = self.form.instead_of.encode(), 0
        while rest and count < len(tokens):
            count += 1
            if not rest.endswith(spelling := self._resources.tokenizer.spelling(tokens[-count])):
                return None
            rest = rest.removesuffix(spelling)
        return None if rest else count

    def naming(self, names: list[str]) -> CallSetup:
        special = self._resources.vocabulary.special
        parts = self._split(self._middle)
        middle = [f"<[{special[part]}]>" if index % 2 else _numbered(part) for index, part in enumerate(parts)]
        source = f"root ::= {_literal(self.lead)} ({' | '.join(map(_literal, names))}) {' '.join(middle)}"
        setup = self._setup(_kept_grammar(source))
        if parts[1:]:  # Recovery reads text, which a control token lacks.
            return CallSetup(self._resources, setup.constraint, self._options | {"recover": False})
        return setup

    def name_in(self, text: str) -> str:
        middle = "".join(self._split(self._middle)[::2])
        ending = "[0-9]+".join(map(re.escape, _NUMBER.split(middle)))
        return re.sub(rf"{ending}\Z", "", text.removeprefix(self.lead), count=1)

    def least(self, name: str) -> int:
        """The tokens of the shortest call of a tool, after its head."""
        return self.naming([name]).shortest + self.arguments[name].shortest

    def likely_shortest(self) -> str:
        return min(self.tools, key=lambda name: self.arguments[name].shortest + self._resources.tokenizer.count(name))

    def _setup(self, constraint: Constraint[Any]) -> CallSetup:
        return CallSetup(self._resources, constraint, self._options)

    def _split(self, text: str) -> list[str]:
        """Text and the names of control tokens, in turns."""
        vocabulary = self._resources.vocabulary
        special: Mapping[str, int] = vocabulary.special
        names = [name for name in _MARKER.findall(text) if name in special and not vocabulary.pieces[special[name]]]
        return re.split(f"({'|'.join(map(re.escape, names))})", text) if names else [text]


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _numbered(text: str) -> str:
    return " [0-9]{1,3} ".join(map(_literal, _NUMBER.split(text)))


@functools.lru_cache(maxsize=256)
def _kept_grammar(source: str) -> Constraint[str]:
    return grammar(source)
