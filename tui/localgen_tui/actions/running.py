"""Running, comparing, branching and continuing, and getting a model for them."""

import asyncio
import time
from dataclasses import replace
from typing import TYPE_CHECKING

from textual.content import Content

import localgen
from localgen_tui import checking
from localgen_tui.engine import Engine
from localgen_tui.run import Run
from localgen_tui.screens.models import ModelsScreen
from localgen_tui.text import MUTED, literal, printable, sentence

if TYPE_CHECKING:
    from localgen_tui.screens.main import MainScreen

_FRAME_SECONDS = 0.04
_WELCOME = (
    "Welcome. localgen needs a model: press enter to get the highlighted one.\n"
    "Or press escape: constraints can be written and tested without a model."
)


class Running:
    def __init__(self, screen: "MainScreen") -> None:
        self._screen = screen
        self.engine = Engine()
        self.shown: Run | None = None
        self.model = ""
        """The model that was picked. Empty for the default."""
        self._available = ""
        self._newest = 0

    async def start(self, *, first_launch: bool) -> None:
        """Loads the model in the background, or leads to one."""
        if await self._find(self.model):
            await self._load()
        elif first_launch:
            await self.choose_model(_WELCOME)
        elif self.model:
            message = f"{self.model} is no longer on this machine. Press f3 to pick a model."
            self._screen.notify(printable(message), severity="warning", markup=False, timeout=10)

    async def choose_model(self, introduction: str = "") -> None:
        if await self._pick(introduction):
            self.stop()
            await self._load()

    def stop(self) -> None:
        self._newest += 1
        self.engine.stop()

    async def run(self) -> Run | None:
        screen = self._screen
        request = screen.request
        if request.shape.kind != "none" and not (check := await screen.constraint.check()).constraint:
            screen.reveal(screen.constraint)
            screen.constraint.go_to_problem(check.problem)
            problem = "The constraint has an error." if check.problem else "Write a constraint first, or choose None."
            screen.notify(problem, severity="warning")
            return None
        if not request.prompt.strip():
            screen.reveal(screen.prompt)
            screen.notify("Write a prompt first.", severity="warning")
            return None
        return await self._answer(Run(request))

    async def rerun(self) -> None:
        if self.shown:
            await self._answer(self.shown.again())

    async def branch(self, position: int, token: int) -> None:
        if self.shown:
            await self._answer(self.shown.branch(position, token))

    async def compare(self) -> None:
        screen, run = self._screen, self.shown
        if screen.request.shape.kind == "none":
            screen.notify("There is no constraint to compare with.", severity="warning")
            return
        if not (run and run.has_answer and run.request.asks_the_same(screen.request)):
            run = await self.run()
        if not (run and run.has_answer and await self._ensure_model(run)):
            return
        free = run.unconstrained()
        screen.reveal(screen.output, focus=False)
        if await self._stream(free, beside=True) and free.has_answer:
            verdict = await asyncio.to_thread(_verdict, run, free.text)
            if run is self.shown:
                screen.output.show_comparison(free, verdict)

    def follow_up(self) -> None:
        screen, run = self._screen, self.shown
        if not (run and run.has_answer):
            screen.notify("A follow-up needs a finished answer.", severity="warning")
            return
        screen.prompt.set_turns((*run.request.turns, (run.request.prompt, run.text)))
        if screen.prompt.editor.value == run.request.prompt:
            screen.prompt.editor.clear()
        screen.reveal(screen.prompt)

    def show(self, run: Run) -> None:
        self.shown = run
        self._screen.output.show(run)
        self._screen.inspector.show(run)
        self.show_status()

    def show_status(self) -> None:
        usage, engine = self.shown.usage if self.shown else None, self.engine
        name = engine.model.name if engine.model else self._available
        self._screen.status.show(name, loaded=engine.model is not None, activity=engine.activity, usage=usage)

    async def _answer(self, run: Run) -> Run | None:
        if not await self._ensure_model(run):
            return None
        self._screen.reveal(self._screen.inspector, focus=False)
        asked = run.request
        is_newest = await self._stream(run)
        if run.tokens or run.has_answer:
            self._screen.shelf.record(run, asked)
        return run if is_newest else None

    async def _stream(self, run: Run, *, beside: bool = False) -> bool:
        """Generates, and shows it until something else takes the screen. Returns whether it went undisturbed."""
        self.engine.stop_runs()
        self._newest += 1
        turn = self._newest
        if not beside:
            self.show(run)
        owner = self.shown
        task = asyncio.create_task(self.engine.generate(run))
        drawn, pause = None, 0.0
        try:
            while not task.done():
                await asyncio.wait([task], timeout=pause)
                started = time.monotonic()
                progress = (len(run.text), len(run.reasoning), len(run.tokens), run.ending)
                if (
                    progress != drawn
                    and self.shown is owner
                    and not (beside and turn != self._newest and self.engine.busy)
                ):
                    self._screen.output.show_comparison(run) if beside else self.show(run)
                drawn = progress
                self._screen.refresh_activity()
                # A long answer is drawn less often, to leave the processor to the model.
                pause = max(_FRAME_SECONDS, 10 * (time.monotonic() - started), len(run.text) / 20_000)
        finally:
            task.cancel()
        return turn == self._newest

    async def _load(self) -> None:
        task = asyncio.create_task(self.engine.load(self._screen.request))
        try:
            while not task.done():
                await asyncio.wait([task], timeout=_FRAME_SECONDS)
                self._screen.refresh_activity()
        finally:
            task.cancel()
        await task
        for warning in self.engine.model.warnings if self.engine.model else ():
            self._screen.notify(printable(sentence(warning)), severity="warning", markup=False)

    async def _ensure_model(self, run: Run) -> bool:
        """Nothing is downloaded unasked: if the run's model is absent, the user picks one."""
        name, loaded = run.request.model, self.engine.model
        if (loaded and name == loaded.name) or await self._find(name):
            return True
        if not await self._pick(f"{name or 'The default model'} is not on this machine. Pick a model to run with."):
            return False
        if self.model != name:  # Token ids mean nothing to another model.
            run.request, run.inherited, run.picked = replace(run.request.branched([]), model=self.model), (), []
        return True

    async def _find(self, name: str) -> bool:
        try:
            model = await asyncio.to_thread(lambda: localgen.models.show(name or None))
            self._available = model.name if model.downloaded else ""
        except localgen.LocalgenError:
            self._available = ""
        self.show_status()
        return bool(self._available)

    async def _pick(self, introduction: str) -> bool:
        if any(isinstance(screen, ModelsScreen) for screen in self._screen.app.screen_stack):
            return False
        loaded = self.engine.model
        dialog = ModelsScreen(loaded.name if loaded else self.model, loaded, introduction)
        if name := await self._screen.app.push_screen_wait(dialog):
            self.model = self._available = name
            self._screen.shelf.save_draft()
        return bool(name)


def _verdict(run: Run, free_text: str) -> Content | None:
    shape, settings = run.request.shape, run.request.settings
    if (constraint := checking.check(shape, settings).constraint) is None:
        return None
    verdict = checking.judge(shape, settings, constraint, free_text)
    return literal("Under the constraint: ", MUTED) + literal(verdict.message, verdict.style)
