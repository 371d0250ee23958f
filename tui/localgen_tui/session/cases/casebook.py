"""The open set of cases, its job and its runs. It never asks the user anything.

The job's constraint, system prompt, model and settings are the worksheet's, so either screen can edit them.
"""

import asyncio
import contextlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import localgen
from localgen.tables.rows import InputRow
from localgen.tasks.row_template import Template
from localgen_tui.session.cases import sources, task_folders
from localgen_tui.session.cases.answers import CaseAnswer, CaseRun
from localgen_tui.session.cases.case import Case, columns_of, text_column
from localgen_tui.session.cases.case_job import OF_THE_MACHINE, CaseJob, CompiledJob
from localgen_tui.session.cases.labelling import Labeller
from localgen_tui.session.cases.standings import Review
from localgen_tui.session.cases.store import FILE_NAME, MOST_RUNS, CaseSet, CaseStore
from localgen_tui.session.cases.time_left import RunProgress
from localgen_tui.session.changes import Change
from localgen_tui.session.database import StorageError
from localgen_tui.session.session import Session
from localgen_tui.session.spec import ConstraintText, RunSpec

_FRAME_SECONDS = 0.25


class Casebook:
    def __init__(self, session: Session, folder: Path) -> None:
        self.session = session
        self.store = CaseStore(folder / FILE_NAME)
        self.labeller = Labeller(self.store, lambda: self.review, self._updated)
        self.changed: Callable[[], object] = lambda: None
        """Called when the table has changed. Where `review` is another object, all of it has."""
        self.relabelled: Callable[[], object] = lambda: None
        self.progress: RunProgress | None = None
        self.cases: list[Case] = []
        self.runs: list[CaseRun] = []
        """The oldest first. Their answers are read when a review needs them."""
        self._saved: object = None
        self.turn, self.is_leaving = asyncio.Lock(), False
        """Is held while the model works on the cases."""
        self.opening: sources.Opening | None = None
        self._worksheet_prompt = session.spec.prompt
        try:
            self._load(next((summary.case_set for summary in self.store.sets()), None))
        except StorageError as error:
            session.changes.tell(str(error))
            self._load(None)

    @property
    def job(self) -> CaseJob:
        """What the editors ask for."""
        spec, own = self.session.spec, self.case_set.job
        model = spec.model or self.session.runner.model_on_disk
        return replace(own, spec=RunSpec(spec.constraint, own.spec.prompt, spec.system, (), spec.settings, model))

    @property
    def side_folder(self) -> Path:
        return self.store.side_folder(self.case_set.id)

    @property
    def outdated(self) -> list[str]:
        """What has changed since the table's run."""
        return self.review.run.differences(self.job) if self.review.run else []

    def close(self) -> None:
        with contextlib.suppress(StorageError):
            self.save_job()
        self.store.close()

    def edit_job(self, *, prompt: str | None = None, generates: bool | None = None) -> None:
        own = self.case_set.job
        spec = own.spec if prompt is None else replace(own.spec, prompt=prompt)
        self.case_set.job = CaseJob(spec, own.generates if generates is None else generates)

    def adopt_worksheet_prompt(self) -> None:
        """A prompt that was written there for the cases names one of their columns."""
        if (prompt := self.session.spec.prompt) != self._worksheet_prompt:
            self._worksheet_prompt = prompt
            if set(Template(prompt).names) & set(columns_of(self.cases)):
                self.edit_job(prompt=prompt)

    def drop_first_sample(self) -> None:
        """The workbench starts with the library's first schema, which is nobody's choice for their own texts."""
        written, first = self.session.spec.constraint, next(iter(self.session.sidebar.library.values()))
        if (written.name, written.source) == (first.name, first.source) and not self.runs:
            self.session.worksheets.rewrite_constraint(ConstraintText())

    def save_job(self) -> None:
        if self.case_set.id and (self.job, self.case_set.cursor) != self._saved:
            self.case_set.job, self._saved = self.job, (self.job, self.case_set.cursor)
            self.store.save_set(self.case_set)

    def restore(self, job: CaseJob, *, with_model: bool = False) -> None:
        """Puts a job into the editors. What they held is set aside, as when anything else is opened."""
        spec, self.case_set.job = self.session.spec, job
        chosen = {name: one for name, one in job.spec.settings.items() if name not in OF_THE_MACHINE}
        chosen |= {name: one for name, one in spec.settings.items() if name in OF_THE_MACHINE}
        wanted = replace(spec, constraint=job.spec.constraint, system=job.spec.system, settings=chosen)
        if wanted != spec:
            self.session.worksheets.open(wanted)
        if with_model and job.spec.model != self.job.spec.model:
            self.session.use_model(job.spec.model)

    async def compile(self) -> CompiledJob:
        """Raises LocalgenError for a job that cannot run. Until there is a run, the table takes the job's columns."""
        job = await asyncio.to_thread(CompiledJob, self.job, columns_of(self.cases))
        if not self.runs and job.job == self.job:
            self._show(Review(job, self.cases))
        return job

    async def open(self, origin: sources.Origin, *, afresh: bool = False) -> list[str]:
        """What was opened before keeps its labels and its job. Returns remarks for the user."""
        remarks, earlier = list[str](), self.known(origin.path)
        job: CaseJob | None
        if origin.kind == "task":
            job, read = await asyncio.to_thread(task_folders.read_task, origin.path, self.job.spec)
        else:
            opening, read = await self._read(origin, self.store.cases(earlier.id) if earlier and not afresh else [])
            job, remarks = None if earlier else opening.job, opening.remarks
        await self.leave()
        case_set = self.known(origin.path) or CaseSet(origin.path.name, _first_job(self.job, read))
        job = _first_job(job, read) if job and not job.spec.prompt else job
        case_set.origin, case_set.job = origin, job or case_set.job
        self.store.save_set(case_set)
        known = self.store.cases(case_set.id)
        shown = CompiledJob.for_showing(case_set.job, columns_of(read)).shown
        cases = sources.merged(known, read, lambda case: shown(case).text.strip() or case.name)
        rows = {case.id: case.row.digest() for case in cases}
        self.store.forget_answers([case for case in known if rows.get(case.id, b"") != case.row.digest()])
        self.store.save_cases(case_set.id, cases, dropped=[case for case in known if case.id not in rows])
        if lost := sum(not case.is_typed for case in cases[len(read) :]):
            remarks.append(f"checked rows that {origin.path.name} does not have any more are kept at the end: {lost}")
        is_other = case_set.id != self.case_set.id
        if is_other:
            self._mark_stored()
        self._load(case_set, restore=is_other and not job)
        if job:
            self.restore(job)
            self._show_newest()
        return remarks

    def known(self, path: Path) -> CaseSet | None:
        sets = (summary.case_set for summary in self.store.sets())
        return next((one for one in sets if one.origin and one.origin.path == path), None)

    async def switch_to(self, case_set: CaseSet | None) -> None:
        """None starts an empty set."""
        await self.leave()
        if case_set and case_set.id == self.case_set.id:
            return
        if case_set:
            self.store.save_set(case_set)
        self._mark_stored()
        self._load(case_set, restore=True)

    async def delete_set(self) -> None:
        await self.leave()
        self.store.delete_set(self.case_set.id)
        self._load(None)

    def add_text(self, text: str) -> Case:
        if not self.case_set.id:
            self.case_set.job = self.job
            self.store.save_set(self.case_set)
        names, number = {case.name for case in self.cases}, len(self.cases) + 1
        name = next(name for count in range(number, 2 * number) if (name := str(count)) not in names)
        fields = dict.fromkeys(columns_of(self.cases), "") | {text_column(self.cases): text.strip()}
        case = Case(name, InputRow(fields), is_typed=True)
        self.store.save_cases(self.case_set.id, [case], start=len(self.cases))
        self.cases.append(case)
        self._updated([case])
        return case

    async def remove(self, case: Case) -> None:
        await self.leave()
        self.store.delete_case(case)
        self.cases.remove(case)
        for run in self.runs:
            run.answers.pop(case.id, None)
        self._show_newest()

    def review_of(self, run: CaseRun, earlier: CaseRun | None = None) -> Review:
        for one in (run, earlier):
            if one and one.id and not one.answers:
                one.answers = self.store.answers(one)
        job, columns = CompiledJob.for_showing, columns_of(self.cases)
        return Review(job(run.job, columns), self.cases, run, (earlier, job(earlier.job, columns)) if earlier else None)

    def begin_run(self, job: CompiledJob) -> None:
        self.runs.append(CaseRun(job.job, number=self.runs[-1].number + 1 if self.runs else 1))
        self._show_newest()

    def add_answers(self, answers: list[tuple[Case, CaseAnswer, bytes | None]]) -> None:
        review, run = self.review, self.runs[-1]
        run.example_count, run.example_digest = len(review.examples), review.basis
        self.store.add_answers(self.case_set.id, run, answers)
        review.answered([(case, answer) for case, answer, _ in answers])
        self.changed()

    def end_run(self) -> None:
        """One that gave no answer is forgotten."""
        is_stored = all(run.id for run in self.runs)
        self.progress, self.runs = None, [run for run in self.runs if run.id][-MOST_RUNS:]
        self.changed() if is_stored else self._show_newest()
        self.session.changes.announce(Change.ACTIVITY)

    async def leave(self) -> None:
        """Ends the model's work on the cases, if there is any."""
        while self.turn.locked():
            self.is_leaving = True
            self.session.runner.host.stop_runs()
            await asyncio.sleep(0.02)
        self.is_leaving = False
        self.save_job()

    def stop(self) -> None:
        self.session.runner.stop()
        if self.opening:
            self.opening.cancel.set()

    async def _read(self, origin: sources.Origin, known: list[Case]) -> tuple[sources.Opening, list[Case]]:
        opening = self.opening = sources.Opening(origin, known)
        jobs = [self.job, *(one.case_set.job for one in self.store.sets())]
        task = asyncio.create_task(asyncio.to_thread(opening.cases, (), jobs))
        try:
            while not task.done():
                self.session.changes.announce(Change.ACTIVITY)
                await asyncio.wait([task], timeout=_FRAME_SECONDS)
        finally:
            opening.cancel.set()
            self.opening = None
            self.session.changes.announce(Change.ACTIVITY)
        return opening, await task

    def _mark_stored(self) -> None:
        """The constraint stays with the cases that are left, so it need not be set aside as a draft too."""
        if self.case_set.id:
            self.session.worksheets.mark_run(self.job.spec)

    def _load(self, case_set: CaseSet | None, *, restore: bool = False) -> None:
        cases, runs = (self.store.cases(case_set.id), self.store.runs(case_set.id)) if case_set else ([], [])
        self.case_set, self.cases, self.runs = case_set or CaseSet("typed texts", CaseJob(RunSpec())), cases, runs
        self._saved = self.case_set.job, self.case_set.cursor
        if case_set:
            self.store.mark_used(case_set)
        if case_set and restore:
            self.restore(case_set.job)
        self._show_newest()

    def _show_newest(self) -> None:
        if self.runs:
            self._show(self.review_of(*self.runs[:-3:-1]))
        else:
            self._show(Review(CompiledJob.for_showing(self.job, columns_of(self.cases)), self.cases))

    def _show(self, review: Review) -> None:
        self.review = review
        self.changed()

    def _updated(self, cases: list[Case]) -> None:
        self.review.forget_changes(cases)
        self.review.relabelled(cases)
        self.changed()
        self.relabelled()


def _first_job(job: CaseJob, cases: list[Case]) -> CaseJob:
    """Its prompt names a column where `batch` would not know which to read."""
    try:
        Template().bind(columns_of(cases))
        prompt = ""
    except localgen.LocalgenError:
        prompt = f"{{{text_column(cases)}}}"
    return replace(job, spec=replace(job.spec, prompt=prompt))
