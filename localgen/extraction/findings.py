"""The values that are found in a text, in a tree of the answer's shape."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from localgen.extraction.slots import KeyPath, Slot
from localgen.extraction.spans import Span

DOUBTFUL = 0.15

to_json = json.JSONEncoder(ensure_ascii=False).encode


@dataclass(eq=False)
class Finding:
    """One value. Only a quoted one has places."""

    json: str
    score: float
    places: list[Span] = field(default_factory=list)
    """Wherever its words stand in the window, the likeliest first."""
    span: Span | None = None
    warning: str | None = None
    slot: Slot | None = None
    """Of a quoted value."""
    rivals: list["Finding"] = field(default_factory=list)
    is_free: bool = False

    def scored(self, score: float) -> "Finding":
        """A copy, with no rivals."""
        return Finding(self.json, score, self.places, self.span, self.warning, self.slot, [], self.is_free)

    @classmethod
    def unreadable(cls, problem: str) -> "Finding":
        """Words that stand for a value but cannot be read as its type. The answer has null there, and a warning."""
        return cls("null", 0.0, warning=problem)


Tree: TypeAlias = "Finding | dict[str, Tree] | list[Tree] | None"


def leaves(tree: Tree) -> Iterator[Finding]:
    if isinstance(tree, Finding):
        yield tree
    elif tree is not None:
        for branch in tree.values() if isinstance(tree, dict) else tree:
            yield from leaves(branch)


def spans_of(tree: Tree) -> list[Span]:
    return [each.span for each in leaves(tree) if each.span]


def nested(members: Mapping[KeyPath, Tree]) -> Tree:
    top: dict[str | int, Any] = {}
    for path, member in members.items():
        holder = top
        key: str | int = ""
        for step in path:
            holder, key = holder.setdefault(key, {}), step
        holder[key] = member
    tree: Tree = top.get("")
    return tree


def allowed_start(ranked: list[Finding], wanted: int, slot: Slot) -> Tree:
    """The first `wanted` members of a list, or the nearest number of them that its schema allows."""
    sizes = sorted(range(len(ranked) + 1), key=lambda size: abs(size - wanted))
    allowed = (size for size in sizes if slot.accepts(f"[{', '.join(each.json for each in ranked[:size])}]"))
    return [*ranked[: next(allowed, wanted)]]
