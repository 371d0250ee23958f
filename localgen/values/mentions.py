"""What the finders of numbers, dates and times report."""

from dataclasses import dataclass
from typing import Generic, TypeVar

V = TypeVar("V")


@dataclass(frozen=True)
class Mention(Generic[V]):
    start: int
    end: int
    values: tuple[V, ...]
    """The likeliest first. If there is none, `notes` says why."""
    notes: tuple[str, ...] = ()
    """Each continues a sentence that begins with the text: "has no year"."""
    doubt: str | None = None
    """What would settle the choice among `values`, if nothing has."""
    margins: tuple[int, int] = (0, 0)
    """How many characters at each end do not bear on the value, such as a currency sign."""
    is_percentage: bool = False
    days: tuple[tuple[int, int], ...] = ()
    """Of a date that names no year: the month and the day of each reading."""

    @property
    def core(self) -> tuple[int, int]:
        return self.start + self.margins[0], self.end - self.margins[1]
