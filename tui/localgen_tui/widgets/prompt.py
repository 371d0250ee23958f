"""The prompt, the conversation before it, the system prompt and a summary of the settings."""

import asyncio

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
from localgen_tui.widgets.typing_pause import IsCurrent, TypingPause


class PromptPane(Pane):
    BORDER_TITLE = "Prompt"
    FIRST_FOCUS = "#message"

    def __init__(self, session: Session) -> None:
        super().__init__(session, id="prompt")
        edit = session.worksheets.edit
        self.editor = Editor(lambda text: edit(prompt=text), id="message")
        self.system = Editor(lambda text: edit(system=text), id="system", placeholder="optional instructions")
        self._counting = asyncio.Lock()
        self._pause, self._model = TypingPause(self, 0.3, self._count), 0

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
            yield Button("Open", action="screen.do('open_prompt')", compact=True, id="open-prompt")
            yield Button("Settings", action="screen.do('settings')", compact=True, id="settings")
            yield Button("New chat", action="screen.do('new_conversation')", compact=True, id="new-chat")
            yield Static(id="summary")

    def on_mount(self) -> None:
        self.session.changes.watch(self._load, Change.OPENED)
        self.session.changes.watch(self._show_turns, Change.TURNS)
        self.session.changes.watch(self._show_settings, Change.SETTINGS)
        self.session.changes.watch(self._rewrite, Change.REWRITTEN)
        self.session.changes.watch(self._pause.restart, Change.OPENED, Change.EDITED)
        self.session.changes.watch(self._count_with_new_model, Change.ACTIVITY)
        self._load()

    def _rewrite(self) -> None:
        self.editor.rewrite(self.session.spec.prompt)
        self.system.rewrite(self.session.spec.system)

    def _count_with_new_model(self) -> None:
        if (model := id(self.session.runner.host.model)) != self._model:
            self._model = model
            self._pause.restart()

    async def _count(self, is_current: IsCurrent) -> None:
        async with self._counting:
            size = await self.session.measure_prompt() if is_current() else None
        if is_current():
            text = f"{size.tokens:,} of {size.context:,} tokens" if size else ""
            self.border_subtitle = literal(f"✗ {text}: too long", "$text-error") if size and not size.fits else text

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
        self.editor.placeholder = "Your follow-up message" if turns else "The text or question; ctrl+o takes a file"
        self.border_title = f"Prompt, message {len(turns) + 1}" if turns else "Prompt"
        lines = [
            Content.assemble((f"{speaker:<7}", MUTED), one_line(text))
            for turn in turns
            for speaker, text in zip(("You", "Model"), turn, strict=True)
        ]
        self.query_one("#turns", Static).update(Content("\n").join(lines))
        self.query_one("#conversation").scroll_end(animate=False)

    def _show_settings(self) -> None:
        self.query_one("#summary", Static).update(literal(settings.summary(self.session.spec.settings)))
