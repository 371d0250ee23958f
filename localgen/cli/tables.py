"""The flags that say where `batch` writes, and in what form."""

from __future__ import annotations

import contextlib
import functools
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import localgen
from localgen.cli.constraints import ConstraintChoice
from localgen.cli.options import Flag, at_most_one, option_group
from localgen.cli.terminal import write

if TYPE_CHECKING:
    from localgen.batch import Destination, Input, Layout, Table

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
    def is_file(self) -> bool:
        return self.path is not None and str(self.path) != "-"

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
        if self.format == "xlsx" and not self.is_file:
            raise click.UsageError("A workbook needs a file (-o).")
        if self.retry_failed and not self.is_file:
            raise click.UsageError("--retry-failed needs the output of an earlier run (-o).")
        if self.path and self.is_file and self.path.exists():
            if not self.path.is_file():
                raise click.UsageError(f"{self.path} is not a regular file. To write to stdout, leave out -o.")
            if os.path.exists(source) and self.path.samefile(source):
                raise click.UsageError("The output is the input file. Choose another name.")

    def own_files(self) -> list[Path]:
        from localgen.batch import ResumableFile

        return ResumableFile.own_files(self.path) if self.path and self.is_file else []

    @functools.cached_property
    def version1_input(self) -> str | None:
        from localgen.batch import ResumableFile

        return ResumableFile.version1_input(self.path) if self.path and self.is_file and not self.overwrite else None

    @property
    def shows_warnings(self) -> bool:
        """A table of version 1 has no column for them."""
        return self.format == "jsonl" or not self.version1_input

    def layout(
        self,
        rows: Input,
        constraint: localgen.Constraint[Any] | None,
        choice: ConstraintChoice,
        *,
        confidence: bool,
        evidence: bool,
        calibrated: bool,
        labelled: bool,
    ) -> Layout | Table:
        from localgen.batch import (
            csv_layout,
            jsonl_layout,
            label_table,
            shape_of,
            table_of,
            value_columns,
            with_verdict,
        )

        kept = rows.kept_columns(self.keep)
        if self.format == "jsonl":
            return jsonl_layout(
                kept, confidence=confidence, evidence=evidence, calibrated=calibrated, labelled=labelled
            )
        shape = shape_of(
            constraint and constraint.resolved_schema,
            explode=self.explode,
            extra_keys=bool(choice.extra_keys),
        )
        delimiter = "\t" if self.format == "tsv" else ","
        if self.path and self.version1_input:  # Such a job has one cell for an object behind an anchor or `$id`.
            names = value_columns(self.path, kept, delimiter)
            shape = shape.within(names) if names else shape
        parts = ["text", "start", "end", *["page"] * rows.has_pages] if evidence else []
        if labelled:
            table = label_table(kept)
        else:
            table = table_of(kept, shape, confidence=confidence, evidence=parts, warnings=self.shows_warnings)
        table = with_verdict(table) if calibrated else table
        return table if self.format == "xlsx" else csv_layout(table, delimiter=delimiter, bom=self.bom)

    def open(
        self, rows: Input, layout: Layout | Table, settings: dict[str, object], *, reviewed: bool
    ) -> contextlib.AbstractContextManager[Destination]:
        from localgen.batch import MAX_REVIEWED, ResumableFile, StreamOutput, Table

        manner = {"overwrite": self.overwrite, "retry": self.retry_failed}
        if isinstance(layout, Table):
            from localgen.batch.workbook_output import ResumableWorkbook

            assert self.path
            return ResumableWorkbook(self.path, rows, layout, settings, **manner)
        if self.path and self.is_file:
            return ResumableFile(self.path, rows, layout, settings, **manner)
        stream = StreamOutput(lambda data: write(data.decode()), layout, keep=MAX_REVIEWED * reviewed)
        return contextlib.nullcontext(stream)


output_options = option_group(
    "Output",
    "target",
    OutputChoice,
    Flag(
        "-o",
        "--output",
        "path",
        type=Path,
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
