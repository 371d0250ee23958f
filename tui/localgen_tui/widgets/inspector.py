"""The token inspector: what the model wanted at each token, and what the constraint did about it."""

from collections import Counter
from dataclasses import dataclass
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.message import Message
from textual.widgets import Label, OptionList, Static

import localgen
from localgen_tui.session.changes import Change
from localgen_tui.session.run import TracedRun
from localgen_tui.session.session import Session
from localgen_tui.text import bar, one_line, percent, token_label
from localgen_tui.widgets.content import MUTED, literal
from localgen_tui.widgets.lists import KeyedList
from localgen_tui.widgets.pane import Pane
from localgen_tui.widgets.tokens import MARKS, TokenView

_LEGEND_WITH_COUNTS = 58
_WHOLE_LEGEND = 46
_ROW_WITH_BAR = 26


class InspectorPane(Pane):
    BORDER_TITLE = "Tokens"
    FIRST_FOCUS = "#tokens"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "candidates", "Go to the allowed candidates", show=False),
        *(Binding(str(rank), f"take({rank - 1})", "Take this candidate", show=False) for rank in range(1, 10)),
    ]

    @dataclass
    class Branched(Message):
        """Asks for the answer again, with another token at `position`."""

        position: int
        token: int

    def __init__(self, session: Session, *, standalone: bool = False) -> None:
        """A standalone inspector shows what it is given rather than the session's run, and makes no branches."""
        super().__init__(session, id="inspector")
        self._standalone = standalone
        self._view = TokenView()
        self._before = OptionList(id="before", compact=True)
        self._after = KeyedList(id="after", compact=True)
        self._before.can_focus = False

    def compose(self) -> ComposeResult:
        yield self._view
        yield Static(id="reason")
        with Horizontal(id="candidates"):
            with Vertical(id="unmasked"):
                yield Label("Before the mask")
                yield self._before
            with Vertical():
                yield Label(Content.assemble("After the mask", ("  1-9" * (not self._standalone), f"not bold {MUTED}")))
                yield self._after

    def on_mount(self) -> None:
        if not self._standalone:
            self.session.changes.watch(self._show, Change.RUN)
        self._describe()

    def show(self, run: TracedRun, marked: range) -> None:
        """Selects the marked tokens, with the cursor on the first."""
        self._view.marked = marked
        self._view.show(run)
        self._view.select(marked.start)
        self._describe()

    def _show(self) -> None:
        if (run := self.session.runner.shown) is None:
            return
        self._view.show(run)
        if run.ending and run.tokens and self._view.position is None:
            self._view.select(_most_telling(run))
        elif self._view.position is None:
            self._describe()
        self._update_legend()

    def action_candidates(self) -> None:
        self._after.focus()

    def action_take(self, rank: int) -> None:
        token, position = self._token, None if self._standalone else self._view.position
        if token and token.trace and position is not None and rank < len(token.trace.after):
            if (candidate := token.trace.after[rank]).id == token.id:
                self.notify("That is the token that was taken. Pick another to branch.")
            else:
                self.post_message(self.Branched(position, candidate.id))
                self._view.focus()

    @property
    def _token(self) -> "localgen.Token | None":
        return None if self._view.position is None else self._view.tokens[self._view.position]

    @on(OptionList.OptionSelected, "#after")
    def _take_selected(self, event: OptionList.OptionSelected) -> None:
        self.action_take(event.option_index)

    @on(OptionList.OptionSelected, "#before")
    def _take_if_allowed(self, event: OptionList.OptionSelected) -> None:
        if (token := self._token) and token.trace:
            allowed = [candidate.id for candidate in token.trace.after]
            if (wanted := token.trace.before[event.option_index].id) in allowed:
                self.action_take(allowed.index(wanted))
            else:
                self.notify("The constraint does not allow that token here.")

    def on_resize(self) -> None:
        self._describe()

    @on(TokenView.Moved)
    def _describe(self) -> None:
        self._update_legend()
        token = self._token
        trace = token.trace if token else None
        self.set_class(trace is not None, "-selected")
        if token is None or trace is None:
            return
        kind = self._view.kinds[self._view.position or 0]
        mark = MARKS[kind]
        meaning = f"the model wanted {token_label(token.wanted)}" if token.wanted else mark.meaning
        self.query_one("#reason", Static).update(
            Content.assemble(
                (f"{mark.glyph} {kind}", f"bold {mark.style}"),
                f": {meaning}\n",
                ("The mask removed ", MUTED),
                (percent(trace.removed), "bold"),
                (f" at {one_line(trace.location)}" if trace.location not in ("", "#") else "", MUTED),
            )
        )
        width = self.content_size.width // 2 - 3
        self._before.set_options(
            _row("✗" * (not candidate.allowed), candidate, token, width) for candidate in trace.before
        )
        self._after.set_options(
            _row(str(rank) * (rank < 10), candidate, token, width) for rank, candidate in enumerate(trace.after, 1)
        )
        self._after.highlighted = next((rank for rank, one in enumerate(trace.after) if one.id == token.id), 0)

    def _update_legend(self) -> None:
        counts, has_room = Counter(self._view.kinds), self.size.width >= _LEGEND_WITH_COUNTS
        self.border_subtitle = Content("  ").join(
            literal(f"{mark.glyph} {kind}" + (f" {counts[kind]}" if counts and has_room else ""), mark.style)
            for kind, mark in MARKS.items()
            if kind != "picked" and (kind != "free" or self.size.width >= _WHOLE_LEGEND)
        )


def _most_telling(run: TracedRun) -> int:
    """Where a branch left its parent; else where the budget or recovery stepped in; else where the mask took most."""
    if run.picked:
        return run.picked[-1]
    kinds = [token.kind for token in run.tokens]
    if "steered" in kinds:
        return kinds.index("steered")
    if recovered := [position for position, token in enumerate(run.tokens) if token.wanted]:
        return recovered[0]
    removed = [token.trace.removed if token.trace and token.kind != "forced" else -1 for token in run.tokens]
    return removed.index(max(removed))


def _row(prefix: str, candidate: "localgen.Candidate", taken: "localgen.Token", width: int) -> Content:
    bar_width = (width - 10) * 2 // 5 if width >= _ROW_WITH_BAR else 0
    colour = (
        "$text-error" if not candidate.allowed else "$text-success" if candidate.id == taken.id else "$text-primary"
    )
    label = Content(token_label(candidate.text)).truncate(max(width - bar_width - 11, 4), ellipsis=True, pad=True)
    return Content.assemble(
        (f"{prefix:1} ", MUTED if candidate.allowed else colour),
        label.stylize("bold") if candidate.id == taken.id else label,
        ("✓" if candidate.id == taken.id else " ", colour),
        f"{percent(candidate.probability):>7} ",
        (bar(candidate.probability, bar_width), colour),
    )
