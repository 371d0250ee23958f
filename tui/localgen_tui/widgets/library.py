"""The library: bundled constraints, the user's files, drafts that were set aside, and past runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.message import Message
from textual.widgets import OptionList, Static
from textual.widgets.option_list import Option

from localgen_tui.text import MUTED, literal, one_line
from localgen_tui.widgets.pane import Pane


@dataclass(frozen=True)
class Entry:
    origin: Literal["bundled", "file", "draft", "run"]
    key: str
    label: str
    description: str


class LibraryPane(Pane):
    BORDER_TITLE = "Library"
    ENTRY = "OptionList"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("delete", "discard", "Delete a draft or a past run", show=False)]

    @dataclass
    class Opened(Message):
        entry: Entry

    @dataclass
    class Discarded(Message):
        entry: Entry

    def __init__(self) -> None:
        super().__init__(id="library")
        self._list = OptionList(compact=True)
        self._rows: list[Entry | None] = []
        self.browsed = False
        """Whether the highlight has been moved since something was opened or edited."""

    def compose(self) -> ComposeResult:
        yield self._list
        yield Static(id="about")

    @property
    def highlighted(self) -> Entry | None:
        return None if self._list.highlighted is None else self._rows[self._list.highlighted]

    def show(self, sections: Mapping[str, Sequence[Entry]]) -> None:
        current = self.highlighted
        options: list[Option] = []
        self._rows = []
        for title, entries in sections.items():
            if entries:
                options.append(Option(Content.styled("\n" * bool(options) + title, "bold"), disabled=True))
                options += [Option(Content(f" {one_line(entry.label)}")) for entry in entries]
                self._rows += [None, *entries]
        with self.prevent(OptionList.OptionHighlighted):
            self._list.set_options(options)
            self._list.highlighted = self._rows.index(current) if current and current in self._rows else 1
        self._describe()

    def point_at(self, name: str) -> None:
        for index, entry in enumerate(self._rows):
            if entry and entry.key == name:
                with self.prevent(OptionList.OptionHighlighted):
                    self._list.highlighted = index
        self._describe()

    def action_discard(self) -> None:
        if (entry := self.highlighted) and entry.origin in ("draft", "run"):
            self.post_message(self.Discarded(entry))

    @on(OptionList.OptionHighlighted)
    def _browse(self) -> None:
        self.browsed = True
        self._describe()

    @on(OptionList.OptionSelected)
    def _open(self) -> None:
        if entry := self.highlighted:
            self.post_message(self.Opened(entry))

    def _describe(self) -> None:
        entry = self.highlighted
        self.query_one("#about", Static).update(literal(entry.description if entry else "", MUTED))
