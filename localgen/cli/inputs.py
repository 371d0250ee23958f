"""The flags that say how `batch` reads its input."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import click

from localgen.cli.options import ENCODING, POSITIVE, Flag, option_group

if TYPE_CHECKING:
    from localgen.batch import InputOptions


@dataclass(frozen=True)
class InputChoice:
    input_format: str | None
    encoding: str | None
    delimiter: str | None
    header_row: int | None
    skip_rows: int | None
    no_quotes: bool
    sheet: str | None

    def options(self, wanted: Sequence[str], ignored: Sequence[Path], version1_digest: str | None) -> InputOptions:
        from localgen.batch import InputOptions

        return InputOptions(
            format=self.input_format,
            encoding=self.encoding,
            delimiter=self.delimiter,
            header_row=self.header_row,
            skip_rows=self.skip_rows,
            quoting=not self.no_quotes,
            sheet=self.sheet,
            wanted=wanted,
            ignored=ignored,
            version1_digest=version1_digest,
        )


def _delimiter(context: click.Context, parameter: click.Parameter, value: str | None) -> str | None:
    value = "\t" if value in ("tab", "\\t") else value
    if value is not None and (len(value) != 1 or value in '"\r\n'):
        raise click.BadParameter("give one character, or the word tab.")
    return value


input_options = option_group(
    "Input",
    "reading",
    InputChoice,
    Flag(
        "--input-format",
        type=click.Choice(["jsonl", "csv", "lines", "xlsx", "parquet"]),
        help="Default: by the extension.",
    ),
    Flag("--encoding", **ENCODING),
    Flag("--delimiter", metavar="CHARACTER", callback=_delimiter, help="Of CSV. Default: found from the header."),
    Flag("--header-row", type=POSITIVE, metavar="LINE", help="Of CSV or .xlsx. Default: found by the columns' names."),
    Flag("--skip-rows", type=click.IntRange(min=0), metavar="N", help="Leave out N rows below the header."),
    Flag("--no-quotes", is_flag=True, help="Double quotes in the CSV or TSV are ordinary characters."),
    Flag("--sheet", metavar="NAME", help="Of a workbook that has several."),
)
