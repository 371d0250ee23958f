"""The scored rows for batch's review page, the worst first, with each mistake as a warning."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from localgen.batch.review import Reviewed
from localgen.evaluation.report import badness, mistake_text, mistakes
from localgen.evaluation.scored_runs import ScoredRun
from localgen.tables.cells import cell_text


def marked_reviews(runs: Sequence[ScoredRun]) -> Iterator[Reviewed]:
    """Where there are several runs, their answers to one row stand together."""
    marked = [list(run.rows.values()) for run in runs]
    for index in sorted(range(len(marked[0])), key=lambda at: min(badness(rows[at]) for rows in marked)):
        for run, rows in zip(runs, marked, strict=True):
            row, labelled = rows[index], run.scored.rows[index]
            title = cell_text(labelled.row.fields.get("file")) or f"Row {labelled.number}"
            title += (f", {run.name}" if len(runs) > 1 else "") + (": right" if row.is_right else ": wrong")
            warnings = (*map(mistake_text, mistakes(row)), *row.outcome.warnings)
            yield Reviewed(title, run.documents[index], replace(row.outcome, warnings=warnings))
