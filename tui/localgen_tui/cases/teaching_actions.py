"""Running the job, and teaching it."""

import asyncio

import localgen
from localgen_tui.actions.runs import RunActions
from localgen_tui.cases.dialogs import PickDialog
from localgen_tui.cases.job_pane import JobPane
from localgen_tui.cases.looks import counted
from localgen_tui.cases.scores import ScoresDialog
from localgen_tui.cases.table import TablePane
from localgen_tui.dialogs.models import ModelsDialog
from localgen_tui.session.cases.case import Case
from localgen_tui.session.cases.case_job import CompiledJob
from localgen_tui.session.cases.casebook import Casebook
from localgen_tui.session.cases.loop import TeachingLoop
from localgen_tui.session.cases.renaming import possible_renamings

_SAMPLES = (10, 30, 100)
_TEACHER = "Pick a larger model. It labels some varied rows, and the job's own model learns the rest from those."


class TeachingActions:
    def __init__(self, book: Casebook, loop: TeachingLoop, table: TablePane, job: JobPane, runs: RunActions) -> None:
        self._book, self._loop, self._table, self._job, self._runs = book, loop, table, job, runs
        self.suggested: Case | None = None

    async def run(self) -> None:
        if await self.ready():
            if self._job.has_focus_within:
                await self._table.run_action("screen.do('table')")
            await self._loop.run()

    async def ready(self) -> bool:
        """Whether there is a model. Raises LocalgenError for a job that cannot run."""
        book, session = self._book, self._book.session
        while book.opening:
            await asyncio.sleep(0.1)
        if not book.cases:
            raise localgen.InputError("open some cases first, or add a text")
        book.adopt_worksheet_prompt()
        try:
            job = await book.compile()
        except localgen.LocalgenError:
            await self._table.run_action("screen.do('job')")
            raise
        if not await session.runner.find(name := session.spec.model):
            await self._runs.choose_model(
                f"{name or 'The default model'} is not on this machine. Pick one to run with."
            )
            if not await session.runner.find(session.spec.model):
                return False
        return await self._settle_renamings(job)

    async def next_case(self) -> None:
        self.suggested = await self._loop.next_case()
        self._table.go_to(self.suggested, self._book.review.least_sure_column(self.suggested))
        self._table.grid.action_move(0, 0)

    def show_scores(self) -> None:
        if not self._book.review.estimates():
            raise localgen.InputError("there is no score until a row with a value is answered and checked")
        self._table.app.push_screen(ScoresDialog(self._book))
        if not (self._book.turn.locked() or self._book.review.pending()):
            self._book.relabelled()  # The curve is not stored, so after a launch it must be drawn again.

    async def ask_teacher(self) -> None:
        book, ask = self._book, self._table.app.push_screen_wait
        if not await self.ready():
            return
        models = await asyncio.to_thread(localgen.models.list)
        usable = [model for model in models if model.downloaded and not model.problem]
        largest = max(usable, key=lambda model: model.size or 0).name if usable else ""
        if not (name := await ask(ModelsDialog(largest, book.session.runner.host.model, _TEACHER))):
            return
        free = sum(not (case.labels or case.proposed) for case in book.cases)
        counts = [count for count in _SAMPLES if count < free] + [free] * (free <= _SAMPLES[-1])
        lines = [counted(count, "row") + ": all that are unchecked" * (count == free) for count in counts]
        if (
            number := await ask(PickDialog("How many rows shall it label?", lines, min(1, len(lines) - 1)))
        ) is not None:
            count = await self._loop.ask_teacher(name, counts[number])
            self._table.notify(f"It labelled {counted(count, 'row')}, marked ☆. They teach, and are not scored.")

    async def _settle_renamings(self, job: CompiledJob) -> bool:
        book = self._book
        if book.review.run and "constraint" not in book.outdated:
            return True
        for ways in possible_renamings(job.form, book.cases):
            lines = [f"It was “{way.name(way.old)}”: keep those labels" for way in ways]
            title = f"Is “{ways[0].name(ways[0].new)}” a field that you renamed?"
            if (number := await self._table.app.push_screen_wait(PickDialog(title, [*lines, "No, it is new"]))) is None:
                return False
            if number < len(ways):
                await book.leave()
                book.labeller.rename(ways[number])
        return True
