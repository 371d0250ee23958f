"""Colours JSON piece by piece, as it is generated."""

import itertools
import sys

from localgen.cli.terminal import paint, printable, write, write_styled


class JsonHighlighter:
    def __init__(self) -> None:
        self._brackets: list[str] = []
        self._expects_key = False
        self._in_string = False
        self._escaped = False

    def __call__(self, piece: str) -> str:
        runs = itertools.groupby(piece, self._colour)
        return "".join(
            paint(printable("".join(run)), sys.stdout, colour) if colour else printable("".join(run))
            for colour, run in runs
        )

    def _colour(self, character: str) -> str | None:
        if self._in_string or character == '"':
            if character == '"' and not self._escaped:
                self._in_string = not self._in_string
            self._escaped = character == "\\" and not self._escaped
            return "cyan" if self._expects_key else "green"
        if character in "{[":
            self._brackets.append(character)
        elif character in "}]":
            del self._brackets[-1:]
        if character in "{[,:":
            self._expects_key = character != ":" and self._brackets[-1:] == ["{"]
        return None if character in "{}[],: \t\n" else "magenta"


def print_line(text: str, *, is_json: bool) -> None:
    if is_json and sys.stdout.isatty():
        write_styled(JsonHighlighter()(text + "\n"))
    else:
        write(text + "\n")
