"""One text of a job, and what a person has said of it."""

from dataclasses import dataclass, field
from typing import Any

from localgen.tables.cells import cell_text
from localgen.tables.rows import InputRow

NAMING_COLUMNS = ("file", "id", "line")


@dataclass(frozen=True)
class CheckedValue:
    """The right value of one field."""

    value: Any
    quotes: tuple[tuple[int, str], ...] = ()
    """Where it stands in the source: each an offset, and the words there."""


@dataclass(eq=False)
class Case:
    name: str
    row: InputRow
    is_typed: bool = False
    labels: dict[str, CheckedValue] = field(default_factory=dict)
    """By the key of a column. Those of fields that the schema lacks stay, in case the fields come back."""
    is_test: bool = False
    """It is scored, and never teaches."""
    id: int = 0
    labelled_by: str | None = None
    proposed: dict[str, Any] = field(default_factory=dict)
    """That model's values for the fields that are not checked. They teach, and are never scored."""
    checked_at: float = 0.0
    """Orders the examples."""
    in_file: dict[str, Any] = field(default_factory=dict)
    """The values of the labels that its file had when that was last read."""
    cells_in_file: str = ""
    """A digest of the cells that those were read from."""

    @property
    def longest_text(self) -> str:
        texts = (cell_text(value) for name, value in self.row.fields.items() if name.casefold() not in NAMING_COLUMNS)
        return max(texts, key=len, default="")


def columns_of(cases: list[Case]) -> list[str]:
    return list(dict.fromkeys(name for case in cases for name in case.row.fields)) or ["text"]


def text_column(cases: list[Case]) -> str:
    """The one named "text", or else the one with the most to read."""
    columns = columns_of(cases)
    if "text" in columns:
        return "text"
    return max(columns, key=lambda name: sum(len(cell_text(case.row.fields.get(name))) for case in cases))
