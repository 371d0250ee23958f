"""Makes any text safe to show, with no escape code in it, and spells figures."""

import re
from pathlib import PurePath

from rich import filesize

# One character stands for one, so that offsets into a text hold for what is shown.
_VISIBLE = {
    **{code: 0x2400 + code for code in range(0x20) if chr(code) not in "\n\t"},
    0x7F: 0x2421,
    **dict.fromkeys(range(0x80, 0xA0), 0xFFFD),
    **dict.fromkeys([*range(0x2028, 0x202F), *range(0x2066, 0x206A)], 0xFFFD),  # They break or reorder a line.
    **dict.fromkeys(range(0xD800, 0xE000), 0xFFFD),  # From file names that are not UTF-8.
}
_JSON_TOKEN = re.compile(r'"(?:[^"\\]|\\.?)*+"?|[{}\[\],:]|[^\s{}\[\],:"]+')
_BLANKS = str.maketrans({" ": "·", "\n": "↵", "\t": "⇥"})


def printable(text: str) -> str:
    return text.translate(_VISIBLE)


def one_line(text: str, most: int = 200) -> str:
    line = " ".join(printable(text[: most * 4]).split())
    return line if len(line) <= most else line[: most - 1] + "…"


def holds_all(words: str, *texts: str) -> bool:
    searched = "\n".join(texts).casefold()
    return all(word in searched for word in words.casefold().split())


def indented(text: str) -> str:
    """JSON, or the start of it, with a line for each member. Strings and numbers keep their spelling."""
    parts, depth, previous = [], 0, ""
    for token in _JSON_TOKEN.findall(text):
        opened, closes = previous in ("{", "["), token in ("}", "]")
        depth += opened - closes
        starts_line = opened != closes or previous == ","
        parts.append("\n" + "  " * depth + token if starts_line else " " * (previous == ":") + token)
        previous = token
    return "".join(parts)


def token_label(text: str) -> str:
    """A token with its blanks made visible. A token that holds only part of a character has no text."""
    return printable(text).translate(_BLANKS) or "◌"


def percent(probability: float) -> str:
    """Never rounds onto 0% or 100%, which would claim certainty."""
    if 0 < probability < 0.001:
        return "<0.1%"
    if 0.999 < probability < 1 - 1e-6:
        return ">99.9%"
    return f"{probability:.0%}" if probability <= 0 or probability > 0.999 else f"{probability:.1%}"


def warning_count(count: int) -> str:
    return f"{count} warning{'s' * (count != 1)}"


def bar(share: float, width: int) -> str:
    whole, half = divmod(round(min(max(share, 0), 1) * width * 2), 2)
    return ("━" * whole + "╸" * half).ljust(width)


def file_size(size: int) -> str:
    return filesize.decimal(size, precision=1 if size >= 1e9 else 0)


def sentence(text: str) -> str:
    """Turns an error's message into a sentence."""
    first = text.split(" ", 1)[0]
    text = text[:1].upper() + text[1:] if first.isalpha() else text
    return text if text.endswith((".", "?", "!")) else text + "."


def model_label(name: str) -> str:
    return one_line(PurePath(name).stem if name.lower().endswith(".gguf") else name, 40)
