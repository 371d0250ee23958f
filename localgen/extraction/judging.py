"""Lets `classify` choose the member of an enum, since a small model picks from the schema's list by position.

The field's own answer still says whether it is null. It is also kept where its words stand in the text: only that
answer can tell two fields with the same members apart, such as the currency paid and the one received.
"""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from localgen.classification.call import ClassificationCall
from localgen.classification.labelling import Labelling
from localgen.decoding.options import Settings
from localgen.decoding.request import ModelResources
from localgen.extraction.findings import Finding, Tree
from localgen.extraction.questions import FieldQuestion

Labeller: TypeAlias = Callable[[ClassificationCall, str], Labelling | None]
"""Gives the work for one text, or None if the call was cancelled."""


def judging_call(
    resources: ModelResources, question: FieldQuestion, settings: Settings, examples: Sequence[tuple[str, Any]]
) -> ClassificationCall | None:
    """None unless the field is a choice among texts, and nothing of the caller's steers the model's own answer."""
    slot, members = question.slot, question.slot.constants
    is_choice = len(members) > 1 and all(isinstance(each, str) for each in members) and slot.types <= {"null"}
    if not is_choice or slot.free or settings.think or settings.logit_bias or settings.temperature:
        return None
    name = question.cues.name
    asked = [settings.system, slot.description if settings.show_schema else "", f"What is the {name}?" if name else ""]
    pairs = [(text, member) for text, value in examples if (member := _at(value, question)) in members]
    options = {"examples": pairs, "think": False, "cancel": settings.cancel, "deterministic": settings.deterministic}
    return ClassificationCall(resources, members, options | {"system": "\n".join(filter(None, asked))})


def needs_judging(tree: Tree, text: str) -> bool:
    if not isinstance(tree, Finding):
        return False
    words = re.escape(json.loads(tree.json).replace("_", " "))
    # "a" and "us" are no sign of the members A and US.
    return not re.search(rf"(?<!\w){words}(?!\w)", text, re.IGNORECASE if len(words) > 2 else re.NOFLAG)


def judged(probabilities: dict[str, float], member: str) -> Finding:
    return Finding(json.dumps(member, ensure_ascii=False), probabilities[member])


def _at(value: Any, question: FieldQuestion) -> Any:
    for key in question.path:
        value = value.get(key) if isinstance(value, dict) else None
    return value
