"""The scored rows for batch's review page, the worst first, with each mistake as a warning."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from localgen.batch import Reviewed
from localgen.batch.cells import cell_text
from localgen.evaluation.report import mistake_text, mistakes, worst_first
from localgen.evaluation.trials import Trial


def marked_reviews(trials: Sequence[Trial]) -> Iterator[Reviewed]:
    """Where there are several trials, their answers to one row stand together."""
    rows = [{row.labelled.number: row for row in trial.rows} for trial in trials]
    for number in dict.fromkeys(row.labelled.number for row in worst_first([r for each in trials for r in each.rows])):
        for trial, by_number in zip(trials, rows, strict=True):
            row = by_number[number]
            title = cell_text(row.labelled.row.fields.get("file")) or f"Row {number}"
            title += f", {trial.name}" * (len(trials) > 1) + (": right" if row.is_right else ": wrong")
            warnings = (*map(mistake_text, mistakes(row)), *row.outcome.warnings)
            yield Reviewed(title, row.document, replace(row.outcome, warnings=warnings))
