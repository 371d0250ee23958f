"""Where in a case's text its values stand."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import localgen
from localgen.constraints.pointers import pointer as pointer_to
from localgen.tables.columns import Column
from localgen.tasks.methods import METHOD_VERSIONS
from localgen.tasks.outcomes import RowOutcome
from localgen.tasks.placing import needing_today, places_of
from localgen_tui.session.cases.case import Case
from localgen_tui.session.cases.standings import Review

_LONGEST_SOUGHT, _MOST_READ = 2000, 20_000


class Highlight(NamedTuple):
    start: int
    end: int
    column: int
    pointer: str
    kind: Literal["value", "label", "mistake", "rival"] = "value"


def highlights(review: Review, case: Case, text: str) -> list[Highlight]:
    """For each column in turn: the right value's places, then the model's mistakes and its other candidates."""
    found: list[Highlight] = []
    for index, column in enumerate(review.columns):
        own = list(_of_answer(review, case, index, text))
        if not _is_the_models(review, case, column):
            right = {pointer: span for pointer, span in label_places(review, case, column).items() if span}
            found += [Highlight(*span, index, pointer, "label") for pointer, span in right.items()]
            mistaken = (one for one in own if one.kind == "value" and one[:2] not in right.values())
            own = [one._replace(kind="mistake") for one in mistaken if column.key in case.labels]
        found += sorted(own, key=lambda one: one.kind == "rival")
    return found


def label_places(review: Review, case: Case, column: Column) -> dict[str, tuple[int, int] | None]:
    """By pointer. None for a value that is to be quoted, but is not in the text."""
    if _is_the_models(review, case, column) or review.job.job.method == "classify":
        return {}
    text, value, label = review.document(case).text, review.value(case, column), case.labels.get(column.key)
    if review.job.job.method == "extract":
        places = _places(review.job.task, text, json.dumps(review.job.form.joined({column.key: value})))
    else:
        places = {at: span for at, words in _texts(value, column.pointer()) for span in _sought(words, text)}
    for start, words in label.quotes[:1] if label and places.get(column.pointer()) else ():
        if text.startswith(words, start):  # Another prompt may have moved them.
            return {column.pointer(): (start, start + len(words))}
    return places


def hint(review: Review, case: Case, column: Column) -> str:
    """Why a cell is empty, or why its label teaches nothing."""
    value, text = review.value(case, column), review.document(case).text
    if lost := [pointer for pointer, span in label_places(review, case, column).items() if span is None]:
        words = dict(_texts(value, column.pointer())).get(lost[0], "")
        more = f" and {len(lost) - 1} more" * (len(lost) > 1)
        return f"“{words}”{more} cannot be found in the text, and so teaches nothing"
    if (
        value is None
        and review.answer(case)
        and (day := _needing_today(review.job.task, text[:_MOST_READ], column.outline))
    ):
        return f"“{day}” is a date only once Today is set, in Settings (f9)"
    return ""


def checked_outcome(review: Review, case: Case) -> RowOutcome:
    """The row as the table shows it, with the evidence and the warnings that hold for those values."""
    answer, document = review.answer(case), review.document(case)
    outcome = answer.outcome if answer else RowOutcome("")
    if not (labelled := [column for column in review.columns if review.is_labelled(case, column)]):
        return outcome
    replaced = [column for column in labelled if not _is_the_models(review, case, column)]

    def stays(pointer: str, columns: list[Column]) -> bool:
        return not any(column.holds(pointer) for column in columns)

    evidence = {pointer: place for pointer, place in (outcome.evidence or {}).items() if stays(pointer, replaced)}
    for pointer, span in (pair for column in replaced for pair in label_places(review, case, column).items()):
        if span:
            place = {"start": span[0], "end": span[1], "text": document.text[slice(*span)]}
            evidence[pointer] = place | {"page": document.page_at(span[0])}
    value = review.job.form.joined({column.key: review.value(case, column) for column in review.columns})
    if len(labelled) == len(review.columns) and review.example(case):
        outcome = RowOutcome("complete", warnings=() if review.is_checked(case) else outcome.warnings)
    warnings = [warning for warning in outcome.warnings if stays(warning.partition(": ")[0], replaced)]
    version = METHOD_VERSIONS[review.job.job.method]
    return replace(outcome, value=value, evidence=evidence, warnings=warnings, confidence=None, method_version=version)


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


def _is_the_models(review: Review, case: Case, column: Column) -> bool:
    if not review.is_labelled(case, column):
        return True
    return review.answer(case) is not None and review.value(case, column) == review.given(case, column)


@lru_cache(maxsize=256)
def _places(task: "localgen.Task", text: str, value: str) -> dict[str, tuple[int, int] | None]:
    return places_of(task, text, json.loads(value))


_needing_today = lru_cache(maxsize=256)(needing_today)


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
