"""What goes into the editors and comes out of them: library entries, drafts and past runs. No work is lost."""

import asyncio
import contextlib
import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import localgen
from localgen_tui import documents
from localgen_tui.request import KINDS, Request, Shape
from localgen_tui.run import Run
from localgen_tui.screens.dialogs import Confirm
from localgen_tui.screens.history import HistoryScreen
from localgen_tui.storage import Draft, Storage, StorageError
from localgen_tui.text import one_line
from localgen_tui.widgets.library import Entry

if TYPE_CHECKING:
    from localgen_tui.screens.main import MainScreen

_RECENT_RUNS = 10
_RECENT_FILES = 10


class Shelf:
    def __init__(self, screen: "MainScreen", storage: Storage) -> None:
        self._screen = screen
        self._storage = storage
        self._bundled = localgen.library()
        self._files: list[Path] = []
        self._safe: Request | None = None
        """What the editors held when it was last also somewhere else: in the library, or in the history."""
        self._safe_shapes: set[Shape] = set()
        self._saved: Draft | None = None
        self._could_save = True

    def restore(self) -> bool:
        """Fills the editors with the last draft, or else with the first bundled entry. Says whether there was one."""
        draft = None
        with contextlib.suppress(StorageError):
            draft = self._storage.resume_draft()
        if draft:
            self._screen.running.model = draft.request.model
        self._fill(draft or self._bundled_draft(next(iter(self._bundled))))
        self.refresh()
        self._screen.library.point_at(self._screen.request.shape.name)
        return draft is not None

    def save_draft(self) -> None:
        draft = self._screen.draft
        draft = replace(draft, unsaved=self._has_edited_shapes(draft) or not _same_prompt(self._safe, draft.request))
        if draft == self._saved and self._saved and draft.unsaved == self._saved.unsaved:
            return
        try:
            self._storage.save_draft(draft)
            self._saved, self._could_save = draft, True
        except StorageError:
            could_save, self._could_save = self._could_save, False
            if could_save:  # Said once, not at every key.
                raise

    def record(self, run: Run, asked: Request) -> None:
        self._storage.add_run(run)
        self._safe_shapes.add(asked.shape)
        if _same_prompt(asked, self._screen.request):
            self._safe = asked
        self.save_draft()
        self.refresh()

    def open(self, entry: Entry) -> None:
        if entry.origin == "bundled":
            self._switch(self._bundled_draft(entry.key))
        elif entry.origin == "file":
            self.open_file(Path(entry.key))
        elif entry.origin == "run":
            self._open_run(int(entry.key))
        else:
            self.save_draft()
            if draft := self._storage.resume_draft(entry.key):
                self._fill(draft)
                self.save_draft()
            self.refresh()

    def open_file(self, path: Path) -> None:
        shape = documents.read_shape(path)
        self._switch(Draft(replace(self._screen.request, shape=shape)))
        self.remember_file(shape)

    def clear(self) -> None:
        self._switch(Draft(Request(settings=self._screen.request.settings)))
        self._screen.reveal(self._screen.constraint)

    def remember_file(self, shape: Shape) -> None:
        self._safe_shapes.add(shape)
        recent = [shape.path, *(name for name in self._storage.preference("files", []) if name != shape.path)]
        self._storage.set_preference("files", recent[:_RECENT_FILES])
        self.refresh()

    async def discard(self, entry: Entry) -> None:
        question = Confirm(f"Delete this {entry.origin} for good?\n\n{entry.description}", "Delete")
        if await self._screen.app.push_screen_wait(question):
            self._storage.delete_run(int(entry.key)) if entry.origin == "run" else self._storage.delete_draft(entry.key)
            self.refresh()

    async def browse_history(self) -> None:
        chosen = await self._screen.app.push_screen_wait(HistoryScreen(self._storage))
        self.refresh()
        if chosen:
            self._open_run(chosen.id)
            self._screen.reveal(self._screen.inspector, focus=False)
            if chosen.rerun:
                await self._screen.running.rerun()

    async def find_files(self) -> None:
        self._files = await asyncio.to_thread(documents.find_files, Path.cwd())
        self.refresh()

    def refresh(self) -> None:
        recent = [Path(name) for name in self._storage.preference("files", []) if os.path.isfile(name)]
        drafts = {key: draft.request for key, draft in self._storage.other_drafts().items()}
        self._screen.library.show(
            {
                "Bundled": [
                    Entry("bundled", name, name, f"{KINDS[entry.kind]}. {entry.description}")
                    for name, entry in self._bundled.items()
                ],
                "Your files": [
                    Entry("file", str(path), path.name, _short(path)) for path in dict.fromkeys(recent + self._files)
                ],
                "Unsaved drafts": [
                    Entry("draft", key, request.shape.title, one_line(request.prompt or request.shape.source))
                    for key, request in drafts.items()
                ],
                "Past runs": [
                    Entry("run", str(run.id), run.prompt, f"{run.shape}: {run.answer}")
                    for run in self._storage.search(limit=_RECENT_RUNS)
                ],
            }
        )

    def _bundled_draft(self, name: str) -> Draft:
        entry, current = self._bundled[name], self._screen.request
        shape = Shape(entry.kind, entry.source, name)
        if current.turns:  # A conversation goes on under the new constraint.
            return Draft(replace(current, shape=shape))
        settings = {option: value for option, value in current.settings.items() if option != "start"}
        return Draft(replace(current, shape=shape, prompt=entry.prompt, settings=settings))

    def _open_run(self, run_id: int) -> None:
        run = self._storage.run(run_id)
        self._screen.running.stop()
        self._switch(Draft(run.request))
        self._screen.running.show(run)

    def _switch(self, draft: Draft) -> None:
        self.save_draft()
        old = self._screen.draft
        prompt_was_edited = not _same_prompt(self._safe, old.request)
        prompt_stays = _same_prompt(old.request, draft.request)
        if self._has_edited_shapes(old) or (prompt_was_edited and not prompt_stays):
            self._screen.notify("Your edits are kept in the library, under Unsaved drafts.")
            self._storage.new_draft()
        self._fill(draft)
        if prompt_was_edited and prompt_stays:
            self._safe = None
        self.save_draft()
        self.refresh()

    def _has_edited_shapes(self, draft: Draft) -> bool:
        shapes = (draft.request.shape, *draft.other_shapes)
        return any(shape.source.strip() and shape not in self._safe_shapes for shape in shapes)

    def _fill(self, draft: Draft) -> None:
        self._screen.load(draft)
        loaded, self._saved = self._screen.draft, None
        self._safe = None if draft.unsaved else loaded.request
        self._safe_shapes = set() if draft.unsaved else {loaded.request.shape, *loaded.other_shapes}


def _same_prompt(one: Request | None, other: Request) -> bool:
    return one is not None and (one.prompt, one.system, one.turns) == (other.prompt, other.system, other.turns)


def _short(path: Path) -> str:
    with contextlib.suppress(ValueError, OSError):
        return str(path.relative_to(Path.cwd()))
    return str(path)
