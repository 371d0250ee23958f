"""`--examples`: texts with their right answers."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path
from typing import Any

import click

import localgen
from localgen.cli.options import chosen_encoding

examples_option = click.option(
    "--examples", metavar="FILE", help="Texts with their right answers, as JSON Lines or CSV: text and value."
)


def read_examples(path: str | None, constraint: localgen.Constraint[Any] | None) -> dict[str, Any]:
    """As an option for the model. They are checked before it loads, and a cluster's workers need not have the file."""
    if path is None:
        return {}
    encoding = chosen_encoding()
    if encoding and os.path.isfile(path):  # The flag may be meant for the main input alone.
        with contextlib.suppress(localgen.InputError), localgen.open_text(path, encoding="utf-8"):
            encoding = None
    return {"examples": localgen.read_examples(Path(path), constraint, encoding=encoding)}
