"""The prompt, the conversation before it, the system prompt and a summary of the settings."""

from collections.abc import Mapping
from typing import Any

from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.widgets import Button, Label, Static

from localgen_tui import settings
from localgen_tui.request import Request
from localgen_tui.text import MUTED, literal, one_line
from localgen_tui.widgets.editor import Editor
from localgen_tui.widgets.pane import Edited, Pane


class PromptPane(Pane):
    BORDER_TITLE = "Prompt"
    ENTRY = "#message"

    def __init__(self) -> None:
        super().__init__(id="prompt")
        self.editor = Editor(id="message")
        self.system = Editor(id="system", placeholder="optional instructions")
        self.turns: tuple[tuple[str, str], ...] = ()
        self.settings: Mapping[str, Any] = {}

    def compose(self) -> ComposeResult:
        with VerticalScroll(id="conversation"):
            yield Static(id="turns")
        yield self.editor
        with Horizontal(classes="field"):
            yield Label("System")
            yield self.system
        with Horizontal(id="controls"):
            yield Button("Run", "primary", action="screen.do('run')", compact=True, id="run")
            yield Button("Stop", "error", action="screen.do('stop')", compact=True, id="stop")
            yield Button("Settings", action="screen.do('settings')", compact=True, id="settings")
            yield Button("New chat", action="screen.do('new_conversation')", compact=True, id="new-chat")
            yield Static(id="summary")

    def load(self, request: Request) -> None:
        self.editor.load_text(request.prompt)
        self.system.load_text(request.system)
        self.set_turns(request.turns)

    def set_turns(self, turns: tuple[tuple[str, str], ...]) -> None:
        self.turns = turns
        self.set_class(bool(turns), "-continued")
        self.editor.placeholder = "Your follow-up message" if turns else "The text or question for the model"
        self.border_subtitle = f"message {len(turns) + 1}" if turns else ""
        lines = [
            Content.assemble((f"{speaker:<7}", MUTED), one_line(text))
            for turn in turns
            for speaker, text in zip(("You", "Model"), turn, strict=True)
        ]
        self.query_one("#turns", Static).update(Content("\n").join(lines))
        self.query_one("#conversation").scroll_end(animate=False)
        self.post_message(Edited())

    def set_settings(self, values: Mapping[str, Any]) -> None:
        self.settings = values
        self.query_one("#summary", Static).update(literal(settings.summary(values)))

    @on(Editor.Changed)
    def _edited(self) -> None:
        self.post_message(Edited())
