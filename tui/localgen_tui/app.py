"""The application: its theme, its palette, and what happens at start and end."""

import contextlib
import gc
import os
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textual.app import SystemCommand
from textual.screen import Screen
from textual.theme import Theme

from localgen_tui.keys import COMMANDS
from localgen_tui.main_screen import MainScreen
from localgen_tui.session.database import StorageError
from localgen_tui.session.session import Session
from localgen_tui.terminal import data_folder, log_file
from localgen_tui.text import printable
from localgen_tui.widgets.resilient import Resilient
from localgen_tui.widgets.typing_ahead import KeysInTurn

if TYPE_CHECKING:
    from localgen_tui.cases.screen import CasesScreen

_DEFAULT_THEME = "tokyo-night"
_COLLECTED_AFTER = 50_000  # Objects. By default, answering a table again goes through all of Textual's several times.


class Workbench(Resilient, KeysInTurn):
    TITLE = "localgen"
    CSS_PATH = "workbench.tcss"

    def __init__(
        self,
        path: Path | None = None,
        model: str | None = None,
        settings: Mapping[str, Any] = {},
        *,
        restarted: bool = False,
    ) -> None:
        super().__init__()
        self.session = Session(data_folder() / "workbench.sqlite")
        self._restarted, self._path = restarted, path
        if model:
            self.session.worksheets.edit(model=os.path.abspath(model) if os.path.exists(model) else model)
        if settings:
            self.session.worksheets.edit(settings={**self.session.spec.settings, **settings})
        self.main: MainScreen
        self.cases: CasesScreen | None = None

    def get_default_screen(self) -> MainScreen:
        self.main = MainScreen(self.session)
        return self.main

    def on_load(self) -> None:
        gc.set_threshold(_COLLECTED_AFTER)
        theme = self.session.storage.preference("theme", _DEFAULT_THEME)
        self.theme = theme if theme in self.available_themes else _DEFAULT_THEME

    async def on_mount(self) -> None:
        if self._path or self.session.storage.preference("screen", "") == "cases":
            await self.action_cases()
        if self._path and self.cases:
            self.cases.spawn(partial(self.cases.files.open_path, self._path))
        self.theme_changed_signal.subscribe(self, self._remember_theme)
        if self.session.storage.problem:
            self.notify(printable(self.session.storage.problem), severity="warning", markup=False, timeout=15)
        if self._restarted:
            message = f"The workbench restarted after a bug. The details are in {log_file()}."
            self.notify(printable(message), severity="error", markup=False, timeout=15)

    def on_unmount(self) -> None:
        if self.cases:
            self.cases.book.stop()
            self.cases.book.close()
        if since := self.session.storage.kept_since:
            from localgen_tui.session.cases.store import FILE_NAME, CaseStore

            with contextlib.suppress(StorageError), contextlib.closing(CaseStore(data_folder() / FILE_NAME)) as store:
                store.forget_unused(since)
        self.session.close()

    async def action_cases(self, run: bool = False) -> None:
        from localgen_tui.cases.screen import CasesScreen  # Here, so that the workbench starts without it.
        from localgen_tui.session.cases.casebook import Casebook

        if self.cases is None:
            book = Casebook(self.session, data_folder())
            if self._path and book.cases:  # What was last designed is not meant for the last cases.
                book.restore(book.case_set.job)
                await book.switch_to(book.known(self._path.resolve()))
            self.cases = CasesScreen(book, self.main)
            self.install_screen(self.cases, "cases")
        if self.cases not in self.screen_stack:
            await self.push_screen(self.cases)
            with contextlib.suppress(StorageError):
                self.session.storage.set_preference("screen", "cases")
            if run and self.cases.book.cases:
                self.cases.action_do("run")

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        for command in COMMANDS if screen is self.main else ():
            if self.main.check_action("do", (command.action,)):
                key = f" ({command.keys.split(',')[0]})" if command.keys else ""
                yield SystemCommand(command.title, command.help + key, partial(self.main.action_do, command.action))
        if self.cases and screen is self.cases:
            yield from self.cases.palette()
        yield SystemCommand("Theme", "Choose the colours, light or dark", self.action_change_theme)
        yield SystemCommand("Quit", "Leave the workbench; the draft is kept (ctrl+q)", self.action_quit)

    def _remember_theme(self, theme: Theme) -> None:
        with contextlib.suppress(StorageError):
            self.session.storage.set_preference("theme", theme.name)
