"""Asks for a path, above a list of the files that it could become."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widget import Widget
from textual.widgets import Input, OptionList, Static

import localgen
from localgen_tui.dialogs.base import Dialog, button, frame
from localgen_tui.faults import describe
from localgen_tui.text import one_line, printable, sentence
from localgen_tui.widgets.content import MUTED, literal
from localgen_tui.widgets.editor import line_input

_MOST_LISTED = 500
_HINT = "↑↓ choose · tab completes, or goes into a folder"


class AskPath(Dialog[Path]):
    """Enter takes what is in the line. It stays open, with the cause, until the path will do."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab", "complete", show=False),
        Binding("down", "choose(1)", show=False),
        Binding("up", "choose(-1)", show=False),
    ]

    def __init__(
        self,
        title: str,
        verb: str,
        suggestion: str = "",
        *,
        folders: bool = False,
        check: Callable[[Path], object] = lambda path: None,
        problem: str = "",
    ) -> None:
        """Only what is opened must exist. `folders` says that one will do, and `check` may raise LocalgenError."""
        super().__init__(classes="-small")
        self._title, self._verb, self._takes_folders, self._check = title, verb, folders, check
        self._input, self._list = line_input(suggestion, id="path"), OptionList(compact=True)
        self._input.select_on_focus, self._list.can_focus = not problem, False
        self._hint = Static(id="hint")
        self.options: list[Widget] = []
        self._choices: list[str] = []
        self._list_files(whole_folder=bool(suggestion))
        self._say(problem)

    def compose(self) -> ComposeResult:
        with frame(self._title):
            yield self._input
            yield self._list
            yield from self.options
            yield self._hint
            with Horizontal(classes="buttons"):
                yield button(f"{self._verb} ⏎", "submit", primary=True)
                yield button("Cancel", "close")

    @property
    def typed(self) -> str:
        return self._input.value

    def action_choose(self, step: int) -> None:
        if self._choices:
            at = self._list.highlighted
            self._choose((min(step, 0) if at is None else at + step) % len(self._choices))

    def action_complete(self) -> None:
        typed = self._input.value
        fitting = [choice for choice in self._choices if choice.casefold().startswith(typed.casefold())]
        shared = os.path.commonprefix(fitting) if self._list.highlighted is None else typed  # noqa: RUF071
        if len(shared) > len(typed) or (shared and self._list.highlighted is not None) or len(fitting) == 1:
            self._type(shared)
        else:
            self.action_choose(1)

    @on(Input.Submitted)
    def action_submit(self) -> None:
        typed = self._input.value.strip()
        if len(typed) > 1 and typed[0] == typed[-1] and typed[0] in "'\"" and not os.path.lexists(typed):
            typed = typed[1:-1]  # As a terminal pastes a file that is dropped on it.
        if not typed:
            self._say("type a path, or choose one with ↓")
            return
        path = Path(os.path.expanduser(typed)).absolute()
        try:
            if path.is_dir() and not self._takes_folders:
                self._type(os.path.join(typed, ""))
                return
            if self._verb == "Open" and not path.exists():
                raise localgen.InputError(f"there is no file or folder {typed}")
            if not (path.parent.is_dir() or self._takes_folders):
                raise localgen.InputError(f"there is no folder {os.path.dirname(typed)}")
            self._check(path)
        except (localgen.LocalgenError, OSError) as error:
            self._say(describe(error))
        else:
            self.dismiss(path)

    @on(Input.Changed)
    def _typed(self) -> None:
        if self._input.value != self._listed_for:
            self._list_files()
            self._say("")

    @on(OptionList.OptionSelected)
    def _clicked(self, event: OptionList.OptionSelected) -> None:
        self._choose(event.option_index)

    def on_click(self, event: events.Click) -> None:
        if event.chain == 2 and event.widget is self._list:
            self.action_complete() if self._input.value.endswith(os.sep) else self.action_submit()

    def _choose(self, index: int) -> None:
        self._list.highlighted = index
        self._input.value = self._listed_for = self._choices[index]
        self._input.action_end()

    def _type(self, text: str) -> None:
        self._input.value = text
        self._input.action_end()
        self._list_files()

    def _list_files(self, *, whole_folder: bool = False) -> None:
        self._listed_for = self._input.value
        folder, start = os.path.split(self._listed_for)
        names = _names(folder, "" if whole_folder else start)
        self._choices = [os.path.join(folder, name) for name in names]
        self._list.set_options(literal(one_line(name), "$text-primary" * name.endswith(os.sep)) for name in names)

    def _say(self, problem: str) -> None:
        self._hint.update(
            literal(sentence(one_line(problem, 300)), "$text-error") if problem else literal(_HINT, MUTED)
        )


def _names(folder: str, start: str) -> list[str]:
    """Folders first, each with a slash, and at the end the way up."""
    try:
        with os.scandir(os.path.expanduser(folder) or ".") as entries:
            names = [
                entry.name + os.sep * entry.is_dir()
                for entry in entries
                if entry.name.casefold().startswith(start.casefold()) and entry.name == printable(entry.name)
                if start or not entry.name.startswith(".")
            ]
    except (OSError, ValueError):
        return []
    names.sort(key=lambda name: (not name.endswith(os.sep), name.casefold()))
    return names[:_MOST_LISTED] + [os.pardir + os.sep] * (not start)
