"""Where a job's rows go, and in what form."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from localgen.errors import InputError

_FORMATS = {".csv": "csv", ".tsv": "tsv", ".xlsx": "xlsx", ".jsonl": "jsonl", ".ndjson": "jsonl", "": "jsonl"}


@dataclass(frozen=True)
class Destination:
    """Its fields are the flags of `localgen batch`. With no path, the rows go to a stream."""

    path: Path | None
    output_format: str | None = None
    keep: Sequence[str] = ()
    explode: str | None = None
    evidence: bool = False
    bom: bool = False
    overwrite: bool = False
    retry_failed: bool = False

    @property
    def format(self) -> str:
        suffix = self.path.suffix.lower() if self.path else ""
        if (found := self.output_format or _FORMATS.get(suffix, "")) not in _FORMATS.values():
            raise InputError(f"Name the output .jsonl, .csv, .tsv or .xlsx, not {suffix}, or give --output-format.")
        return found

    def check(self, source: str) -> None:
        if self.overwrite and self.retry_failed:
            raise InputError("--overwrite and --retry-failed cannot be used together.")
        if self.format == "jsonl" and self.explode is not None:
            raise InputError("--explode is for CSV output, or .xlsx.")
        if self.format in ("jsonl", "xlsx") and self.bom:
            raise InputError("--bom is for CSV output.")
        if self.format == "xlsx" and not self.path:
            raise InputError("A workbook needs a file (-o).")
        if self.retry_failed and not self.path:
            raise InputError("--retry-failed needs the output of an earlier run (-o).")
        if self.path and self.path.exists():
            if not self.path.is_file():
                raise InputError(f"{self.path} is not a regular file. To write to stdout, leave out -o.")
            if os.path.exists(source) and self.path.samefile(source):
                raise InputError("The output is the input file. Choose another name.")
