"""What a reader finds on a page. Lengths are in any one unit, along the lines of text and downwards across them."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeAlias

Edges: TypeAlias = tuple[float, float, float, float]
"""Left, top, right and bottom."""


@dataclass(slots=True)
class Word:
    text: str
    """Its characters from left to right, in any script."""
    left: float
    right: float
    base: float
    size: float
    """The font's size: one em."""
    run: int
    """Words that were written as one text, with blanks between them, have the same number. 0 if that is unknown."""
    page: int
    box: Edges
    """In fractions of the page as it is shown."""
    is_upright: bool = True
    is_unsure: bool = False
    follows_blank: bool = False
    """If so, it is a word of its own however close it stands, as after a slanted "f"."""

    def part(self, start: int, end: int) -> "Word":
        """Some of its characters, as if all were equally wide."""

        def edges(left: float, right: float) -> tuple[float, float]:
            return left + (right - left) * start / len(self.text), left + (right - left) * end / len(self.text)

        left, right = edges(self.left, self.right)
        x0, x1 = edges(self.box[0], self.box[2]) if self.is_upright else self.box[::2]
        box = (x0, self.box[1], x1, self.box[3])
        return replace(self, text=self.text[start:end], left=left, right=right, box=box)


Passage: TypeAlias = list[Word | str]
"""Text in reading order, of which the words have places."""


class Rule(NamedTuple):
    """A drawn line."""

    at: float
    start: float
    end: float


@dataclass
class Rules:
    across: list[Rule] = field(default_factory=list)
    down: list[Rule] = field(default_factory=list)


@dataclass
class Page:
    words: list[Word]
    rules: Rules = field(default_factory=Rules)
    top: float = 0
    bottom: float = 0
    is_scanned: bool = False
    """If so, the places of its words are only roughly known."""
    turned: list[list[Word]] = field(default_factory=list)
    """The words of each other direction than the main one."""
    entries: list[Word] = field(default_factory=list)
    """A form's fields, each as a whole line."""
