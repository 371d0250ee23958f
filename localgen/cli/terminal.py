"""Writes to stdout and stderr. A pipe gets exact UTF-8; a terminal never gets a control character from a text."""

import contextlib
import os
import re
import signal
import sys
from collections.abc import Iterator, Sequence
from typing import TextIO

import click

NOT_ALL_GOOD = 3
"""The exit status of a command that ran, but found a text rejected, a required field missing or rows failed."""

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_LABEL_COLOURS = {"error": "red", "warning": "yellow"}


class Terminated(KeyboardInterrupt):
    """Its argument is the signal's number."""


@contextlib.contextmanager
def stopping_on_signals() -> Iterator[None]:
    """A plain `kill` or a closed terminal ends the work as Ctrl-C does, so that its files are brought up to date."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    numbers = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]  # Not under nohup.

    def stop(number: int, frame: object) -> None:
        for each in numbers:  # A closed terminal sends two, and the second must not cut the writing short.
            signal.signal(each, signal.SIG_IGN)
        raise Terminated(number)

    with contextlib.ExitStack() as undo:
        with contextlib.suppress(ValueError):  # This is not the main thread.
            for number in numbers:
                undo.callback(signal.signal, number, signal.signal(number, stop))
        yield


def printable(text: str) -> str:
    return _CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", text.replace("\r\n", "\n"))


def paint(text: str, stream: TextIO, colour: str | None = None, *, dim: bool = False, bold: bool = False) -> str:
    if not text or not stream.isatty() or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return text
    return click.style(text, fg=colour, dim=dim or None, bold=bold or None)


def note(message: str, *, label: str | None = None, dim: bool = False, end: str = "\n") -> None:
    prefix = paint(f"{label}: ", sys.stderr, _LABEL_COLOURS.get(label), bold=True) if label else ""
    click.echo(prefix + paint(printable(message), sys.stderr, dim=dim) + end, err=True, nl=False)


def write(text: str) -> None:
    if sys.stdout.isatty():
        write_styled(printable(text))
    else:
        sys.stdout.buffer.write(text.encode(errors="backslashreplace"))
        sys.stdout.buffer.flush()


def write_styled(text: str) -> None:
    """For a terminal, and text that is printable already."""
    click.echo(text.encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding), nl=False)


def table(rows: Sequence[Sequence[str]]) -> str:
    from rich.cells import cell_len, set_cell_size  # Not at the top, so that --help stays quick.

    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return "".join("  ".join(map(set_cell_size, row, widths)).rstrip() + "\n" for row in rows)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"


def size(count: float) -> str:
    from rich.filesize import decimal

    return decimal(round(count))
