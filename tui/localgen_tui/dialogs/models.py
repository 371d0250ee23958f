"""Models: pick one that is on this machine, or download one."""

import asyncio
import threading
from functools import partial
from typing import ClassVar

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Button, Input, OptionList, ProgressBar, Static

import localgen
from localgen_tui.dialogs.base import Confirm, Dialog, button, frame
from localgen_tui.faults import describe
from localgen_tui.text import file_size, holds_all, model_label, sentence
from localgen_tui.widgets.content import MUTED, cell, literal
from localgen_tui.widgets.editor import line_input
from localgen_tui.widgets.lists import Finder, KeyedList
from localgen_tui.widgets.model_details import ModelDetails
from localgen_tui.widgets.resilient import report

_STAGES = {"download": "Downloading", "convert": "Converting"}


class ModelsDialog(Dialog[str]):
    """Closes with the name of a model that is on disk."""

    AUTO_FOCUS = "OptionList"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("slash", "find", show=False)]

    def __init__(self, current: str, loaded: "localgen.Model | None", introduction: str = "") -> None:
        super().__init__()
        self._current, self._loaded, self._introduction = current, loaded, introduction
        self._models: list[localgen.models.ModelInfo] = []
        self._all_models: list[localgen.models.ModelInfo] = []
        self._list = KeyedList(compact=True)
        self._finder = Finder(self._list, self._show_list)
        self._download: threading.Event | None = None
        self._progress: localgen.Progress | None = None

    def compose(self) -> ComposeResult:
        with frame("Models"):
            if self._introduction:
                yield Static(literal(self._introduction), id="introduction")
            yield Static(_columns("  Name", "Size", "Quant", "Context", "Where"), classes="heading")
            yield self._list
            yield self._finder
            yield ModelDetails()
            yield line_input(id="reference", placeholder="Or type a .gguf path, or owner/repo:Q4_K_M, and press enter")
            yield ProgressBar()
            yield Static(id="message")
            with Horizontal(classes="buttons"):
                yield button("Use", "use", primary=True)
                yield button("Make default", "make_default")
                yield button("Remove", "remove")
                yield button("Close", "close")

    def on_mount(self) -> None:
        self._list.add_option(literal("Looking for models…", MUTED))
        self.set_interval(0.1, self._show_progress)
        self._refresh_list()

    def on_unmount(self) -> None:
        if self._download:
            self._download.set()

    def action_close(self) -> None:
        if self._download:
            self._download.set()
        else:
            super().action_close()

    def action_use(self) -> None:
        if reference := self.query_one("#reference", Input).value.strip():
            self._fetch(reference)
        elif model := self._highlighted:
            self._fetch(model.name)

    def action_find(self) -> None:
        self._finder.open()

    def action_make_default(self) -> None:
        if model := self._highlighted:
            self._change(partial(localgen.models.set_default, model.name))

    def action_remove(self) -> None:
        if model := self._highlighted:
            question = Confirm(f"Delete {model.name} from this machine?", "Remove")
            remove = partial(localgen.models.remove, model.name)
            self.app.push_screen(question, lambda agreed: self.call_next(self._change, remove) if agreed else None)

    @property
    def _highlighted(self) -> "localgen.models.ModelInfo | None":
        index = self._list.highlighted
        return self._models[index] if index is not None and self._models else None

    @on(Input.Submitted)
    def _use_typed(self) -> None:
        self.action_use()

    @on(OptionList.OptionHighlighted)
    def _describe(self) -> None:
        if model := self._highlighted:
            loaded = self._loaded if self._loaded and self._loaded.path == model.path else None
            self.query_one(ModelDetails).show(model, loaded)
            self.query_one("#use", Button).label = "Use ⏎" if model.downloaded else "Download ⏎"
            self.query_one("#remove").disabled = not model.removable

    def key_enter(self) -> None:
        """A click only highlights a row, so that it never starts a download by accident."""
        if self.focused is self._list and (model := self._highlighted):
            self._fetch(model.name)

    @work(exit_on_error=False)
    async def _change(self, change: "partial[object]") -> None:
        try:
            await asyncio.to_thread(change)
        except Exception as error:
            report(self, error)
        self._refresh_list()

    @work(exclusive=True, group="list", exit_on_error=False)
    async def _refresh_list(self) -> None:
        try:
            self._all_models = await asyncio.to_thread(localgen.models.list)
        except Exception as error:
            self._list.clear_options()
            self._say(sentence(describe(error)), "$text-error")
            return
        self._show_list()

    def _show_list(self) -> None:
        models = [one for one in self._all_models if holds_all(self._finder.value, one.name, one.quantization or "")]
        wanted = self._highlighted.name if self._highlighted else self._current
        self._models = models
        self._list.set_options(map(self._row, models))
        ranks = [(model.name != wanted, not model.downloaded, not model.default) for model in models]
        self._list.highlighted = ranks.index(min(ranks)) if ranks else None

    @work(exit_on_error=False)
    async def _fetch(self, name: str) -> None:
        if self._download:
            return
        self._download = cancel = threading.Event()
        self._progress = None
        self.query_one("#close", Button).label = "Cancel"
        self._say("")
        try:
            model = await asyncio.to_thread(_get, name, partial(setattr, self, "_progress"), cancel)
        except Exception as error:
            if cancel.is_set():
                self._say("Cancelled. The next try goes on from where this one stopped.", "$text-warning")
            else:
                self._say(sentence(describe(error)), "$text-error")
            self.remove_class("-downloading")
            self.query_one("#close", Button).label = "Close"
        else:
            while not self.is_active:  # A question may be open over this dialog.
                await asyncio.sleep(0.1)
            self.dismiss(model)
        finally:
            self._download = None

    def _show_progress(self) -> None:
        if self._download and (progress := self._progress):
            self.add_class("-downloading")
            self.query_one(ProgressBar).update(total=progress.total, progress=progress.done)
            of_total = f" of {file_size(progress.total)}" if progress.total else ""
            stage = _STAGES.get(progress.stage, progress.stage)
            self._say(f"{stage} {progress.name}: {file_size(progress.done)}{of_total}. Escape cancels.")

    def _say(self, text: str, style: str = "") -> None:
        message = self.query_one("#message", Static)
        message.update(literal(text, style))
        message.display = bool(text)

    def _row(self, model: "localgen.models.ModelInfo") -> Content:
        where = "to download" if not model.downloaded else "on disk" if model.origin == "localgen" else model.origin
        return _columns(
            f"{'●' if model.name == self._current else ' '} {model_label(model.name)}",
            file_size(model.size) if model.size else "",
            model.quantization or "",
            str(model.context or ""),
            "cannot be used" if model.problem else where + ", default" * model.default,
        )


def _columns(name: str, size: str, quantization: str, context: str, where: str) -> Content:
    return Content.assemble(
        cell(name, 27), cell(f"{size:>7}", 9), cell(quantization, 8), cell(f"{context:>7}", 9), where
    )


def _get(name: str, progress: "partial[None]", cancel: threading.Event) -> str:
    localgen.models.path(name, progress=progress, cancel=cancel)
    model = localgen.models.show(name)
    if model.problem:
        raise localgen.ModelError(model.problem)
    return str(model.path) if model.origin == "path" else model.name
