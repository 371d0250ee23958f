"""How states, values and fields look. No meaning rests on colour alone."""

from typing import Any, NamedTuple

from rich.style import Style
from textual.app import App
from textual.color import Color
from textual.widget import Widget

from localgen.evaluation import Scorecard
from localgen.tables.cells import cell_text
from localgen_tui.session.cases.standings import State
from localgen_tui.text import one_line
from localgen_tui.widgets.content import MUTED

FAINT = "$foreground 45%"
CHANGED, CORRECTED = "Δ", "✎"

_HUES = (205, 130, 280, 38, 340, 175, 65, 240)


class RowMark(NamedTuple):
    glyph: str
    style: str
    name: str
    more: str = ""


ROW_MARKS: dict[State, RowMark] = {
    "unchecked": RowMark("·", FAINT, "not checked"),
    "right": RowMark("✓", "$text-success", "checked", "the model is right"),
    "wrong": RowMark("✗", "$text-error", "corrected", "the model is wrong, or failed"),
    "checked": RowMark("✓", MUTED, "checked", "not answered yet"),
    "partly": RowMark("◐", "$text-warning", "partly checked", "not scored until the rest is"),
    "misfit": RowMark("?", "$text-warning", "to check again", "its labels do not fit the job; not scored"),
    "example": RowMark("★", "$text-accent", "an example", "neither answered nor scored"),
}
MODEL_LABELLED = RowMark("☆", "$text-warning", "a model-labelled example", "teaches, and is not checked")


def value_text(value: Any, most: int = 200) -> str:
    if isinstance(value, list):
        return one_line("; ".join(map(cell_text, value[:most])), most) or "–"
    return "–" if value is None else one_line(cell_text(value), most)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def score_parts(card: Scorecard) -> tuple[str, str]:
    """The score, and its 95% interval."""
    low, high = card.interval
    if card.metric == "f1":
        return f"F1 {card.score:.2f}", f"({low:.2f}–{high:.2f})"
    return f"Accuracy {card.score:.0%}", f"({low * 100:.0f}–{high:.0%})"


def field_colour(app: App[Any], column: int) -> str:
    """For text, or behind the selected words. A theme has too few colours that mean nothing."""
    return _hue(column, 0.7, 0.72) if app.current_theme.dark else _hue(column, 0.85, 0.28)


def field_marker(app: App[Any], column: int, *, selected: bool) -> str:
    """The style of a field's words in the source."""
    dark = app.current_theme.dark
    if selected:
        return f"bold {'#000000' if dark else '#ffffff'} on {field_colour(app, column)}"
    return f"#f4f4f4 on {_hue(column, 0.4, 0.27)}" if dark else f"#101010 on {_hue(column, 0.7, 0.84)}"


def rich_style(widget: Widget, *styles: str) -> Style:
    """For widgets that draw their own lines. Later styles lie over earlier ones."""
    style = widget.visual_style
    for one in filter(None, styles):
        style += widget.app.stylesheet.parse_style(one)
    return style.rich_style


def _hue(column: int, saturation: float, lightness: float) -> str:
    return Color.from_hsl(_HUES[column % len(_HUES)] / 360, saturation, lightness).hex
