"""The flags that `eval` and `batch` share for telling which rows need a look."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from localgen.batch import Question
    from localgen.evaluation.calibration import RowFlagger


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


def row_flagger(path: Path | None, question: Question, accept_above: float | None) -> RowFlagger | None:
    if path is None:
        if accept_above is not None:
            raise click.UsageError("--accept-above needs --calibration.")
        return None
    from localgen.evaluation.calibration import RowFlagger

    return RowFlagger(path, question, accept_above)
