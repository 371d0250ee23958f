"""The findings as plain JSON. The command's tables are made from it, so the two cannot differ."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from localgen.batch.cells import cell_text
from localgen.evaluation.calibration import raw_confidence
from localgen.evaluation.marking import Keys, Pair
from localgen.evaluation.reliability import reliability
from localgen.evaluation.sheets import Selection, Sheet
from localgen.evaluation.trials import MarkedRow, Trial
from localgen.evaluation.uncertainty import holm, wilson

FORMAT = "localgen-evaluation"
FORMAT_VERSION = 1

_MOST_CONFUSIONS = 20
_TEXT_LENGTH = 500


def report(sheet: Sheet, selection: Selection, trials: Sequence[Trial], accept_above: float) -> dict[str, Any]:
    first, *others = trials
    p_values = holm([first.p_value(other) for other in others])
    commonest = Counter(cell_text(row.expected) for row in selection.rows).most_common(1)[0][1]
    return {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "task": sheet.name,
        "metric": first.metric,
        "rows": len(selection.rows),
        "left_out": {"examples": selection.examples_left_out, "unlabelled": sheet.blank},
        "unlabelled_fields": sheet.answers.unlabelled,
        "commonest_answer_share": commonest / len(selection.rows),
        "runs": [_run(trial, accept_above) for trial in trials],
        "comparisons": [
            {"name": other.name, "against": first.name, "difference": other.score - first.score, "p_value": p_value}
            for other, p_value in zip(others, p_values, strict=True)
        ],
    }


def worst_first(rows: Sequence[MarkedRow]) -> list[MarkedRow]:
    """Among rows with equally many errors, the surest comes first: its label is the likeliest to be the fault."""
    return sorted(rows, key=lambda row: (row.is_right, -row.marks.errors, -_confidence(row) * (not row.is_right)))


def mistakes(row: MarkedRow) -> list[dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for kind, pairs in (("missed", row.marks.missed), ("wrong", row.marks.wrong)):
        for pair in pairs:
            found.setdefault(pair.field, {"field": pair.field, "missed": [], "wrong": []})[kind].append(pair.value)
    return list(found.values())


def mistake_text(mistake: dict[str, Any]) -> str:
    wrong, missed = (", ".join(f"“{cell_text(value)}”" for value in mistake[kind]) for kind in ("wrong", "missed"))
    what = f"{wrong} should be {missed}" if wrong and missed else f"{wrong} is wrong" if wrong else f"missed {missed}"
    return what if mistake["field"] == "value" else f"{mistake['field']}: {what}"


def _confidence(row: MarkedRow) -> float:
    return raw_confidence(row.outcome) if row.outcome.confidence else 0.0


def _run(trial: Trial, accept_above: float) -> dict[str, Any]:
    question, rows = trial.setup.question, trial.rows
    by_label = bool(question.constraint and question.constraint.choices)
    tallies = _tallies(rows, by_label=by_label)
    return {
        "name": trial.name,
        "model": trial.model["name"],
        "method": question.method,
        "prompt": trial.setup.prompt or None,
        "system": question.options.get("system"),
        "examples": len(question.options.get("examples") or ()),
        "score": trial.score,
        "interval": list(trial.interval),
        **_rates(sum(tallies.values(), Counter())),
        "rows_right": trial.share_right,
        "rows_right_interval": list(wilson(trial.share_right, len(rows))),
        "failed": sum(row.outcome.finish_reason == "failed" for row in rows),
        "seconds_per_row": trial.seconds_per_row,
        "by": "label" if by_label else "field",
        "fields": [{"name": name, **_rates(tally)} for name, tally in tallies.items()],
        "confusions": _confusions(rows),
        "calibration": reliability(trial.cases, trial.fit, accept_above),
        "answers": [_answer(row) for row in worst_first(rows)],
    }


def _tallies(rows: Sequence[MarkedRow], *, by_label: bool) -> dict[str, Counter[str]]:
    def name(pair: Pair) -> str:
        return cell_text(pair.value) if by_label else pair.field

    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    if not by_label:  # Also those that are absent from every row, in the schema's order.
        places = list(dict.fromkeys(keys for row in rows for keys in _places(row.labelled.expected, ())))
        parents = {keys[:length] for keys in places for length in range(len(keys))}
        tallies.update({Pair(keys, None).field: Counter() for keys in places if keys not in parents})
    for row in rows:
        for kind, pairs in (("right", row.marks.right), ("wrong", row.marks.wrong), ("missed", row.marks.missed)):
            for pair in pairs:
                tallies[name(pair)][kind] += 1
    for row in rows:
        present, filled = set(map(name, row.marks.right + row.marks.missed)), set(map(name, row.marks.wrong))
        for field in tallies.keys() - present:
            tallies[field]["absent"] += 1
            tallies[field]["invented"] += field in filled
    return dict(sorted(tallies.items()) if by_label else tallies)


def _places(value: Any, keys: Keys) -> Iterator[Keys]:
    yield keys
    for key, member in value.items() if isinstance(value, dict) else ():
        yield from _places(member, (*keys, key))
    for item in value if isinstance(value, list) else ():
        yield from _places(item, keys)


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


def _confusions(rows: Sequence[MarkedRow]) -> list[dict[str, Any]]:
    """With no `field`, `expected` and `given` are fields: the right value was put in the wrong one."""
    counts = Counter(
        (missed.field, cell_text(missed.value), cell_text(wrong.value))
        if missed.keys == wrong.keys
        else (None, missed.field, wrong.field)
        for row in rows
        for missed, wrong in row.marks.swaps
    )
    return [
        {"field": field, "expected": expected, "given": given, "count": count}
        for (field, expected, given), count in counts.most_common(_MOST_CONFUSIONS)
    ]


def _answer(row: MarkedRow) -> dict[str, Any]:
    return {
        "row": row.labelled.number,
        "file": row.labelled.row.fields.get("file"),
        "text": row.document.text.strip()[:_TEXT_LENGTH],
        "expected": row.labelled.expected,
        "value": row.outcome.value,
        "right": row.is_right,
        "mistakes": mistakes(row),
        "raw_confidence": _confidence(row),
        "error": row.outcome.error,
    }
