"""Text for Textual to show as it is, never as markup."""

from textual.content import Content

from localgen_tui.text import printable

MUTED = "$foreground 65%"


def literal(text: str, style: str = "") -> Content:
    content = Content(printable(text))
    return content.stylize(style) if style else content


def cell(text: str, width: int, style: str = "") -> Content:
    """A column of a table, with a blank after it."""
    return literal(text.replace("\n", " "), style).truncate(width - 1, ellipsis=True, pad=True) + " "
