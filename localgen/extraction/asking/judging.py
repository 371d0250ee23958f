"""Lets `classify` choose an enum's members, since a small model picks them by position, or copies them all to a list.

The field's own answer still says whether it is null or empty. A member that it names is kept if its words stand in the
text: only that answer can tell two fields with the same members apart, such as the currency paid and the one received.
"""

import json
import re
from collections.abc import Callable
from typing import TypeAlias

from localgen.classification.call import ClassificationCall
from localgen.classification.labelling import Labelling
from localgen.decoding.options import Settings
from localgen.decoding.request import ModelResources
from localgen.decoding.results import Result
from localgen.extraction.findings import Finding, Tree, allowed_start
from localgen.extraction.questions import FieldQuestion
from localgen.extraction.slots import Slot

Labeller: TypeAlias = Callable[[ClassificationCall, str], Labelling | None]
"""Gives the work for one text, or None if the call was cancelled."""


def judging_call(resources: ModelResources, question: FieldQuestion, settings: Settings) -> ClassificationCall | None:
    """None unless the field is a choice among texts, and nothing of the caller's steers the model's own answer."""
    slot, name = question.slot, question.cues.name
    is_list = question.is_list and slot.types <= {"array", "null"} and not slot.options
    members = _members(slot.items if is_list else slot)
    if not members or settings.think or settings.logit_bias or settings.temperature:
        return None
    which = f"What {'are' if is_list else 'is'} the {name}?" if name else ""
    system = "\n".join(filter(None, [settings.system, slot.description if settings.show_schema else "", which]))
    options = {"think": False, "cancel": settings.cancel, "deterministic": settings.deterministic}
    return ClassificationCall(resources, members, options | {"system": system}, multiple=is_list)


def needs_judging(own: Tree, text: str) -> bool:
    return bool(own) if isinstance(own, list) else isinstance(own, Finding) and not is_written(own, text)


def judged(question: FieldQuestion, own: Tree, outcome: Result[dict[str, float]], text: str) -> Tree:
    """From the field's `own` answer and what `classify` made of the text."""
    chances = outcome.value
    if not isinstance(own, list):
        return _finding(outcome.text, chances)
    ranked = {each.json: each for each in own if isinstance(each, Finding) and is_written(each, text)}
    written = set(ranked)
    for member in sorted(chances, key=lambda member: (-chances[member], member)):
        finding = _finding(member, chances)
        ranked.setdefault(finding.json, finding)
    wanted = sum(key in written or each.score > 0.5 for key, each in ranked.items())
    return allowed_start(list(ranked.values()), wanted, question.slot)


def is_written(member: Finding, text: str) -> bool:
    if not isinstance(value := json.loads(member.json), str):
        return False
    words = re.escape(value.replace("_", " "))
    # "a" and "us" are no sign of the members A and US.
    return bool(re.search(rf"(?<!\w){words}(?!\w)", text, re.IGNORECASE if len(words) > 2 else re.NOFLAG))


def _finding(member: str, chances: dict[str, float]) -> Finding:
    return Finding(json.dumps(member, ensure_ascii=False), chances[member])


def _members(slot: Slot | None) -> list[str]:
    """Empty unless it is a choice among texts."""
    if slot is None or slot.freeform or not slot.types <= {"null"} or len(slot.options) < 2:
        return []
    return slot.options if all(isinstance(each, str) for each in slot.options) else []
