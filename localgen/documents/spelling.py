"""The spelling that all readers share, in texts and in warnings."""

import itertools
import re
from collections.abc import Iterable

LOST = "\ufffd"
"""Stands for a character that is drawn, but not named."""
RIGHT_TO_LEFT = "\u0590-\u065f\u066d-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
UNSPACED = "\u2e80-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uff9f\U00020000-\U0003ffff"
"""Chinese and Japanese, in which a line may end anywhere."""
SMALL_FIGURES = 0.75
"""Figures under this share of the size of those before them are cents, even on the same baseline."""

_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1f\xad\u200b\u2060\ufeff]")
_RAISED = str.maketrans("0123456789+-−()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁽⁾")
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_FIGURES = re.compile(r"[\s\d,.*()+−–-]*\d[\s\d,.*()+−–-]*")
_MOST_NAMED = 5


def tidy(text: str) -> str:
    """Without what a reader does not see: soft hyphens, blanks at the ends of lines, and runs of blank lines."""
    lines = (line.rstrip() for line in _INVISIBLE.sub("", text).splitlines())
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip("\n")


def raised(text: str) -> str:
    """Raised figures, such as cents or a note's mark, must not run into the number beside them."""
    return text.translate(_RAISED) if _FIGURES.fullmatch(text) else text


def lowered(text: str, before: str) -> str:
    """Only after a figure: people search for "CO2"."""
    return text.translate(_LOWERED) if before[-1:].isdecimal() else text


def named(texts: Iterable[str]) -> str:
    """The first few, for a warning."""
    distinct = list(dict.fromkeys(" ".join(text.split()) for text in texts))
    shown = ", ".join(repr(text if len(text) <= 40 else text[:39] + "…") for text in distinct[:_MOST_NAMED])
    return shown + f" and {len(distinct) - _MOST_NAMED:,} more" * (len(distinct) > _MOST_NAMED)


def struck_out(texts: Iterable[str]) -> list[str]:
    """The warning, if one is due. Beside its replacement, a struck-out price would pass for the price."""
    shown = named(filter(str.strip, texts))
    return [f"struck-out text was left out: {shown}"] if shown else []


def page_ranges(numbers: list[int]) -> str:
    runs = [[page for _, page in run] for _, run in itertools.groupby(enumerate(numbers), lambda at: at[1] - at[0])]
    spelled = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    return f"page{'s' * (len(numbers) > 1)} {', '.join(spelled)}"
