"""The flags that say where `batch` writes, and in what form."""

from pathlib import Path

import click

from localgen.cli.options import Flag, option_group

output_options = option_group(
    "Output",
    "output",
    dict,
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
    Flag("--evidence", is_flag=True, help="With --extract: add each value's quote, offsets and page."),
    Flag("--bom", is_flag=True, help="Start the CSV with the mark by which Excel knows UTF-8."),
    Flag("--overwrite", is_flag=True, help="Replace the output and start again."),
    Flag("--retry-failed", is_flag=True, help="Run the rows that failed again."),
)
