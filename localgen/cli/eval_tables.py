"""An evaluation's report, as tables for a person."""

import itertools
from typing import Any

from localgen.cli.terminal import counted, printable, table

Found = dict[str, Any]

_MOST_FIELDS = 25
_MOST_CONFUSIONS = 5
_WORST_ROWS = 5
_MOST_MISTAKES = 8
_SIGNIFICANT = 0.05
_WIDTH = 110


def findings_text(report: Found) -> str:
    runs = report["runs"]
    parts = [f"{report['task']}: {counted(report['rows'], 'row')}\n"]
    if len(runs) > 1:
        parts += [_side_by_side(report), _fields_side_by_side(runs)]
        runs = [max(runs, key=lambda run: run["score"])]
        parts.append(f"The highest score in detail: {runs[0]['name']}\n")
    parts += [section(runs[0], report) for section in (_summary, _fields, _confusions, _worst, _calibration)]
    return "\n".join(filter(None, parts))


def score_text(metric: str, score: float) -> str:
    return f"{score:.3f}" if metric == "f1" else f"{score:.1%}"


def _with_interval(metric: str, score: float, interval: list[float]) -> str:
    return "{} ({} to {})".format(*(score_text(metric, each) for each in (score, *interval)))


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"


def _seconds(run: Found) -> str:
    return "-" if run["seconds_per_row"] is None else f"{run['seconds_per_row']:.3g} s"


def _short(text: str, width: int = 50) -> str:
    text = printable(" ".join(text.split()))
    return text if len(text) <= width else text[: width - 1] + "…"


def _title(report: Found) -> str:
    return "F1" if report["metric"] == "f1" else "Accuracy"


def _side_by_side(report: Found) -> str:
    metric = report["metric"]
    rows = [["", f"{_title(report)} (95% interval)", "Time a row", "Against the first"]]
    for run, comparison in zip(report["runs"], [None, *report["comparisons"]], strict=True):
        verdict = ""
        if comparison:
            gap, p_value = comparison["difference"], comparison["p_value"]
            word = "could be chance" if p_value >= _SIGNIFICANT else "better" if gap > 0 else "worse"
            odds = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}"
            verdict = f"{f'{gap:+.3f}' if metric == 'f1' else f'{gap * 100:+.1f} points'}: {word} ({odds})"
        rows.append(
            [printable(run["name"]), _with_interval(metric, run["score"], run["interval"]), _seconds(run), verdict]
        )
    return table(rows)


def _fields_side_by_side(runs: list[Found]) -> str:
    scores = [{field["name"]: field["f1"] for field in run["fields"]} for run in runs]
    names = list(dict.fromkeys(name for each in scores for name in each))
    if not 1 < len(names) <= _MOST_FIELDS:
        return ""
    rows = [
        [_short(name), *("-" if each.get(name) is None else f"{each[name]:.2f}" for each in scores)] for name in names
    ]
    return table([[f"F1 by {runs[0]['by']}", *(_short(run["name"], 30) for run in runs)], *rows])


def _summary(run: Found, report: Found) -> str:
    metric = report["metric"]
    examples = counted(run["examples"], "example") if run["examples"] else "no examples"
    score = _with_interval(metric, run["score"], run["interval"]).replace("(", "(95% interval: ")
    rows = [["Job", printable(f"{run['model']}, {run['method']}, {examples}")], [_title(report), score]]
    if metric == "accuracy":
        rows.append(["Baseline", f"{report['commonest_answer_share']:.1%}, by always giving the commonest answer"])
    else:
        rows += [
            ["Precision", f"{_percent(run['precision'])} of {counted(run['given'], 'value')} given are right"],
            ["Recall", f"{_percent(run['recall'])} of {counted(run['labelled'], 'labelled value')} were found"],
        ]
        if run["absent"] and run["by"] == "field":
            rows.append(
                ["Invented", f"{_percent(run['invented'])} of {counted(run['absent'], 'absent field')} were filled"]
            )
        rows.append(["Wholly right", f"{_percent(run['rows_right'])} of rows"])
    if run["failed"]:
        first = min((answer for answer in run["answers"] if answer["error"]), key=lambda answer: answer["row"])
        rows.append(["Failed", f"{counted(run['failed'], 'row')}. Row {first['row']}: {_short(first['error'], 300)}"])
    return table([*rows, ["Time a row", _seconds(run)]])


def _fields(run: Found, report: Found) -> str:
    fields, more = run["fields"], ""
    if len(fields) == 1 and report["metric"] == "accuracy":
        return ""
    if len(fields) > _MOST_FIELDS:
        more = f"These are the worst {_MOST_FIELDS} of {len(fields):,}; --json has all.\n"
        fields = sorted(fields, key=lambda field: 1 if field["f1"] is None else field["f1"])[:_MOST_FIELDS]
    rates = ["precision", "recall", *["invented"] * (run["by"] == "field")]
    rows = [
        [_short(field["name"]), f"{field['labelled']:,}", *(_percent(field[rate]) for rate in rates)]
        for field in fields
    ]
    return table([[run["by"].title(), "Labelled", *map(str.title, rates)], *rows]) + more


def _confusions(run: Found, report: Found) -> str:
    lines = []
    for each in run["confusions"]:
        expected, given = _short(each["expected"]), _short(each["given"])
        if each["field"] is None:
            lines.append([f"  {each['count']:,}", f"the value of {expected} was put in {given}"])
        elif each["count"] > 1 or run["by"] == "label":  # The others are in the rows below.
            field = "" if each["field"] == "value" else f"{_short(each['field'])}: "
            lines.append([f"  {each['count']:,}", f"{field}“{expected}” was taken for “{given}”"])
    return "Commonest confusions\n" + table(lines[:_MOST_CONFUSIONS]) if lines else ""


def _worst(run: Found, report: Found) -> str:
    from localgen.evaluation.report import mistake_text

    lines = []
    for answer in [answer for answer in run["answers"] if not answer["right"]][:_WORST_ROWS]:
        lines.append("  " + _short(f"Row {answer['row']}: {answer['file'] or answer['text']}", _WIDTH))
        faults = [answer["error"]] if answer["error"] else map(mistake_text, answer["mistakes"])
        lines += [f"      {_short(fault, _WIDTH)}" for fault in itertools.islice(faults, _MOST_MISTAKES)]
    return "Worst rows\n" + "".join(f"{line}\n" for line in lines) if lines else ""


def _calibration(run: Found, report: Found) -> str:
    from localgen.evaluation.reliability import MIN_ROWS

    if not (found := run["calibration"]):
        return f"With {MIN_ROWS} answered rows or more, this also says which rows can be accepted unseen.\n"
    lines = ["What can be accepted unseen, by calibrated chance (cross-validated)"]
    for level in found["levels"]:
        line = "no rows"
        if level["rows"]:
            low, high = level["interval"]
            line = f"{level['share']:.0%} of rows, {level['right']:.0%} right ({low:.0%} to {high:.0%})"
        lines.append(f"  above {level['above']:g}, {line}")
    lines.append(
        f"Calibration error {found['error']:.3f}; the model's raw confidence has {found['raw_error']:.3f}. "
        f"On so many rows, chance alone gives {found['error_by_chance']:.3f}."
    )
    return "".join(f"{line}\n" for line in lines)
