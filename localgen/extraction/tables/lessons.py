"""What examples have shown of a list in a table, as it is saved with a fit."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Lesson:
    is_copied: bool
    """Whether copying cells gave their items as well as tagging did."""
    fields: dict[str, str]
    """By the column's name; "" for a column that is no field."""
    f1: float | None = None
    """Of the copies, on the examples."""
