"""The status line: the model, what it is doing, and what the run cost."""

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Static

import localgen
from localgen_tui.session.runner import Runner
from localgen_tui.text import model_label, one_line
from localgen_tui.widgets.content import MUTED


class ModelLabel(Static):
    def show(self, runner: Runner, model: str) -> None:
        host, name = runner.host, one_line(model_label(model), 24)
        content = Content.assemble(
            ("● ", "$text-warning" if host.activity else "$text-success") if host.model else ("○ ", MUTED),
            (name, "bold") if name else ("no model: press f3" * runner.has_looked, "$text-warning"),
            (f" {host.activity}…" if host.activity else "", "$text-warning"),
        )
        if content != self.content:
            self.update(content, layout=False)

    async def on_click(self) -> None:
        await self.run_action("screen.do('models')")


class StatusLine(Horizontal):
    def __init__(self, runner: Runner) -> None:
        super().__init__()
        self._runner = runner

    def compose(self) -> ComposeResult:
        yield ModelLabel(id="model").with_tooltip("Choose a model")
        yield Static(id="figures")

    def show(self) -> None:
        runner = self._runner
        loaded, usage = runner.host.model, runner.shown.usage if runner.shown else None
        self.query_one(ModelLabel).show(runner, loaded.name if loaded else runner.model_on_disk)
        self.query_one("#figures", Static).update(_figures(usage) if usage else "")


def _figures(usage: "localgen.Usage") -> Content:
    milliseconds = usage.mask_seconds * 1000
    figures = (
        (
            f"{usage.tokens_per_second:.0f}" if usage.tokens_per_second >= 10 else f"{usage.tokens_per_second:.1f}",
            "tok/s",
        ),
        (f"{usage.forced_share:.0%}", "forced"),
        (f"{milliseconds:.{0 if milliseconds >= 10 else 1}f} ms", "mask"),
        (f"{usage.output_tokens + usage.reasoning_tokens}/{usage.budget}", "budget"),
    )
    return Content("  ").join(Content.assemble(value, (f" {label}", MUTED)) for value, label in figures)
