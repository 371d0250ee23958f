"""Getting text in and out: files, the clipboard and the user's editor."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from textual.app import SuspendNotSupported

import localgen
from localgen_tui import terminal
from localgen_tui.dialogs.base import Confirm
from localgen_tui.dialogs.paths import AskPath
from localgen_tui.session import constraint_files
from localgen_tui.session.run import TracedRun
from localgen_tui.session.session import Session
from localgen_tui.session.spec import RunSpec, suffix_of
from localgen_tui.text import printable
from localgen_tui.widgets.desk import Desk
from localgen_tui.widgets.editor import Editor


class FileActions:
    def __init__(self, session: Session, desk: Desk) -> None:
        self._session, self._desk = session, desk

    def new(self) -> None:
        self._session.open_empty()
        self._desk.reveal(self._desk.constraint)

    async def open(self) -> None:
        desk = self._desk
        if desk.focused_pane is desk.prompt:
            await self.open_prompt()
        elif desk.constraint.sample.has_focus:
            if path := await self._ask_to_open("Open a text to test"):
                text, sample = await asyncio.to_thread(constraint_files.read_document, path), desk.constraint.sample
                sample.replace(text, (0, 0), sample.document.end)
        elif path := await self._ask_to_open("Open a constraint"):
            if await asyncio.to_thread(constraint_files.holds_constraint, path):
                self._session.open_file(path)
                desk.reveal(desk.constraint)
            else:
                await self._take_prompt(path, "prompt")
                desk.notify(
                    printable(f"{path.name} holds no constraint, so it was opened as the prompt."), markup=False
                )

    async def open_prompt(self) -> None:
        part, noun = ("system", "system prompt") if self._desk.prompt.system.has_focus else ("prompt", "prompt")
        if path := await self._ask_to_open(f"Open a document as the {noun}"):
            await self._take_prompt(path, part)

    async def _take_prompt(self, path: Path, part: str) -> None:
        self._session.worksheets.rewrite_prompt(**{part: await asyncio.to_thread(constraint_files.read_document, path)})
        self._desk.reveal(self._desk.prompt, focus=part == "prompt")

    async def _ask_to_open(self, title: str) -> Path | None:
        return await self._desk.app.push_screen_wait(AskPath(title, "Open"))

    async def save(self, *, ask: bool = False) -> None:
        written = self._session.spec.constraint
        if not written.source.strip():
            raise localgen.InputError("there is no constraint to save")
        if written.path and not ask:
            path: Path | None = Path(written.path)
            question = f"{written.path} has changed since it was opened. Replace it?"
            if constraint_files.has_changed(written) and not await self._confirm(question):
                return
        else:
            path = await self._ask_path("Save the constraint", constraint_files.suggested_name(written))
        if path:
            self._session.save_constraint(path)
            self._say_saved(path)

    async def save_output(self) -> None:
        run = self._answered()
        name = "answer.json" if run.spec.constraint.kind == "json_schema" else "answer.txt"
        if path := await self._ask_path("Save the output", name):
            constraint_files.write_text(path, run.text)
            self._say_saved(path)

    async def copy_output(self) -> None:
        await self._copy(self._answered().text, "the output")

    async def copy_code(self, write: Callable[[RunSpec], str], what: str) -> None:
        await self._copy(await asyncio.to_thread(write, self._session.spec_to_copy()), what)

    def edit(self) -> None:
        desk = self._desk
        editor = desk.screen.focused if isinstance(desk.screen.focused, Editor) else desk.constraint.editor
        if editor.read_only:
            editor = desk.prompt.editor
        self._session.worksheets.store()
        text, failure = editor.value, None
        try:
            with desk.app.suspend():
                try:  # Textual does not take the terminal back if this block raises.
                    text = terminal.edit_externally(text, suffix_of(editor.kind))
                except Exception as error:
                    failure = error
        except SuspendNotSupported:
            raise localgen.InputError("this terminal cannot be handed to an editor") from None
        if failure:
            raise failure
        if text != editor.value:
            editor.replace(text, (0, 0), editor.document.end)

    def _answered(self) -> TracedRun:
        run = self._session.runner.shown
        if run is None or not run.text:
            raise localgen.InputError("there is no output yet")
        return run

    async def _copy(self, text: str, what: str) -> None:
        app = self._desk.app
        app.copy_to_clipboard(text)
        app.notify(f"Copied {what}.", timeout=2)
        if not app.is_headless:
            await asyncio.to_thread(terminal.copy_with_system_tool, text)

    async def _ask_path(self, title: str, suggestion: str) -> Path | None:
        path = await self._desk.app.push_screen_wait(AskPath(title, "Save", suggestion))
        if path and path.is_file() and not await self._confirm(f"{path} exists. Replace it?"):
            return None
        return path

    async def _confirm(self, question: str) -> bool:
        return bool(await self._desk.app.push_screen_wait(Confirm(question, "Replace")))

    def _say_saved(self, path: Path) -> None:
        self._desk.notify(printable(f"Saved {path}"), markup=False, timeout=3)
