"""Keeps a validator that rejects one item from costing the whole answer."""

import json
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from localgen.constraints import pointer
from localgen.errors import GenerationError
from localgen.extraction.assembly import Assembly, assemble
from localgen.extraction.findings import Finding, Tree, leaves
from localgen.extraction.slots import KeyPath, Slot, item_of

_MOST_ROUNDS = 4  # A model's own validator runs only once those of its fields pass.


class Validated(NamedTuple):
    made: Assembly
    value: Any
    warnings: list[str]


def validated(tree: Tree, made: Assembly, slot: Slot, parse: Callable[[str], Any]) -> Validated:
    """A rejected field of an item becomes null if it may; otherwise the item is left out.

    Raises the validators' first error if that does not help, or if no item is left.
    """
    first: GenerationError | None = None
    left_out, emptied = list[str](), list[tuple[Finding, KeyPath, str]]()
    for _ in range(_MOST_ROUNDS):
        try:
            value = parse(made.text)
        except GenerationError as error:
            first, dropped = first or error, set[Finding]()
            plain = json.loads(made.text)
            for item, path, message in _rejections(error, plain):
                members = [each for at, each in made.findings.items() if at[: len(item)] == item]
                own = made.findings.get(path)
                if own and path != item and members[1:] and _may_be_null(slot, path):
                    dropped.add(own)
                    note = f"a validator rejects {own.json:.80} ({message}), so it has no value"
                    emptied.append((next(each for each in members if each is not own), path[len(item) :], note))
                else:
                    dropped.update(members)
                    shown = json.dumps(_at(plain, item), ensure_ascii=False)
                    cause = f"a validator rejects {pointer(item)} ({message}), so it was left out"
                    left_out.append(f"{pointer(item[:-1]) or 'the answer'}: {cause}: {shown:.400}")
            made = assemble(tree := _without(tree, dropped), slot)
            if not dropped or made.missing or not made.findings:
                break
        else:
            places = {each: item_of(at) for at, each in made.findings.items()} if emptied else {}
            notes = [f"{pointer(places[kept] + path)}: {note}" for kept, path, note in emptied if kept in places]
            return Validated(made, value, notes + left_out)
    assert first is not None
    raise first


def _rejections(error: GenerationError, plain: Any) -> Iterator[tuple[KeyPath, KeyPath, str]]:
    """The item, the place in it, and the message."""
    import pydantic

    for each in error.__cause__.errors() if isinstance(error.__cause__, pydantic.ValidationError) else ():
        path, value = list[str | int](), plain
        for step in each["loc"]:  # Which also names the members of unions.
            if step in (value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()):
                value = value[step]
                path.append(step)
        if item := item_of(tuple(path)):
            yield item, tuple(path), each["msg"].removeprefix("Value error, ")


def _at(plain: Any, path: KeyPath) -> Any:
    return _at(plain[path[0]], path[1:]) if path else plain


def _may_be_null(slot: Slot, path: KeyPath) -> bool:
    child = slot.child(path[0])
    return child is not None and (_may_be_null(child, path[1:]) if path[1:] else child.nullable)


def _without(tree: Tree, dropped: set[Finding]) -> Tree:
    if isinstance(tree, dict):
        return {key: _without(each, dropped) for key, each in tree.items()}
    if isinstance(tree, list):
        kept = (each for each in tree if not dropped.issuperset(one for one in leaves(each) if one.json != "null"))
        return [_without(each, dropped) for each in kept]
    return None if tree in dropped else tree
