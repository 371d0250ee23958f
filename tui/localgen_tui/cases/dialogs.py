"""What the Cases screen asks."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Generic, TypeVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Grid, Horizontal
from textual.content import Content
from textual.widgets import Input, Label, OptionList, Select, Static

import localgen
from localgen_tui.dialogs.base import Dialog, button, frame
from localgen_tui.session.settings import Setting
from localgen_tui.text import one_line, sentence
from localgen_tui.widgets.content import MUTED, literal
from localgen_tui.widgets.editor import Editor, line_input

T = TypeVar("T")

_SEARCHED_FROM = 10
_READING = (
    Setting("sheet", "Sheet", str, "of a workbook that has several"),
    Setting("header_row", "Header row", int, "its line; found by itself", 1),
    Setting("skip_rows", "Skip rows", int, "below the header", 0),
    Setting("delimiter", "Delimiter", str, "one character, or tab"),
    Setting("encoding", "Encoding", str, "a guess"),
    Setting("quoting", "Quotes", bool, choices=(("enclose cells", None), ("are ordinary characters", False))),
    Setting(
        "format",
        "Input format",
        str,
        choices=(("by the extension", None), *((one, one) for one in ("csv", "jsonl", "lines", "xlsx", "parquet"))),
    ),
)


class PickDialog(Dialog[int]):
    """Gives the number of the chosen line. A long list can be searched."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "move('cursor_down')", show=False),
        Binding("up,k", "move('cursor_up')", show=False),
    ]

    def __init__(self, title: str, lines: Sequence[Content | str], current: int = 0) -> None:
        super().__init__(classes="-small")
        self._title, self._lines = title, [literal(line) if isinstance(line, str) else line for line in lines]
        self._numbers = list(range(len(lines)))
        self._list = OptionList(*self._lines, compact=True)
        self._list.highlighted = current

    def compose(self) -> ComposeResult:
        with frame("") as box:
            box.border_title = literal(one_line(self._title, 56))
            if len(self._lines) >= _SEARCHED_FROM:
                yield line_input(id="search", placeholder="type to search")
            yield self._list

    async def action_move(self, action: str) -> None:
        await self._list.run_action(action)

    @on(Input.Changed)
    def _search(self, event: Input.Changed) -> None:
        words = event.value.casefold().split()
        numbers = [n for n, line in enumerate(self._lines) if all(word in line.plain.casefold() for word in words)]
        if numbers != self._numbers:
            self._numbers = numbers
            self._list.set_options(self._lines[number] for number in numbers)
            self._list.highlighted = 0 if numbers else None

    @on(Input.Submitted)
    @on(OptionList.OptionSelected)
    def _pick(self) -> None:
        if self._list.highlighted is not None:
            self.dismiss(self._numbers[self._list.highlighted])


class CorrectionDialog(Dialog[tuple[T]], Generic[T]):
    """Stays open until `read` takes what is typed. The value comes in a tuple, since it may be None."""

    def __init__(self, name: str, text: str, read: Callable[[str], T], hint: str, problem: str = "") -> None:
        super().__init__(classes="-small -over-table")
        self._title, self._read, self._hint, self._problem = f"Correct “{name}”", read, hint, problem
        self._lines = Editor(lambda _: None, id="lines") if "\n" in text else None
        self._line = line_input(text, id="value")

    def compose(self) -> ComposeResult:
        with frame("") as box:
            box.border_title = literal(one_line(self._title, 56))
            yield self._lines or self._line
            yield Static(
                literal(sentence(self._problem), "$text-error") if self._problem else literal(self._hint, MUTED),
                id="hint",
            )
            with Horizontal(classes="buttons"):
                yield button("Correct", "submit", primary=True)
                yield button("Cancel", "close")

    def on_mount(self) -> None:
        if self._lines:
            self._lines.load_text(self._line.value)

    @on(Input.Submitted)
    def action_submit(self) -> None:
        try:
            self.dismiss((self._read(self._lines.value if self._lines else self._line.value),))
        except localgen.InputError as error:
            self.query_one("#hint", Static).update(literal(sentence(str(error)), "$text-error"))


class NewTextDialog(Dialog[None]):
    """Hands each text to `add`, and stays open for the next."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+s,ctrl+j", "add", priority=True)]

    def __init__(self, add: Callable[[str], str]) -> None:
        super().__init__()
        self._add = add
        self._editor = Editor(lambda _: None, id="new-text", placeholder="Type or paste one text")

    def compose(self) -> ComposeResult:
        with frame("Add texts"):
            yield self._editor
            with Horizontal(classes="buttons"):
                yield Static(id="added")
                yield button("Add, and write another ^s", "add")
                yield button("Done esc", "close", primary=True)

    def action_add(self) -> None:
        if self._editor.value.strip():
            self.query_one("#added", Static).update(literal(self._add(self._editor.value), MUTED))
            self._editor.load_text("")
        self._editor.focus()

    def action_close(self) -> None:
        self.action_add()
        super().action_close()


class ReadingDialog(Dialog[dict[str, Any]]):
    """The flags with which `localgen batch` is told how to read a table."""

    def __init__(self, values: Mapping[str, Any], problem: str = "") -> None:
        super().__init__(classes="-small")
        self._problem = problem
        self._fields: dict[Setting, Input | Select[str]] = {
            one: Select([(label, label) for label, _ in one.choices], value=text, allow_blank=False, compact=True)
            if one.choices
            else line_input(text.replace("\t", "tab"), id=one.name, placeholder=one.hint)
            for one in _READING
            for text in [one.spell(values.get(one.name))]
        }

    def compose(self) -> ComposeResult:
        with frame("How to read it"):
            yield Static(
                literal(sentence(one_line(self._problem, 330)) if self._problem else "", "$text-warning"), id="hint"
            )
            with Grid():
                for setting, field in self._fields.items():
                    yield Label(setting.label)
                    yield field
            with Horizontal(classes="buttons"):
                yield button("Read", "submit", primary=True)
                yield button("Cancel", "close")

    @on(Input.Submitted)
    def action_submit(self) -> None:
        try:
            values = {
                one.name: one.parse(field.value) if isinstance(field, Input) else dict(one.choices)[str(field.value)]
                for one, field in self._fields.items()
            }
            values["delimiter"] = "\t" if values["delimiter"] in ("tab", "\\t") else values["delimiter"]
            if len(values["delimiter"] or " ") > 1 or values["delimiter"] in ('"', "\n"):
                raise localgen.InputError("Delimiter must be one character, or the word tab")
        except localgen.InputError as error:
            self.query_one("#hint", Static).update(literal(sentence(str(error)), "$text-error"))
            return
        self.dismiss({name: value for name, value in values.items() if value is not None})
