"""From the answers about one window to the values that are believed, each with its place."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from localgen.constraints import pointer
from localgen.decoding.results import Result
from localgen.extraction.asking import thresholds
from localgen.extraction.asking.items import place_items
from localgen.extraction.asking.quote_guide import QuoteGuide
from localgen.extraction.cues import Cues
from localgen.extraction.findings import DOUBTFUL, Finding, Tree, leaves
from localgen.extraction.questions import FieldQuestion
from localgen.extraction.slots import KeyPath, Slot
from localgen.extraction.spans import Span, single_spaced
from localgen.extraction.windows import Window


def read_answer(question: FieldQuestion, answer: Result[Any], guide: QuoteGuide | None, window: Window) -> Tree:
    def read(value: Any, slot: Slot | None, path: KeyPath, cues: Cues) -> Tree:
        if value is None or slot is None:
            return None
        if isinstance(value, dict) and not slot.freeform and value not in slot.options:
            return {key: read(each, slot.child(key), (*path, key), Cues(key, "")) for key, each in value.items()}
        if isinstance(value, list) and not slot.freeform and value not in slot.options:
            return [read(each, slot.child(index), (*path, index), cues) for index, each in enumerate(value)]
        score = guide.score(path) if guide else (answer.confidence or {}).get(pointer(path), 1.0)
        if not slot.quoted or value in slot.options:
            if slot.nullable and not slot.freeform and score < DOUBTFUL:
                return None
            return Finding(json.dumps(value, ensure_ascii=False), score, is_free=slot.freeform)
        places = [] if cues.is_label(value) else window.places(value, slot, path)
        places.sort(key=lambda place: -cues.nearness(window.source, place))
        return Finding(json.dumps(value, ensure_ascii=False), score, places, slot=slot) if places else None

    value = json.loads(answer.text)
    for key in question.path:
        value = value[key]
    return read(value, question.slot, question.path, question.cues)


def settle(answers: Mapping[FieldQuestion, Tree], window: Window) -> dict[FieldQuestion, Tree]:
    """Keeps the quotes that are sure enough. Single fields compete for the same words, and so do lists."""
    singles, members = dict[Finding, FieldQuestion](), dict[Finding, FieldQuestion]()
    for question, tree in answers.items():
        if isinstance(tree, Finding):
            singles[tree] = question
        elif question.is_list and isinstance(tree, list) and question.slot.items:
            members |= {each: question for each in tree if isinstance(each, Finding)}
            objects = [each for each in tree if not isinstance(each, Finding)]
            place_items(objects, frozenset(_needed(question.slot.items, ())), window)
        else:
            place_items([tree], frozenset(_needed(question.slot, ())), window)
    _assign(singles)
    _assign(members)
    return {question: _believed(tree, window) for question, tree in answers.items()}


def _needed(slot: Slot, path: KeyPath, above: tuple[Slot, ...] = ()) -> Iterator[KeyPath]:
    """The fields without which an item is not valid."""
    if slot.nullable or slot in above:
        return
    yield path
    for key in slot.required if slot.is_record else ():
        if child := slot.properties.get(key):
            yield from _needed(child, (*path, key), (*above, slot))


def _assign(findings: Mapping[Finding, FieldQuestion]) -> None:
    """The surer quote has the words first. A list has a name once, and a number as often as the text has it."""
    taken: list[tuple[Span, FieldQuestion]] = []
    for finding in sorted(findings, key=lambda each: -each.score):
        question = findings[finding]
        is_needed = not (question.is_optional or question.is_list)
        if finding.score < (thresholds.LEAST_IF_REQUIRED if is_needed else thresholds.LEAST):
            continue
        barred = [span for span, owner in taken if owner is question or finding.score < thresholds.SURE]
        places = sorted(finding.places) if question.is_list else finding.places
        if free := [place for place in places if not any(map(place.overlaps, barred))]:
            finding.span = min(free, key=lambda place: any(place.overlaps(span) for span, _ in taken))
            taken += [(place, question) for place in (free if question.lists_strings else [finding.span])]


def _believed(tree: Tree, window: Window) -> Tree:
    if isinstance(tree, dict):
        members = {key: _believed(member, window) for key, member in tree.items()}
        return members if _holds_something(tree, members) else None
    if isinstance(tree, list):
        items = [_believed(item, window) for item in tree]
        return items if _holds_something(tree, items) else None
    if tree is None or tree.slot is None:
        return tree
    if tree.span is None:
        return None
    text = window.source[tree.span.start : tree.span.end]
    if tree.slot.kind is None:
        tree.json = json.dumps(single_spaced(text), ensure_ascii=False)
        return tree
    reading = window.values.read(text, tree.slot.unlisted, tree.span.start)
    if reading.json is None:
        return Finding.unreadable(reading.problem or "")
    tree.json, tree.warning = reading.json, reading.warning
    return tree


def _holds_something(written: Tree, believed: Tree) -> bool:
    """Judgements about a thing count for nothing once all of its quotes have been refused."""
    kept = list(leaves(believed))
    return any(each.span for each in kept) or (bool(kept) and not any(each.slot for each in leaves(written)))
