"""The flags that say how `batch` reads its input."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from localgen.cli.options import ENCODING, POSITIVE, Flag, option_group

if TYPE_CHECKING:
    from localgen.tables.reading import TableReader


def _reader(*, input_format: str | None, no_quotes: bool, **options: Any) -> TableReader:
    from localgen.tables.reading import TableReader

    return TableReader(input_format, quoting=not no_quotes, **options)


def _delimiter(context: click.Context, parameter: click.Parameter, value: str | None) -> str | None:
    value = "\t" if value in ("tab", "\\t") else value
    if value is not None and (len(value) != 1 or value in '"\r\n'):
        raise click.BadParameter("give one character, or the word tab.")
    return value


input_options = option_group(
    "Input",
    "reader",
    _reader,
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
