"""Puts the findings together as JSON that the schema accepts, or says which required fields they leave empty."""

from dataclasses import dataclass, field

from localgen.constraints import pointer
from localgen.extraction.findings import Finding, Tree, leaves, to_json
from localgen.extraction.slots import KeyPath, Slot


@dataclass
class Assembly:
    text: str = "null"
    findings: dict[KeyPath, Finding] = field(default_factory=dict)
    missing: list[KeyPath] = field(default_factory=list)
    """The places that hold null, or too few items, although the schema does not allow it."""
    warnings: list[str] = field(default_factory=list)

    def include(self, part: "Assembly") -> str:
        self.findings |= part.findings
        self.missing += part.missing
        self.warnings += part.warnings
        return part.text


def assemble(tree: Tree, slot: Slot, path: KeyPath = ()) -> Assembly:
    if isinstance(tree, Finding) and tree.json == "null" and tree.warning:
        made = assemble(None, slot, path)
        made.warnings.append(f"{pointer(path) or 'the answer'}: {tree.warning}, so it has no value")
        return made
    if isinstance(tree, Finding):
        return Assembly(tree.json, {path: tree})
    is_empty = next(leaves(tree), None) is None
    if is_empty and slot.nullable:
        return Assembly()
    attempts = []
    for branch in slot.branches:
        if "object" in branch.types and isinstance(tree, dict):
            attempts.append((_object(tree, branch, path), branch))
        elif "object" in branch.types and tree is None and not branch.required:
            attempts.append((Assembly("{}"), branch))
        elif "array" in branch.types and not isinstance(tree, dict):
            attempts.append((_array(tree or [], branch, path), branch))
    if not attempts:
        return Assembly(missing=[path])

    def faults(attempt: tuple[Assembly, Slot]) -> tuple[int, int, int]:
        made, branch = attempt
        misfits = sum(
            not (branch.child(at[-1]) or branch).accepts(each.json)
            for at, each in made.findings.items()
            if at[:-1] == path
        )
        return misfits, len(made.missing), -len(made.findings)

    best = (min(attempts, key=faults) if attempts[1:] else attempts[0])[0]
    if not best.missing and not slot.accepts(best.text):
        best.missing.append(path)
    return Assembly(warnings=[_left_out(path, best)]) if best.missing and slot.nullable else best


def _object(tree: dict[str, Tree], slot: Slot, path: KeyPath) -> Assembly:
    made, members = Assembly(), []
    for key in slot.properties or tree:
        child, member = slot.child(key), tree.get(key)
        if child is None:
            continue
        if member is None and child.nullable and key in slot.required:  # The commonest case, made quick.
            members.append(f"{to_json(key)}: null")
            continue
        part, is_empty = assemble(member, child, (*path, key)), next(leaves(member), None) is None
        if key not in slot.required and (
            part.missing or (is_empty and (child.has_default or part.text == "{}" or not slot.properties))
        ):
            made.warnings += [] if is_empty else [_left_out((*path, key), part)]
        else:
            members.append(f"{to_json(key)}: {made.include(part)}")
    made.text = f"{{{', '.join(members)}}}"
    return made


def _array(tree: list[Tree], slot: Slot, path: KeyPath) -> Assembly:
    made, items = Assembly(), list[str]()
    for index, child in enumerate(slot.first_items):
        items.append(made.include(assemble(tree[index] if index < len(tree) else None, child, (*path, index))))
    for item in tree if slot.items else ():
        if item is None or slot.items is None:
            continue
        part = assemble(item, slot.items, (*path, len(items)))
        if part.missing:
            made.warnings.append(_left_out(path, part, "an item"))
        elif not (True in slot.keyword("uniqueItems") and part.text in items) and len(items) != slot.most_items:
            items.append(made.include(part))
    made.text = f"[{', '.join(items)}]"
    return made


def _left_out(path: KeyPath, part: Assembly, what: str = "the value") -> str:
    lacking = ", ".join(str(each[-1]) for each in part.missing if len(each) > len(path) + (what == "an item"))
    cause = f"the text gives no {lacking} for it" if lacking else "the schema does not allow it"
    return f"{pointer(path) or 'the answer'}: {what} was left out, since {cause}: {part.text:.200}"
