"""The pictures that a row names in one of its columns."""

from dataclasses import dataclass, field
from pathlib import Path

from localgen.documents import Document
from localgen.documents.picture_input import Picture
from localgen.tables.cells import cell_text
from localgen.tables.rows import InputRow, RowError, find_column, no_such_column


@dataclass(frozen=True)
class PicturedText(Document):
    """It holds the files' bytes, so that it can go to a worker on another machine."""

    pictures: tuple[Picture, ...] = field(default=())


def with_row_pictures(document: Document, row: InputRow, name: str, folder: Path) -> PicturedText:
    """A cell has a path from `folder`, a data URL, or a list of those."""
    if (column := find_column(name, row.fields)) is None:
        raise no_such_column(name, row.fields)
    cell = row.fields[column]
    given = [text for each in (cell if isinstance(cell, list) else [cell]) if (text := cell_text(each).strip())]
    if not given:
        raise RowError(f"there is nothing in {column!r}")
    sources = (text if text.startswith(("data:", "http://", "https://")) else folder / text for text in given)
    pictures = tuple(Picture.of(source, f"the picture in {column!r}") for source in sources)
    return PicturedText(document.text, warnings=document.warnings, pictures=pictures)
