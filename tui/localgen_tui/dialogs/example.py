"""Makes a schema from a pasted example of the answer."""

import asyncio
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.widgets import Label, Static

import localgen
from localgen_tui.dialogs.base import Dialog, button, frame
from localgen_tui.session.inference import schema_from
from localgen_tui.session.schema_meaning import written_out
from localgen_tui.text import sentence
from localgen_tui.widgets.content import literal
from localgen_tui.widgets.editor import Editor
from localgen_tui.widgets.syntax import highlighted_answer
from localgen_tui.widgets.typing_pause import TypingPause

_HINT = 'JSON such as {"name": "Ada", "age": 36}. Several, one after another, show which keys may be null or absent.'


class Inferred(NamedTuple):
    example: str
    schema: str


class ExampleDialog(Dialog[Inferred]):
    AUTO_FOCUS = "Editor"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+s,ctrl+l", "use", show=False, priority=True)]

    def __init__(self, example: str) -> None:
        super().__init__()
        self._example, self._pause = example, TypingPause(self, 0.15, lambda _: self._infer())
        self._editor = Editor(lambda _: self._pause.restart(), id="example", placeholder=_HINT)
        self._editor.kind = "json_schema"

    def compose(self) -> ComposeResult:
        with frame("Schema from an example"):
            with Horizontal(id="sides"):
                yield Vertical(Label("Paste an answer", classes="heading"), self._editor)
                with Vertical():
                    yield Label("Its schema", classes="heading")
                    yield VerticalScroll(Static(id="inferred"))
            with Horizontal(classes="buttons"):
                yield button("Use ^s", "use", primary=True)
                yield button("Cancel", "close")

    def on_mount(self) -> None:
        self._editor.load_text(self._example)
        self._editor.select_all()
        self._pause.restart()

    async def action_use(self) -> None:
        if (inferred := await self._infer()) and self.is_active:
            self.dismiss(inferred)

    async def _infer(self) -> Inferred | None:
        example, shown = self._editor.value, self.query_one("#inferred", Static)
        try:
            schema = written_out(await asyncio.to_thread(schema_from, example))
        except localgen.InputError as error:
            content, inferred = literal(f"✗ {sentence(str(error))}" if example.strip() else "", "$text-error"), None
        else:
            content, inferred = highlighted_answer(schema, "json_schema"), Inferred(example, schema)
        if example == self._editor.value:
            shown.update(content)
        return inferred
