"""The run that is shown, and its comparison. A newer run takes over from an older one."""

import asyncio
import time

import localgen
from localgen_tui.session import checking
from localgen_tui.session.changes import Change, Changes
from localgen_tui.session.model_host import ModelHost
from localgen_tui.session.run import TracedRun
from localgen_tui.session.spec import RunSpec

_FRAME_SECONDS = 0.04


class Runner:
    def __init__(self, changes: Changes) -> None:
        self._changes = changes
        self._newest = 0
        self.host = ModelHost()
        self.model_on_disk, self.has_looked = "", False
        self.shown: TracedRun | None = None
        self.comparison: TracedRun | None = None
        self.verdict: checking.Verdict | None = None
        """What the shown run's constraint makes of the comparison's answer."""

    def show(self, run: TracedRun) -> None:
        if run is not self.shown:
            self.shown, self.comparison, self.verdict = run, None, None
        self._changes.announce(Change.RUN)

    def stop(self) -> None:
        self._newest += 1
        self.host.stop()

    async def find(self, name: str) -> bool:
        """Whether the model, or the default one, is on this machine."""
        try:
            model = await asyncio.to_thread(lambda: localgen.models.show(name or None))
            self.model_on_disk = model.name if model.downloaded else ""
        except localgen.LocalgenError:
            self.model_on_disk = ""
        self.has_looked = True
        self._changes.announce(Change.ACTIVITY)
        return bool(self.model_on_disk)

    async def load(self, spec: RunSpec) -> None:
        task = asyncio.create_task(self.host.load(spec))
        try:
            while not task.done():
                await asyncio.wait([task], timeout=_FRAME_SECONDS)
                self._changes.announce(Change.ACTIVITY)
        finally:
            task.cancel()
        await task

    async def compare(self, run: TracedRun) -> None:
        free = run.unconstrained()
        if await self.stream(free, beside=True) and free.has_answer:
            verdict = await asyncio.to_thread(checking.judge_answer, run.spec, free.text)
            if run is self.shown:
                self._show_comparison(free, verdict)

    async def stream(self, run: TracedRun, *, beside: bool = False) -> bool:
        """Generates, and shows it until another run takes its place. Returns whether it went undisturbed."""
        self.host.stop_runs()
        self._newest += 1
        turn, show = self._newest, self._show_comparison if beside else self.show
        if not beside:
            self.show(run)
        owner = self.shown
        task = asyncio.create_task(self.host.generate(run))
        announced, pause = None, 0.0
        try:
            while not task.done():
                await asyncio.wait([task], timeout=pause)
                started = time.monotonic()
                progress = (len(run.text), len(run.reasoning), len(run.tokens), run.ending)
                displaced = self.shown is not owner or (beside and turn != self._newest and self.host.busy)
                if progress != announced and not displaced:
                    show(run)
                announced = progress
                self._changes.announce(Change.ACTIVITY)
                # A long answer is drawn less often, to leave the processor to the model.
                pause = max(_FRAME_SECONDS, 10 * (time.monotonic() - started), len(run.text) / 20_000)
        finally:
            task.cancel()
        return turn == self._newest

    def _show_comparison(self, run: TracedRun, verdict: checking.Verdict | None = None) -> None:
        self.comparison, self.verdict = run, verdict
        self._changes.announce(Change.COMPARISON)
