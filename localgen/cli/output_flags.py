"""The flags that say where `batch` writes, and in what form."""

import os
from dataclasses import dataclass
from pathlib import Path

import click

from localgen.cli.options import Flag, at_most_one, option_group

_FORMATS = {".csv": "csv", ".tsv": "tsv", ".xlsx": "xlsx", ".jsonl": "jsonl", ".ndjson": "jsonl", "": "jsonl"}


@dataclass(frozen=True)
class OutputChoice:
    path: Path | None
    output_format: str | None
    keep: tuple[str, ...]
    explode: str | None
    bom: bool
    overwrite: bool
    retry_failed: bool

    @property
    def format(self) -> str:
        suffix = self.path.suffix.lower() if self.path else ""
        if self.output_format is None and suffix not in _FORMATS:
            raise click.UsageError(
                f"Name the output .jsonl, .csv, .tsv or .xlsx, not {suffix}, or give --output-format."
            )
        return self.output_format or _FORMATS[suffix]

    def check(self, source: str) -> None:
        at_most_one(overwrite=self.overwrite, retry_failed=self.retry_failed)
        if self.format == "jsonl" and self.explode is not None:
            raise click.UsageError("--explode is for CSV output, or .xlsx.")
        if self.format in ("jsonl", "xlsx") and self.bom:
            raise click.UsageError("--bom is for CSV output.")
        if self.format == "xlsx" and not self.path:
            raise click.UsageError("A workbook needs a file (-o).")
        if self.retry_failed and not self.path:
            raise click.UsageError("--retry-failed needs the output of an earlier run (-o).")
        if self.path and self.path.exists():
            if not self.path.is_file():
                raise click.UsageError(f"{self.path} is not a regular file. To write to stdout, leave out -o.")
            if os.path.exists(source) and self.path.samefile(source):
                raise click.UsageError("The output is the input file. Choose another name.")


output_options = option_group(
    "Output",
    "target",
    OutputChoice,
    Flag(
        "-o",
        "--output",
        "path",
        type=lambda name: None if name == "-" else Path(name),
        metavar="FILE",
        help="A .jsonl, .csv, .tsv or .xlsx file. Default: stdout, which cannot be resumed.",
    ),
    Flag("--output-format", type=click.Choice(["jsonl", "csv", "tsv", "xlsx"]), help="Default: by the extension."),
    Flag(
        "--keep",
        multiple=True,
        metavar="COLUMN,...",
        help="Input columns to copy to the output. Repeatable. Default: all.",
    ),
    Flag("--explode", metavar="LIST", help="Write one row for each item of this list, such as items or order.lines."),
    Flag("--bom", is_flag=True, help="Start the CSV with the mark by which Excel knows UTF-8."),
    Flag("--overwrite", is_flag=True, help="Replace the output and start again."),
    Flag("--retry-failed", is_flag=True, help="Run the rows that failed again."),
)
