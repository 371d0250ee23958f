"""From the answers about one window to the values that are believed, each with its place."""

import json
from collections.abc import Mapping
from typing import Any

from localgen.constraints import pointer
from localgen.extraction.asking.names import whole_address, whole_name
from localgen.extraction.cues import Cues
from localgen.extraction.findings import DOUBTFUL, Finding, Tree, leaves
from localgen.extraction.questions import FieldQuestion
from localgen.extraction.slots import KeyPath, Slot
from localgen.extraction.spans import Span, single_spaced
from localgen.extraction.windows import Window

# The least score for a quote to be believed. It takes more where a surer quote of another field has the same words.
LEAST = 0.33
_LEAST_IF_SHARED = 0.65
_LEAST_IF_TAKEN = 0.95
_NEEDED = 0.5  # The share of these that does for a field that the schema says is there.
_LEAST_IN_OBJECT = 0.1


def read_answer(question: FieldQuestion, text: str, scores: Mapping[str, float], window: Window) -> Tree:
    def read(value: Any, slot: Slot | None, path: KeyPath, cues: Cues) -> Tree:
        score = scores.get(pointer(path), 1.0)
        if value is None or slot is None:
            return None
        if isinstance(value, dict) and not slot.freeform and value not in slot.options:
            return {key: read(each, slot.child(key), (*path, key), Cues(key, "")) for key, each in value.items()}
        if isinstance(value, list) and not slot.freeform and value not in slot.options:
            return [read(each, slot.child(index), (*path, index), cues) for index, each in enumerate(value)]
        if not slot.quoted or value in slot.options:
            if slot.nullable and not slot.freeform and score < DOUBTFUL:
                return None
            return Finding(json.dumps(value, ensure_ascii=False), score, is_free=slot.freeform)
        return None if cues.is_label(value) else quoted(value, slot, score, window, cues)

    value = json.loads(text)
    for key in question.path:
        value = value[key]
    return read(value, question.slot, question.path, question.cues)


def quoted(quote: str, slot: Slot, score: float, window: Window, cues: Cues) -> Finding | None:
    places = window.quotable(slot).places(quote)
    places = sorted(places, key=lambda place: -cues.nearness(window.source, place))
    if places and slot.kind is None:
        whole = whole_address(window.source, whole_name(window.source, places[0]))
        longer = single_spaced(window.source[whole.start : whole.end])
        if whole != places[0] and (found := window.quotable(slot).places(longer)):
            quote, places = longer, sorted(found, key=lambda place: place != whole)
    return Finding(json.dumps(quote, ensure_ascii=False), score, places, slot=slot) if places else None


def settle(answers: Mapping[FieldQuestion, Tree], window: Window) -> dict[FieldQuestion, Tree]:
    """Keeps the quotes that are sure enough. Single fields compete for the same words, and so do lists."""
    singles = {tree: question for question, tree in answers.items() if isinstance(tree, Finding)}
    # That the schema requires a field counts for a string only in a text of the kind that it was made for.
    is_on_topic = any(each.places and each.score >= _LEAST_IF_SHARED for each in singles)
    optional = {each: asked.is_optional or not (is_on_topic or asked.slot.kind) for each, asked in singles.items()}
    _assign(optional, LEAST)
    lists = {question: tree for question, tree in answers.items() if question.is_list and isinstance(tree, list)}
    _assign_items({item: question for question, items in lists.items() for item in items if isinstance(item, Finding)})
    for question, tree in answers.items():
        used = set[Span]()
        for member in lists.get(question, [tree]):
            _place_objects(member, used)
    return {question: _believed(tree, window) for question, tree in answers.items()}


def _assign(findings: Mapping[Finding, bool], least: float) -> None:
    """Gives a span to each quote that is believed. The mapping says whether its field is optional."""
    taken: list[Span] = []
    for finding in sorted(findings, key=lambda each: -each.score):
        is_shared = any(place.overlaps(other) for place in finding.places for other in taken)
        places = sorted(finding.places, key=lambda place: (place in taken, any(map(place.overlaps, taken))))
        bar = _LEAST_IF_TAKEN if places and places[0] in taken else _LEAST_IF_SHARED if is_shared else least
        if places and finding.score >= bar * (1 if findings[finding] else _NEEDED):
            finding.span = places[0]
        taken += places[:1] if finding.span or finding.score >= least else []


def _assign_items(items: Mapping[Finding, FieldQuestion]) -> None:
    """A name comes once, and as a rule in one list. A number may come as often as the text has it."""
    taken: list[tuple[Span, FieldQuestion]] = []
    for finding in sorted(items, key=lambda each: -each.score):
        barred = [span for span, owner in taken if owner is items[finding] or finding.score < _LEAST_IF_TAKEN]
        free = sorted(place for place in finding.places if not any(map(place.overlaps, barred)))
        if free and finding.score >= LEAST:
            finding.span = free[0]
            taken += [(place, items[finding]) for place in (free[:1] if finding.slot and finding.slot.kind else free)]


def _place_objects(tree: Tree, used: set[Span], *, is_part: bool = False) -> None:
    """The fields of one object stand near each other. An item with no words of its own repeats another."""
    members = list(tree.values()) if isinstance(tree, dict) else tree if isinstance(tree, list) else []
    own = [each for each in members if isinstance(each, Finding) and each.places]
    fresh = {each: [place for place in sorted(each.places) if is_part or place not in used] for each in own}
    anchors = [each for each in own if fresh[each] and each.score >= _LEAST_IN_OBJECT]
    if anchors:
        anchor = fresh[min(anchors, key=lambda each: (len(each.places), each.places[0].start - each.places[0].end))][0]
        for each in own:
            each.places.sort(key=lambda place: (place in used, abs(place.start - anchor.start)))
        _assign(dict.fromkeys(own, False), _LEAST_IN_OBJECT / _NEEDED)
        used.update(each.span for each in own if each.span)
    for member in members:
        _place_objects(member, used, is_part=is_part or bool(anchors))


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
    tree.json, tree.warning = reading.json or "", reading.warning
    return tree if reading.json is not None else None


def _holds_something(written: Tree, believed: Tree) -> bool:
    """Judgements about a thing count for nothing once all of its quotes have been refused."""
    kept = list(leaves(believed))
    return any(each.span for each in kept) or (bool(kept) and not any(each.slot for each in leaves(written)))
