"""Running, comparing, branching and continuing, and getting a model for them."""

from localgen_tui.dialogs.history import HistoryDialog
from localgen_tui.dialogs.models import ModelsDialog
from localgen_tui.session.run import TracedRun
from localgen_tui.session.session import Session
from localgen_tui.text import printable, sentence
from localgen_tui.widgets.desk import Desk

_WELCOME = (
    "Welcome. localgen needs a model: press enter to get the highlighted one.\n"
    "Or press escape: constraints can be written and tested without a model."
)


class RunActions:
    def __init__(self, session: Session, desk: Desk) -> None:
        self._session, self._runner, self._desk = session, session.runner, desk

    async def start(self) -> None:
        """Loads the model in the background, or leads to one."""
        if await self._runner.find(name := self._session.spec.model):
            await self.load()
        elif self._session.is_first:
            await self.choose_model(_WELCOME)
        elif name:
            self._warn(f"{name} is no longer on this machine. Press f3 to pick a model.", timeout=10)

    async def choose_model(self, introduction: str = "") -> None:
        if await self._pick(introduction):
            self._runner.stop()
            await self.load()

    async def run(self) -> None:
        sidebar = self._desk.sidebar
        if (item := sidebar.highlighted) and sidebar.browsed and self._desk.focused_pane is sidebar:
            self._session.open(item)
            if item.origin == "run":
                await self.rerun()
                return
        await self._run_worksheet()

    async def rerun(self) -> None:
        if run := self._runner.shown:
            await self._answer(run.again())

    async def branch(self, position: int, token: int) -> None:
        if run := self._runner.shown:
            await self._answer(run.branch(position, token))

    async def compare(self) -> None:
        spec, run = self._session.spec, self._runner.shown
        if spec.constraint.kind == "none":
            self._warn("There is no constraint to compare with.")
            return
        if not (run and run.has_answer and run.spec.asks_the_same(spec)):
            run = await self._run_worksheet()
        if run and run.has_answer and await self._ensure_model(run):
            self._desk.reveal(self._desk.output, focus=False)
            await self._runner.compare(run)

    def follow_up(self) -> None:
        if (run := self._runner.shown) and run.has_answer:
            self._session.follow_up(run)
            self._desk.reveal(self._desk.prompt)
        else:
            self._warn("A follow-up needs a finished answer.")

    async def browse_history(self) -> None:
        if chosen := await self._desk.app.push_screen_wait(HistoryDialog(self._session)):
            self._session.open_run(chosen.id)
            self._desk.reveal(self._desk.inspector, focus=False)
            if chosen.rerun:
                await self.rerun()

    async def _run_worksheet(self) -> TracedRun | None:
        spec, desk = self._session.spec, self._desk
        if spec.constraint.kind != "none" and not (check := await self._session.checker.check(spec)).constraint:
            desk.reveal(desk.constraint)
            desk.constraint.go_to_problem(check.problem)
            self._warn("The constraint has an error." if check.problem else "Write a constraint first, or choose None.")
            return None
        if not spec.prompt.strip():
            desk.reveal(desk.prompt)
            self._warn("Write a prompt first.")
            return None
        return await self._answer(TracedRun(spec))

    async def _answer(self, run: TracedRun) -> TracedRun | None:
        if not await self._ensure_model(run):
            return None
        self._desk.reveal(self._desk.inspector, focus=False)
        return run if await self._session.answer(run) else None

    async def load(self) -> None:
        await self._runner.load(self._session.spec)
        for warning in model.warnings if (model := self._runner.host.model) else ():
            self._warn(sentence(warning))

    async def _ensure_model(self, run: TracedRun) -> bool:
        """Nothing is downloaded unasked: if the run's model is absent, the user picks one."""
        name, loaded = run.spec.model, self._runner.host.model
        if (loaded and name == loaded.name) or await self._runner.find(name):
            return True
        if not await self._pick(f"{name or 'The default model'} is not on this machine. Pick a model to run with."):
            return False
        run.move_to(self._session.spec.model)
        return True

    async def _pick(self, introduction: str) -> bool:
        app, loaded = self._desk.app, self._runner.host.model
        if any(isinstance(screen, ModelsDialog) for screen in app.screen_stack):
            return False
        dialog = ModelsDialog(loaded.name if loaded else self._session.spec.model, loaded, introduction)
        if name := await app.push_screen_wait(dialog):
            self._session.use_model(name)
        return bool(name)

    def _warn(self, message: str, timeout: float | None = None) -> None:
        self._desk.notify(printable(message), severity="warning", markup=False, timeout=timeout)
