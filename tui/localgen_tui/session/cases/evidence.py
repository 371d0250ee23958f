"""Where in a case's text its values stand."""

import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from localgen.constraints.pointers import pointer as pointer_to
from localgen.tables.columns import Column
from localgen_tui.session.cases.case import Case, CheckedValue
from localgen_tui.session.cases.standings import Review

_LONGEST_SOUGHT = 2000


class Highlight(NamedTuple):
    start: int
    end: int
    column: int
    pointer: str
    """Of the model's value. Empty for a correction."""
    kind: Literal["value", "mistake", "rival"] = "value"


def highlights(review: Review, case: Case, text: str) -> list[Highlight]:
    """For each column in turn: the right value's places, then the model's mistakes and its other candidates."""
    found: list[Highlight] = []
    for index, column in enumerate(review.columns):
        own = list(_of_answer(review, case, index, text))
        label = case.labels.get(column.key)
        if label and (column.key in review.standing(case).wrong or review.answer(case) is None):
            right = list(_of_label(review, label, text))
            found += [Highlight(start, end, index, "") for start, end in right]
            own = [one._replace(kind="mistake") for one in own if one.kind == "value" and one[:2] not in right]
        found += sorted(own, key=lambda one: one.kind == "rival")
    return found


def quotes_of(review: Review, case: Case, column: Column) -> tuple[tuple[int, str], ...]:
    """Of the model's value, to be kept with it when it is accepted."""
    answer = review.answer(case)
    evidence = (answer.outcome.evidence if answer else None) or {}
    return tuple((place["start"], place["text"]) for pointer, place in evidence.items() if column.holds(pointer))


def _of_answer(review: Review, case: Case, index: int, text: str) -> Iterator[Highlight]:
    answer, column = review.answer(case), review.columns[index]
    if answer is None or review.job.job.method == "classify":
        return
    if answer.outcome.evidence is None:  # A generated value has no evidence, but its words may be in the text.
        for pointer, words in _texts(column.cell(answer.outcome.value), column.pointer()):
            yield from (Highlight(*span, index, pointer) for span in _sought(words, text))
        return
    for pointer, place in answer.outcome.evidence.items():
        if column.holds(pointer):
            yield Highlight(place["start"], place["end"], index, pointer)
            yield from (Highlight(one["start"], one["end"], index, pointer, "rival") for one in place.get("rivals", ()))


def _of_label(review: Review, label: CheckedValue, text: str) -> Iterator[tuple[int, int]]:
    for start, words in label.quotes:  # Another prompt may have moved them.
        yield from [(start, start + len(words))] if text.startswith(words, start) else _sought(words, text)
    if not label.quotes and review.job.job.method != "classify":
        yield from (span for _, words in _texts(label.value, "") for span in _sought(words, text))


def _texts(value: Any, pointer: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _texts(member, pointer_to([key], pointer))
    elif not isinstance(value, bool | None):
        yield pointer, str(value)


def _sought(words: str, text: str) -> list[tuple[int, int]]:
    if not words.strip() or len(words) > _LONGEST_SOUGHT:
        return []
    pattern = r"\s+".join(map(re.escape, words.split()))
    found = re.search(rf"(?<![A-Za-z0-9]){pattern}(?![A-Za-z0-9])", text, re.IGNORECASE)
    return [found.span()] if found else []
