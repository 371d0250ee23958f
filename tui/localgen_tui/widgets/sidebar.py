"""The list of what can be opened."""

from dataclasses import dataclass
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.message import Message
from textual.widgets import OptionList, Static
from textual.widgets.option_list import Option

from localgen_tui.session.changes import Change
from localgen_tui.session.session import Session
from localgen_tui.session.sidebar import SidebarItem
from localgen_tui.text import one_line
from localgen_tui.widgets.content import MUTED, literal
from localgen_tui.widgets.lists import Finder, KeyedList
from localgen_tui.widgets.pane import Pane


class SidebarPane(Pane):
    BORDER_TITLE = "Library"
    FIRST_FOCUS = "OptionList"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("delete", "discard", "Delete a draft or a past run", show=False),
        Binding("slash", "find", "Find", show=False),
    ]

    @dataclass
    class Discarded(Message):
        item: SidebarItem

    def __init__(self, session: Session) -> None:
        super().__init__(session, id="sidebar")
        self._list = KeyedList(compact=True)
        self._finder = Finder(self._list, self._find)
        self._pointed_at = ""
        self._rows: list[SidebarItem | None] = []
        self.browsed = False
        """Whether the highlight has been moved since something was opened."""

    def compose(self) -> ComposeResult:
        yield self._finder
        yield self._list
        yield Static(id="about")

    def on_mount(self) -> None:
        self.session.changes.watch(self._show, Change.SIDEBAR)
        self.session.changes.watch(self._end_browsing, Change.OPENED)
        self.session.changes.watch(self._follow_tab, Change.CONSTRAINT)
        self._show()

    @property
    def highlighted(self) -> SidebarItem | None:
        return None if self._list.highlighted is None else self._rows[self._list.highlighted]

    def _show(self) -> None:
        current = self.highlighted
        options: list[Option] = []
        self._rows = []
        for title, items in self.session.sidebar.sections(self._finder.value).items():
            if items:
                options.append(Option(Content.styled("\n" * bool(options) + title, "bold"), disabled=True))
                options += [Option(Content(f" {one_line(item.label)}")) for item in items]
                self._rows += [None, *items]
        with self.prevent(OptionList.OptionHighlighted):
            self._list.set_options(options or [Option(literal("Nothing found", MUTED), disabled=True)])
        self._point_at(current if current and current in self._rows else self._open_item)

    @property
    def _open_key(self) -> str:
        written = self.session.spec.constraint
        return written.path or written.name

    @property
    def _open_item(self) -> SidebarItem | None:
        """The entry or the file that the editor's constraint came from."""
        return next((item for item in self._rows if item and item.key == self._open_key), None)

    def _follow_tab(self) -> None:
        if self._open_key != self._pointed_at:
            self._end_browsing()

    def _point_at(self, item: SidebarItem | None) -> None:
        self._pointed_at = self._open_key
        with self.prevent(OptionList.OptionHighlighted):
            self._list.highlighted = self._rows.index(item) if item and item in self._rows else None
        self._describe()

    def action_find(self) -> None:
        self._finder.open()

    def key_escape(self) -> None:
        if self._finder.display:
            self._finder.action_close()

    def _find(self) -> None:
        self._show()
        if self._finder.value and self._rows:
            self._point_at(self._rows[1])
            self.browsed = True

    def action_discard(self) -> None:
        if (item := self.highlighted) and item.origin in ("worksheet", "run"):
            self.post_message(self.Discarded(item))

    @on(OptionList.OptionHighlighted)
    def _browse(self) -> None:
        self.browsed = True
        self._describe()

    def _end_browsing(self) -> None:
        self.browsed = False
        self._point_at(self._open_item)

    @on(OptionList.OptionSelected)
    def _open(self) -> None:
        if item := self.highlighted:
            self.session.open(item)
            if item.origin == "run":
                self._point_at(item)

    def _describe(self) -> None:
        item = self.highlighted
        self.query_one("#about", Static).update(literal(item.description if item else "", MUTED))
