"""How states, values and fields look. No meaning rests on colour alone."""

from typing import Any, NamedTuple

from rich.style import Style
from textual.app import App
from textual.color import Color
from textual.widget import Widget

from localgen.evaluation.learning_curve import Estimate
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
    "right": RowMark("✓", "$text-success", "checked", "it teaches, and the model gets it right without it"),
    "wrong": RowMark(CORRECTED, "$text-error", "checked", "it teaches, and the model gets it wrong without it"),
    "checked": RowMark("✓", MUTED, "checked", "not scored yet"),
    "partly": RowMark("◐", "$text-warning", "partly checked", "it teaches, and is scored once it is accepted"),
    "proposed": RowMark("☆", "$text-warning", "model-labelled", "it teaches, and is not scored"),
    "misfit": RowMark("?", "$text-warning", "to check again", "its labels do not fit the job"),
}
TEST_ROW = RowMark("◇", "$text-accent", "a test row", "it is scored, and never teaches")

_SPARKS = "▁▂▃▄▅▆▇█"


def value_text(value: Any, most: int = 200) -> str:
    if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        firsts = (next((cell_text(one) for one in item.values() if one is not None), "–") for item in value[:most])
        return one_line(f"[{len(value)}] " + "; ".join(firsts), most)
    if isinstance(value, list):
        return one_line("; ".join(map(cell_text, value[:most])), most) or "–"
    return "–" if value is None else one_line(cell_text(value), most)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def score_text(estimate: Estimate) -> str:
    return f"{estimate.score:.2f}" if estimate.metric == "f1" else f"{estimate.score:.0%}"


def score_parts(estimate: Estimate) -> tuple[str, str]:
    """The score, and its 95% interval."""
    low, high = estimate.interval
    if estimate.metric == "f1":
        return f"F1 {score_text(estimate)}", f"({low:.2f}–{high:.2f})"
    return f"Accuracy {score_text(estimate)}", f"({low * 100:.0f}–{high:.0%})"


def sparkline(scores: list[float]) -> str:
    return "".join(_SPARKS[round(score * (len(_SPARKS) - 1))] for score in scores)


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
