"""The flags that `eval` and `batch` share for telling which rows need a look."""

from pathlib import Path

import click


def share(text: str) -> float:
    try:
        value = float(text.strip().removesuffix("%")) / (100 if text.strip().endswith("%") else 1)
    except ValueError:
        value = -1
    if not 0 <= value <= 1:
        raise click.BadParameter(f"{text!r} is not a share; write it like 0.9 or 90%.")
    return value


accept_above_option = click.option(
    "--accept-above", type=share, help="The calibrated chance above which a row needs no look. Default: 0.85."
)
calibration_option = click.option(
    "--calibration", type=Path, metavar="FILE", help="From `eval --save-calibration`: flag the rows that need a look."
)
