"""Getting text in and out: files, the clipboard and the user's editor."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from textual.app import SuspendNotSupported

import localgen
from localgen_tui import documents, terminal
from localgen_tui.request import SUFFIXES, Request
from localgen_tui.run import Run
from localgen_tui.screens.dialogs import AskPath, Confirm
from localgen_tui.text import printable
from localgen_tui.widgets.editor import Editor

if TYPE_CHECKING:
    from localgen_tui.screens.main import MainScreen


class Exchange:
    def __init__(self, screen: "MainScreen") -> None:
        self._screen = screen

    async def open(self) -> None:
        if path := await self._screen.app.push_screen_wait(AskPath("Open a constraint", "Open")):
            self._screen.shelf.open_file(path)
            self._screen.reveal(self._screen.constraint)

    async def save(self, *, ask: bool = False) -> None:
        shape = self._screen.constraint.shape
        if not shape.source.strip():
            raise localgen.InputError("there is no constraint to save")
        if shape.path and not ask:
            path: Path | None = Path(shape.path)
            changed = documents.stamp(Path(shape.path)) not in (shape.stamp, "")
            if changed and not await self._confirm(f"{shape.path} has changed since it was opened. Replace it?"):
                return
        else:
            is_yaml = shape.kind == "json_schema" and not shape.source.lstrip().startswith(("{", "/", "true", "false"))
            name = Path(shape.name or "constraint").stem + (".yaml" if is_yaml else SUFFIXES[shape.kind])
            path = await self._ask_path("Save the constraint", name)
        if path:
            self._write(path, shape.source.removesuffix("\n") + "\n")
            self._screen.constraint.rename(replace(shape, name=path.name, path=str(path), stamp=documents.stamp(path)))
            self._screen.shelf.remember_file(self._screen.constraint.shape)

    async def save_output(self) -> None:
        run = self._answered()
        name = "answer.json" if run.request.shape.kind == "json_schema" else "answer.txt"
        if path := await self._ask_path("Save the output", name):
            self._write(path, run.text)

    async def copy_output(self) -> None:
        await self._copy(self._answered().text, "the output")

    async def copy_code(self, write: Callable[[Request], str], what: str) -> None:
        """If the editors still hold the shown run, the code repeats it: same model, seed and branch."""
        request, run = self._screen.request, self._screen.running.shown
        if not request.prompt.strip() and run:
            request = run.request
        await self._copy(write(run.request if run and run.request.asks_the_same(request) else request), what)

    def edit(self) -> None:
        screen = self._screen
        editor = screen.focused if isinstance(screen.focused, Editor) else screen.constraint.editor
        if editor.read_only:
            editor = screen.prompt.editor
        screen.shelf.save_draft()
        text, failure = editor.value, None
        try:
            with screen.app.suspend():
                try:  # Textual does not take the terminal back if this block raises.
                    text = terminal.edit_externally(text, SUFFIXES[editor.kind])
                except Exception as error:
                    failure = error
        except SuspendNotSupported:
            raise localgen.InputError("this terminal cannot be handed to an editor") from None
        if failure:
            raise failure
        if text != editor.value:
            editor.replace(text, (0, 0), editor.document.end)

    def _answered(self) -> Run:
        run = self._screen.running.shown
        if run is None or not run.text:
            raise localgen.InputError("there is no output yet")
        return run

    async def _copy(self, text: str, what: str) -> None:
        app = self._screen.app
        app.copy_to_clipboard(text)
        app.notify(f"Copied {what}.", timeout=2)
        if not app.is_headless:
            await asyncio.to_thread(terminal.copy_with_system_tool, text)

    async def _ask_path(self, title: str, suggestion: str) -> Path | None:
        path = await self._screen.app.push_screen_wait(AskPath(title, "Save", suggestion))
        if path and path.is_file() and not await self._confirm(f"{path} exists. Replace it?"):
            return None
        return path

    async def _confirm(self, question: str) -> bool:
        return bool(await self._screen.app.push_screen_wait(Confirm(question, "Replace")))

    def _write(self, path: Path, text: str) -> None:
        documents.write_text(path, text)
        self._screen.notify(printable(f"Saved {path}"), markup=False, timeout=3)
