"""Keeps the table up to date with its labels, and lends the model to whatever else needs it, one at a time."""

import asyncio
import contextlib
import queue
import threading
import time
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import localgen
from localgen.tables.example_files import Example
from localgen.tasks import teaching
from localgen.tasks.active_learning import ActiveLearner, most_telling
from localgen_tui.session.cases.agenda import Agenda
from localgen_tui.session.cases.answers import CaseAnswer
from localgen_tui.session.cases.case import Case
from localgen_tui.session.cases.case_job import CompiledJob
from localgen_tui.session.cases.casebook import Casebook
from localgen_tui.session.cases.store import pack_tokens
from localgen_tui.session.cases.time_left import RunProgress
from localgen_tui.session.changes import Change
from localgen_tui.session.spec import RunSpec

T = TypeVar("T")

IDLE_WORK = ("scoring", "reading ahead")
"""What the model does while nobody waits for it."""

# There is a frame as soon as the rows in sight are up to date, and once all are. Others only hold up the rest.
_FRAME_SECONDS = 1.0
_DRAWING_SECONDS = 0.05  # For these two the model's thread lets go of the interpreter.
_PATIENCE_SECONDS = 1.5


class TeachingLoop:
    def __init__(self, book: Casebook) -> None:
        self._book, self._host = book, book.session.runner.host
        self.in_sight: Callable[[], Sequence[Case]] = list
        """These are answered first."""
        self._learner: tuple[object, ActiveLearner] | None = None
        self._agenda: Agenda | None = None
        self._skipped: set[Case] = set()
        self._activity, self._frame_is_due = "", asyncio.Event()

    async def run(self, *, afresh: bool = True) -> None:
        """Answers with the editors' job. If the table's run has that job, it gives only what that lacks."""
        book = self._book
        async with self._turn():
            job = await book.compile()
            if not book.review.run or book.outdated or (afresh and not book.review.pending()):
                book.begin_run(job)
            await self._catch_up(idles=afresh)

    async def refit(self) -> None:
        """After labels have changed. Where examples are only shown to the model, that is too slow to do unasked."""
        book = self._book
        if self._agenda:
            self._agenda.is_outdated.set()
        elif book.review.run and book.review.learns and not book.outdated and not book.turn.locked():
            async with self._turn():
                await self._catch_up(idles=True)

    async def next_case(self) -> Case:
        """The one that would teach the most. One that was left unchecked waits until the others have had a turn."""
        book, waited = self._book, 0.0
        while (agenda := self._agenda) and waited < _PATIENCE_SECONDS:
            if not agenda.is_outdated.is_set() and (not book.progress or book.progress.done >= agenda.to_update):
                break
            waited += await asyncio.sleep(0.02, 0.02)
        review = book.review
        doubts, cases = dict[str, float](), dict[str, Case]()
        for case in (case for case in review.cases if not review.is_checked(case)):
            answer, text = review.answer(case), review.document(case).text
            if answer.outcome.value is not None if answer else case.proposed:
                doubts[text] = answer.doubt if answer and not case.proposed else 0.0
                cases.setdefault(text, case)
        checked = [review.document(case).text for case in review.cases if review.is_checked(case)]
        if not checked:  # The first example should have something to teach.
            filled = (text for text, case in cases.items() if any(review.value(case, one) for one in review.columns))
            doubts = {text: doubts[text] for text in filled} or doubts
        ranked = [cases[text] for text in most_telling(doubts, checked)]
        if not ranked:
            raise localgen.InputError("no unchecked row has an answer" if review.run else "run the job first")
        self._skipped = self._skipped if set(ranked) - self._skipped else set()
        self._skipped.add(chosen := next((one for one in ranked if one not in self._skipped), ranked[0]))
        return chosen

    async def ask_teacher(self, name: str, count: int) -> int:
        """That model labels a varied sample of the unchecked rows, which then teach. Returns how many it labelled."""
        book, labelled = self._book, 0
        async with self._turn():
            job = await book.compile()
            if not book.review.run or book.outdated:
                book.begin_run(job)
            review = book.review
            free = (case for case in review.cases if not (case.labels or case.proposed or case.row.error))
            cases = {review.document(case).text: case for case in free}
            pool = [review.document(case) for case in list(cases.values())[: teaching.MOST_IN_POOL]]
            chosen = await asyncio.to_thread(teaching.varied, pool, count, [each.text for each in review.examples])
            if not chosen:
                raise localgen.InputError("every row is labelled already")
            task, found = job.task.replace(examples=review.examples), queue.SimpleQueue[Example | None]()
            progress = book.progress = RunProgress(len(chosen))

            def work(model: "localgen.Model", cancel: threading.Event) -> None:
                for example in teaching.labelled(task.replace(cancel=cancel), model, chosen):
                    found.put(example)

            def show() -> None:
                nonlocal labelled
                for example in (found.get() for _ in range(found.qsize())):
                    progress.add(1)
                    if example and not (case := cases[example.text]).labels:
                        book.labeller.propose(case, example.value, example.labelled_by or name)
                        labelled += 1

            self._learner = None  # Its model makes room for this one.
            if await self._lend(replace(job.job.spec, model=name), f"labelling with {name}", work, show):
                await self._catch_up(idles=True)
        return labelled

    async def with_task(
        self, activity: str, work: "Callable[[localgen.Task, localgen.Model, threading.Event], T]"
    ) -> T:
        """Calls `work` on the model's thread, with the editors' job and all that it has learnt."""
        book, results = self._book, list[T]()
        async with self._turn():
            job = await book.compile()
            examples, own = job.examples(book.cases), self._own_answers()

            def lent(model: "localgen.Model", cancel: threading.Event) -> None:
                task = self._learner_for(job, model, own).taught(examples, cancel)
                results.append(work(task.replace(prompt=job.task.prompt, confidence=None, trace=None), model, cancel))

            await self._lend(job.job.spec, activity, lent, lambda: None)
        if not results:
            raise localgen.InputError("it was stopped; the same command goes on from there")
        return results[0]

    @contextlib.asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        book = self._book
        await book.leave()
        async with book.turn:
            try:
                yield
            finally:
                self._agenda = None
                book.end_run()

    async def _catch_up(self, *, idles: bool) -> None:
        book = self._book
        while True:
            book.labeller.fill_partly_checked()
            review = book.review
            self._agenda = agenda = Agenda(review, self.in_sight() if idles else None)
            if agenda.count:
                goes_on = await self._answer(agenda)
            elif idles and review.learns and len(review.card) and review.curve_basis != review.held_out_basis:
                goes_on = await self._draw_curve(agenda)
            elif idles and review.learns and review.job.job.method == "extract" and not review.examples:
                goes_on = await self._read_ahead(agenda) and agenda.is_outdated.is_set()
            else:
                return
            if not goes_on:
                return

    async def _answer(self, agenda: Agenda) -> bool:
        book, job, own = self._book, self._book.review.job, self._own_answers()
        finished = queue.SimpleQueue[tuple[Case, CaseAnswer, bytes | None]]()
        progress = book.progress = RunProgress(agenda.count, agenda.quick)
        frame = partial(asyncio.get_running_loop().call_soon_threadsafe, self._frame_is_due.set)

        def work(model: "localgen.Model", cancel: threading.Event) -> None:
            answers = agenda.answers(self._learner_for(job, model, own), cancel)
            for count, (case, answer, tokens) in enumerate(answers, 1):
                finished.put((case, answer, pack_tokens(tokens) if tokens else None))
                if count in (agenda.to_update_in_sight, agenda.to_update):
                    frame()
                    time.sleep(_DRAWING_SECONDS)

        def show() -> None:
            if answers := [finished.get() for _ in range(finished.qsize())]:
                progress.add(len(answers))
                book.add_answers(answers)
            if agenda.in_sight is not None:
                agenda.in_sight = self.in_sight()

        went_on = await self._lend(job.job.spec, "answering", work, show)
        book.progress = None
        return went_on and bool(progress.done or agenda.is_outdated.is_set())

    def _notice_no_states(self) -> None:
        review = self._book.review
        if (
            review.learns
            and self._learner
            and self._learner[1].lacks_states
            and self._learner[1].model is self._host.model
        ):
            review.learns = False
            use = "only shown to it, on ctrl+r" if review.job.job.method == "extract" else "kept and scored"
            self._book.session.changes.tell(
                f"{self._learner[1].model.name} gives no hidden states, so it cannot learn: checked rows are {use}."
                " Choose another model with f3"
            )

    def _note_learning(self, progress: "localgen.Progress") -> None:
        is_reading = progress.done < (progress.total or 0) and self._activity not in IDLE_WORK
        self._host.activity = f"learning {progress.done:,}/{progress.total:,}" if is_reading else self._activity

    async def _read_ahead(self, agenda: Agenda) -> bool:
        job, own = self._book.review.job, self._own_answers()
        self._book.changed()

        def work(model: "localgen.Model", cancel: threading.Event) -> None:
            agenda.read_ahead(self._learner_for(job, model, own), cancel)

        return await self._lend(job.job.spec, IDLE_WORK[1], work, lambda: None)

    async def _draw_curve(self, agenda: Agenda) -> bool:
        job, own = self._book.review.job, self._own_answers()
        self._book.changed()

        def work(model: "localgen.Model", cancel: threading.Event) -> None:
            agenda.draw_curve(self._learner_for(job, model, own), cancel)

        return await self._lend(job.job.spec, IDLE_WORK[0], work, lambda: None)

    async def _lend(
        self,
        spec: RunSpec,
        activity: str,
        work: "Callable[[localgen.Model, threading.Event], None]",
        show: Callable[[], None],
    ) -> bool:
        """Returns whether it went on to its end."""
        self._host.stop_runs()
        self._activity = activity
        task = asyncio.create_task(
            self._host.lend(replace(spec, settings=self._book.job.spec.settings), activity, work)
        )
        task.add_done_callback(lambda _: self._frame_is_due.set())
        try:
            while not task.done():
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._frame_is_due.wait(), _FRAME_SECONDS)
                self._frame_is_due.clear()
                self._notice_no_states()
                show()
                self._book.session.changes.announce(Change.ACTIVITY)
        finally:
            task.cancel()
        return await task and not self._book.is_leaving

    def _own_answers(self) -> dict[str, str]:
        """Those that the table's run has stored, if they hold for the editors' job."""
        review = self._book.review
        if self._book.outdated:
            return {}
        answers = ((case, review.answer(case)) for case in review.cases)
        return {review.document(case).text: answer.own for case, answer in answers if answer and answer.own}

    def _learner_for(self, job: CompiledJob, model: "localgen.Model", own: dict[str, str]) -> ActiveLearner:
        key = job.task.facts(), self._book.case_set.id
        if self._learner is None or self._learner[0] != key or self._learner[1].model is not model:
            traced = None if job.task.method == "classify" else True
            task = job.task.replace(confidence=traced, trace=traced)
            self._learner = key, ActiveLearner(task, model, progress=self._note_learning)
        self._learner[1].own_answers.update(own)
        return self._learner[1]
