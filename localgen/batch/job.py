"""A task over an input: runs the rows that are still to do, and keeps count."""

import contextlib
import itertools
import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import localgen
from localgen.batch.destination import Destination
from localgen.batch.earlier_formats import format_of
from localgen.batch.job_format import JobFormat
from localgen.batch.layouts import Layout
from localgen.batch.output import JournalledOutput, Output, ResumableFile, StreamOutput, own_files
from localgen.store.fingerprints import fingerprint
from localgen.tables.cells import json_text
from localgen.tables.columns import answer_columns
from localgen.tables.reading import InputTable, TableReader
from localgen.tables.rows import InputRow, RowError, plain_name, text_column
from localgen.tasks.answerers import Answerer, ModelIdentity, local_answerer
from localgen.tasks.outcomes import RowOutcome
from localgen.tasks.retention import remove_old_texts
from localgen.tasks.task import Task

_ALIKE_FROM_ROWS = 10
_ALIKE_SHARE = 0.95
_MOST_ANSWERS_COUNTED = 1000
_SAMPLED_ROWS = 100
_UNNAMED_DEFAULT = "smollm2-360m"  # A journal that does not name its model comes from a localgen with this default.
_KINDS = {"stop": "complete", "length": "shortened"}


@dataclass
class RowCounts:
    rows: Counter[str] = field(default_factory=Counter)
    """How many rows of the output are complete, shortened and failed."""
    to_do: int = 0
    done: int = 0
    """Of `to_do`, in this run."""
    first_failure: str | None = None
    warned: int = 0
    """How many rows of the output have warnings."""
    first_warning: str | None = None
    input_warnings: list[str] = field(default_factory=list)
    accepted: int = 0
    """How many need no look, by a calibration."""
    outdated: int = 0
    """How many were answered by another version of the method."""
    answers: Counter[str] = field(default_factory=Counter)
    """Of the first distinct answers, as JSON. One that nearly every row gets is bound to be among them."""

    @property
    def usual_answer(self) -> tuple[str, int] | None:
        """One that nearly every row has, with its count."""
        answered = self.rows.total() - self.rows["failed"]
        if answered < _ALIKE_FROM_ROWS:
            return None
        return next((each for each in self.answers.most_common(1) if each[1] >= _ALIKE_SHARE * answered), None)


def resumed_model(started_with: ModelIdentity, adapter: Path | None) -> str:
    """What a half-done job goes on with when no model is named: the default may have changed since it started."""
    for name in (localgen.models.default(), started_with.name or _UNNAMED_DEFAULT):
        with contextlib.suppress(localgen.ModelError):
            if fingerprint(localgen.models.path(name, download=False), adapter) == started_with.fingerprint:
                return name
    # It has been deleted, or is only on a cluster's workers.
    return started_with.name or localgen.models.chosen_default() or _UNNAMED_DEFAULT


@contextlib.contextmanager
def open_job(
    task: Task,
    source: str,
    target: Destination,
    reader: TableReader | None = None,
    *,
    limit: int | None = None,
    own_prior: bool = False,
    calibration: object = None,
    settings: Mapping[str, Any] | None = None,
    job_format: JobFormat | None = None,
    on_input: Callable[[InputTable], None] = lambda rows: None,
    stream: Callable[[str], None] = lambda text: None,
) -> Iterator["BatchJob"]:
    """Reads the input through, and checks that the job may start or resume. Leaving it brings the output up to date.

    `calibration` and `settings`, by their flags, are what else decides the rows. With no path, `stream` gets those.
    """
    target.check(source)
    reader, job_format = reader or TableReader(), job_format or format_of(target)
    task, confidence = job_format.task(task), bool(task.settings.get("confidence"))
    task = task.replace(confidence=True) if calibration else task
    ignored = [*reader.ignored, *(own_files(target.path) if target.path else ())]
    keeps_text = any("text" in names.lower() for names in target.keep)
    reader = replace(reader, wanted=task.template.columns, ignored=ignored, lazy=not keeps_text)
    with job_format.open_input(reader, source) as rows:
        if not (task.template.columns or task.image_column) and plain_name(text_column(rows.columns) or "") == "file":
            rows.warnings.append("the model gets the names in the column 'file'. For their texts, give their folder")
        on_input(rows)
        layout = Layout(
            target.format,
            rows.kept_columns(target.keep),
            answer_columns(task.constraint, target.explode),
            confidence=confidence,
            evidence=["text", "start", "end", *["page"] * rows.has_pages] if target.evidence else (),
            calibrated=bool(calibration),
            labelled=task.method == "classify",
            bom=target.bom,
        )
        layout = job_format.layout(layout, task, target.explode)
        more = {**(settings or {}), "--own-prior": own_prior, "--calibration": calibration}
        settings = job_format.settings(task, layout) | {flag: value for flag, value in more.items() if value}
        folder = Path(source) if rows.format == "folder" else Path(source).parent
        if own_prior:
            task = task.replace(prior=_sample_texts(task.for_columns(rows.columns, folder), rows))
        task = task.for_columns(rows.columns, folder)
        kind: type[JournalledOutput] = ResumableFile
        if layout.format == "xlsx":
            from localgen.batch.workbook_output import ResumableWorkbook  # openpyxl is slow to import.

            kind = ResumableWorkbook
        with (
            kind(target, rows, layout, settings, job_format) if target.path else StreamOutput(stream, layout) as output
        ):
            yield BatchJob(task, rows, output, layout, limit=limit, retry=target.retry_failed)


def run_batch(
    model: "localgen.Model",
    task: Task,
    source: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    limit: int | None = None,
    **flags: Any,
) -> RowCounts:
    """Does what `localgen batch` does, and resumes likewise. `flags` are those of its output, such as `explode`."""
    remove_old_texts()
    target, reader = Destination(Path(output), **flags), TableReader(encoding=task.encoding)
    with open_job(task, os.fspath(source), target, reader, limit=limit) as job:
        job.run(local_answerer(job.task, model, os.fspath(model.path)))
    return job.tally


def _sample_texts(task: Task, source: InputTable) -> list[str]:
    """From all over the input, so that they are the same wherever a run starts or stops."""
    wanted = {index * source.count // _SAMPLED_ROWS for index in range(_SAMPLED_ROWS)}
    documents = (task.document(row) for number, row in enumerate(source.rows()) if number in wanted)
    return [document.text for document in documents if isinstance(document, localgen.Document)]


class BatchJob:
    def __init__(
        self, task: Task, source: InputTable, output: Output, layout: Layout, *, limit: int | None, retry: bool
    ) -> None:
        self.task, self.source, self.output, self.layout, self._retry = task, source, output, layout, retry
        self._end = source.count if limit is None else min(limit, source.count)
        self.tally = RowCounts(to_do=self._end, input_warnings=source.warnings)
        for number, outcome in enumerate(output.outcomes()):
            if number >= self._end or not self._is_retried(outcome):
                self.tally.to_do -= number < self._end
                self._count(number, outcome)

    def run(self, answerer: Answerer, on_row: Callable[[], None] = lambda: None) -> None:
        self.output.begin(answerer.model)
        to_ask, to_write = itertools.tee(self._waiting())
        with contextlib.closing(answerer.answer(self.task.document(row) for _, row in to_ask)) as outcomes:
            for (number, row), outcome in zip(to_write, outcomes, strict=True):
                try:
                    self.output.put(number, row, outcome)
                except RowError as error:
                    self.output.put(number, row, outcome := RowOutcome.failure(error))
                self._count(number, outcome)
                self.tally.done += 1
                on_row()
        self.source.check_unchanged()

    def _waiting(self) -> Iterator[tuple[int, InputRow]]:
        earlier = self.output.outcomes()
        for number, row in enumerate(itertools.islice(self.source.rows(), self._end)):
            if (outcome := next(earlier, None)) is None or self._is_retried(outcome):
                yield number, row

    def _is_retried(self, outcome: RowOutcome) -> bool:
        return self._retry and outcome.finish_reason == "failed"

    def _count(self, number: int, outcome: RowOutcome) -> None:
        tally = self.tally
        tally.rows[_KINDS.get(outcome.finish_reason, outcome.finish_reason)] += 1
        tally.accepted += outcome.accepted
        tally.outdated += outcome.is_outdated(self.task.method)
        if outcome.finish_reason != "failed":
            answer = json_text(outcome.value)
            if answer in tally.answers or len(tally.answers) < _MOST_ANSWERS_COUNTED:
                tally.answers[answer] += 1
        if outcome.error and not tally.first_failure:
            tally.first_failure = f"row {number + 1}: {outcome.error}"
        if outcome.warnings:
            tally.warned += 1
            tally.first_warning = tally.first_warning or f"row {number + 1}: {outcome.warnings[0]}"
