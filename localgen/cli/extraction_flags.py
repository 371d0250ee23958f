"""The flags that `extract` and `batch --extract` share."""

from __future__ import annotations

import datetime
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from localgen.cli.options import Flag, option_group
from localgen.cli.terminal import note

if TYPE_CHECKING:
    from localgen.batch.review import Reviewed

NO_SCHEMA = "Say what to extract with --schema, as in --schema 'name, age int, born date?'."


@dataclass(frozen=True)
class ExtractionChoice:
    locale: str | None
    today: datetime.datetime | None
    review: Path | None

    @property
    def first_given(self) -> str | None:
        return next((f"--{name}" for name, value in vars(self).items() if value is not None), None)

    @property
    def options(self) -> dict[str, Any]:
        options = {"locale": self.locale, "today": self.today and self.today.date()}
        return {name: value for name, value in options.items() if value is not None}

    def check(self, outputs: Iterable[Path] = ()) -> None:
        if self.review:
            from localgen.batch.review import check_review_path

            if self.review.resolve() in map(Path.resolve, outputs):
                raise click.UsageError("--review and -o name the same file.")
            check_review_path(self.review)

    def write_review(self, title: str, reviewed: Iterable[Reviewed], total: int) -> None:
        from localgen.batch.review import MAX_REVIEWED, write_review
        from localgen.private_files import create_like

        if self.review:
            create_like(self.review, title)
            write_review(self.review, "standard input" if title == "-" else title, reviewed, total)
            part = f" of the first {MAX_REVIEWED:,} rows" if total > MAX_REVIEWED else ""
            note(f"Open {self.review} in a browser for a review{part}.")


extraction_options = option_group(
    "Extraction",
    "extraction",
    ExtractionChoice,
    Flag("--locale", metavar="NAME", help="How the text writes numbers and dates, such as de or en-GB."),
    Flag(
        "--today",
        type=click.DateTime(["%Y-%m-%d"]),
        metavar="YYYY-MM-DD",
        help="The date from which 'next Friday' or 'March 3rd' is counted.",
    ),
    Flag("--review", type=Path, metavar="FILE.html", help="Write a page that shows each value in its text."),
)
