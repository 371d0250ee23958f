"""The prompt, the conversation before it, the system prompt and a summary of the settings."""

from textual.app import ComposeResult
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.widgets import Button, Label, Static

from localgen_tui.session import settings
from localgen_tui.session.changes import Change
from localgen_tui.session.session import Session
from localgen_tui.text import one_line
from localgen_tui.widgets.content import MUTED, literal
from localgen_tui.widgets.editor import Editor
from localgen_tui.widgets.pane import Pane


class PromptPane(Pane):
    BORDER_TITLE = "Prompt"
    FIRST_FOCUS = "#message"

    def __init__(self, session: Session) -> None:
        super().__init__(session, id="prompt")
        edit = session.worksheets.edit
        self.editor = Editor(lambda text: edit(prompt=text), id="message")
        self.system = Editor(lambda text: edit(system=text), id="system", placeholder="optional instructions")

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

    def on_mount(self) -> None:
        self.session.changes.watch(self._load, Change.OPENED)
        self.session.changes.watch(self._show_turns, Change.TURNS)
        self.session.changes.watch(self._show_settings, Change.SETTINGS)
        self._load()

    def _load(self) -> None:
        self.editor.load_text(self.session.spec.prompt)
        self.system.load_text(self.session.spec.system)
        self._show_turns()
        self._show_settings()

    def _show_turns(self) -> None:
        turns = self.session.spec.turns
        if self.editor.text and not self.session.spec.prompt:  # It has joined the turns. Undo brings it back.
            self.editor.clear()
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

    def _show_settings(self) -> None:
        self.query_one("#summary", Static).update(literal(settings.summary(self.session.spec.settings)))
