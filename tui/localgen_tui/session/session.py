"""One sitting at the workbench: its parts, and the steps that take more than one of them."""

import asyncio
import contextlib
from dataclasses import replace
from pathlib import Path

import localgen
from localgen_tui.session import constraint_files, prompt_size
from localgen_tui.session.changes import Change, Changes
from localgen_tui.session.checking import Checker
from localgen_tui.session.database import StorageError
from localgen_tui.session.encodings import EncodingNotices
from localgen_tui.session.following import FileFollower
from localgen_tui.session.run import TracedRun
from localgen_tui.session.runner import Runner
from localgen_tui.session.sidebar import Sidebar, SidebarItem
from localgen_tui.session.spec import ConstraintText, RunSpec, Worksheet
from localgen_tui.session.storage import Storage
from localgen_tui.session.worksheets import Worksheets


class Session:
    """Starts from the last worksheet, or else from the library's first entry. It never asks the user anything."""

    def __init__(self, path: Path) -> None:
        self.storage, self.changes = Storage(path), Changes()
        self.sidebar, self.runner = Sidebar(self.storage, self.changes), Runner(self.changes)
        last = None
        with contextlib.suppress(StorageError):
            last = self.storage.resume_worksheet()
        self.is_first = last is None
        first = last or Worksheet(_with_entry(RunSpec(), next(iter(self.sidebar.library.values()))))
        self.worksheets, self.checker = Worksheets(self.storage, self.changes, first), Checker()
        self.follower = FileFollower(self.worksheets, self.checker, self.changes)
        self._encodings = EncodingNotices(self.changes)

    @property
    def spec(self) -> RunSpec:
        """What the editors ask for."""
        return self.worksheets.spec

    def close(self) -> None:
        with contextlib.suppress(StorageError):
            self.worksheets.store()
        self._encodings.close()
        self.storage.close()
        self.runner.host.close()

    def open(self, item: SidebarItem) -> None:
        if item.origin == "library":
            self.worksheets.open(_with_entry(self.spec, self.sidebar.library[item.key]))
        elif item.origin == "file":
            self.open_file(Path(item.key))
        elif item.origin == "run":
            self.open_run(int(item.key))
        else:
            self.worksheets.resume(item.key)

    def open_file(self, path: Path) -> None:
        self._encodings.told.clear()
        written = constraint_files.read(path)
        self.worksheets.open(replace(self.spec, constraint=written))
        self.sidebar.remember_file(written.path)

    def open_run(self, run_id: int) -> None:
        run = self.storage.run(run_id)
        self.runner.stop()
        self.worksheets.open(run.spec)
        self.runner.show(run)

    def open_empty(self) -> None:
        self.worksheets.open(RunSpec(settings=self.spec.settings))

    def save_constraint(self, path: Path) -> None:
        saved = constraint_files.write(path, self.spec.constraint)
        self.checker.forget()  # References to other files may resolve now.
        self.worksheets.mark_saved(saved)
        self.sidebar.remember_file(saved.path)

    def use_model(self, name: str) -> None:
        self.runner.model_on_disk = name
        self.worksheets.edit(model=name)
        self.worksheets.store()

    async def answer(self, run: TracedRun) -> bool:
        """Generates, and adds the run to the history. Returns whether it went undisturbed."""
        asked = run.spec
        undisturbed = await self.runner.stream(run)
        if run.tokens or run.has_answer:
            self.storage.add_run(run)
            self.worksheets.mark_run(asked)
            self.changes.announce(Change.SIDEBAR)
        return undisturbed

    async def measure_prompt(self) -> prompt_size.PromptSize | None:
        """None until there is a prompt, and a model to count with."""
        spec, model = self.spec, self.runner.host.model
        if model is None or not spec.prompt.strip():
            return None
        check = await self.checker.check(spec)
        return await asyncio.to_thread(prompt_size.measure, model, spec, check.constraint)

    def follow_up(self, run: TracedRun) -> None:
        prompt = "" if self.spec.prompt == run.spec.prompt else self.spec.prompt
        self.worksheets.edit(prompt=prompt, turns=(*run.spec.turns, (run.spec.prompt, run.text)))

    def spec_to_copy(self) -> RunSpec:
        """If the editors still hold the shown run, copied code repeats it: same model, seed and branch."""
        run = self.runner.shown
        return run.spec if run and (not self.spec.prompt.strip() or run.spec.asks_the_same(self.spec)) else self.spec


def _with_entry(spec: RunSpec, entry: "localgen.LibraryEntry") -> RunSpec:
    spec = replace(spec, constraint=ConstraintText(entry.kind, entry.source, entry.name))
    if spec.turns:  # A conversation goes on under the new constraint.
        return spec
    settings = {option: value for option, value in spec.settings.items() if option != "start"}
    return replace(spec, prompt=entry.prompt, settings=settings)
