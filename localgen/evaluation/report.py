"""The findings as plain JSON. The command's tables are made from it, so the two cannot differ."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from localgen.evaluation.calibration import raw_confidence
from localgen.evaluation.marking import Keys, Marks, Pair
from localgen.evaluation.reliability import reliability
from localgen.evaluation.scorecard import MarkedRow
from localgen.evaluation.scored_runs import ScoredRun
from localgen.evaluation.uncertainty import holm, wilson
from localgen.tables.cells import cell_text
from localgen.tables.labelled_rows import LabelledRow
from localgen.tasks.methods import METHOD_VERSIONS

FORMAT = "localgen-evaluation"
FORMAT_VERSION = 1

_MOST_CONFUSIONS = 20
_TEXT_LENGTH = 500


def report(runs: Sequence[ScoredRun], accept_above: float) -> dict[str, Any]:
    first, *others = runs
    scored, table = first.scored, first.scored.labelled
    p_values = holm([first.p_value(other) for other in others])
    commonest = Counter(cell_text(row.expected) for row in scored.rows).most_common(1)[0][1]
    return {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "task": scored.name,
        "metric": first.metric,
        "rows": len(scored.rows),
        "left_out": {"examples": scored.examples_left_out, "unlabelled": table.blank, "unchecked": table.unchecked},
        "unlabelled_fields": table.unlabelled_fields,
        "commonest_answer_share": commonest / len(scored.rows),
        "runs": [_run(run, accept_above) for run in runs],
        "comparisons": [
            {"name": other.name, "against": first.name, "difference": other.score - first.score, "p_value": p_value}
            for other, p_value in zip(others, p_values, strict=True)
        ],
    }


def badness(row: MarkedRow) -> tuple[bool, int, float]:
    """Sorts the worst first. Among equals the surest comes first: its label is the likeliest to be the fault."""
    return row.is_right, -row.marks.errors, 0 if row.is_right else -_confidence(row)


def mistakes(row: MarkedRow) -> list[dict[str, Any]]:
    """Of an object in a list, only the fields in which it differs from its partner."""
    found: dict[tuple[int, str], dict[str, Any]] = defaultdict(lambda: {"missed": [], "wrong": []})
    for index, marks in enumerate([row.marks, *_objects(row.marks)]):
        for kind, pairs in (("missed", marks.missed), ("wrong", marks.wrong)):
            for pair in (pair for pair in pairs if not isinstance(pair.value, dict)):
                found[index, pair.field][kind].append(pair.value)
    return [{"field": field, **mistake} for (_, field), mistake in found.items()]


def mistake_text(mistake: dict[str, Any]) -> str:
    wrong, missed = (", ".join(f"“{cell_text(value)}”" for value in mistake[kind]) for kind in ("wrong", "missed"))
    what = f"{wrong} should be {missed}" if wrong and missed else f"{wrong} is wrong" if wrong else f"missed {missed}"
    return what if mistake["field"] == "value" else f"{mistake['field']}: {what}"


def _confidence(row: MarkedRow) -> float:
    return raw_confidence(row.outcome) if row.outcome.confidence else 0.0


def _run(run: ScoredRun, accept_above: float) -> dict[str, Any]:
    task, rows = run.task, list(run.rows.values())
    by_label = bool(task.constraint and task.constraint.choices)
    places = dict.fromkeys(keys for row in rows for keys in _places(row.expected) if not by_label)
    parents = {keys[:length] for keys in places for length in range(len(keys))}
    empty = [Pair(keys, None).field for keys in places if keys not in parents]
    tallies = _tallies([row.marks for row in rows], empty, by_label=by_label)
    columns = _tallies([marks for row in rows for marks in _objects(row.marks)], (), by_label=False)
    answers = sorted(zip(rows, run.scored.rows, run.documents, strict=True), key=lambda each: badness(each[0]))
    return {
        "name": run.name,
        "model": run.model["name"],
        "method": task.method,
        "method_version": METHOD_VERSIONS[task.method],
        "prompt": task.prompt or None,
        "system": task.instructions,
        "examples": len(task.examples) or (task.fit.examples if task.fit else 0),
        "score": run.score,
        "interval": list(run.interval),
        **_rates(sum(tallies.values(), Counter())),
        "rows_right": run.share_right,
        "rows_right_interval": list(wilson(run.share_right, len(rows))),
        "failed": sum(row.outcome.finish_reason == "failed" for row in rows),
        "seconds_per_row": run.seconds_per_row,
        "by": "label" if by_label else "field",
        "fields": [
            {"name": name, "in_list": name in columns, **_rates(tally)} for name, tally in (tallies | columns).items()
        ],
        "confusions": _confusions([marks for row in rows for marks in (row.marks, *_objects(row.marks))]),
        "calibration": reliability(rows, run.fit, accept_above),
        "answers": [_answer(row, labelled, document.text) for row, labelled, document in answers],
    }


def _objects(marks: Marks) -> Iterator[Marks]:
    return (each for inner in marks.objects for each in (inner, *_objects(inner)))


def _tallies(marked: Sequence[Marks], names: Iterable[str], *, by_label: bool) -> dict[str, Counter[str]]:
    """Of answers, or of the objects in their lists. `names` get a tally even if they are absent from all."""

    def name(pair: Pair) -> str:
        return cell_text(pair.value) if by_label else pair.field

    tallies: dict[str, Counter[str]] = defaultdict(Counter, {each: Counter() for each in names})
    for marks in marked:
        for kind, pairs in (("right", marks.right), ("wrong", marks.wrong), ("missed", marks.missed)):
            for pair in pairs:
                tallies[name(pair)][kind] += 1
    for marks in marked:
        present, filled = set(map(name, marks.right + marks.missed)), set(map(name, marks.wrong))
        for field in tallies.keys() - present:
            if by_label or not marks.keys or field.startswith(".".join(marks.keys) + "."):
                tallies[field]["absent"] += 1
                tallies[field]["invented"] += field in filled
    return dict(sorted(tallies.items()) if by_label else tallies)


def _places(value: Any, keys: Keys = ()) -> Iterator[Keys]:
    if not isinstance(value, dict):
        yield keys
    for key, member in value.items() if isinstance(value, dict) else ():
        yield from _places(member, (*keys, key))


def _rates(tally: Counter[str]) -> dict[str, Any]:
    def share(part: int, whole: int) -> float | None:
        return part / whole if whole else None

    right, labelled, given = tally["right"], tally["right"] + tally["missed"], tally["right"] + tally["wrong"]
    return {
        "labelled": labelled,
        "given": given,
        "absent": tally["absent"],
        "precision": share(right, given),
        "recall": share(right, labelled),
        "f1": share(2 * right, labelled + given),
        "invented": share(tally["invented"], tally["absent"]),
    }


def _confusions(marked: Sequence[Marks]) -> list[dict[str, Any]]:
    """With no `field`, `expected` and `given` are fields: the right value was put in the wrong one."""
    counts = Counter(
        (missed.field, cell_text(missed.value), cell_text(wrong.value))
        if missed.keys == wrong.keys
        else (None, missed.field, wrong.field)
        for marks in marked
        for missed, wrong in marks.swaps
    )
    return [
        {"field": field, "expected": expected, "given": given, "count": count}
        for (field, expected, given), count in counts.most_common(_MOST_CONFUSIONS)
    ]


def _answer(row: MarkedRow, labelled: LabelledRow, text: str) -> dict[str, Any]:
    return {
        "row": labelled.number,
        "file": labelled.row.fields.get("file"),
        "text": text.strip()[:_TEXT_LENGTH],
        "expected": labelled.expected,
        "value": row.outcome.value,
        "right": row.is_right,
        "mistakes": mistakes(row),
        "raw_confidence": _confidence(row),
        "error": row.outcome.error,
    }
