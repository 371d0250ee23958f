"""The flags that say what `--classify` chooses from."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import click

from localgen.cli.constraints import ConstraintChoice
from localgen.cli.options import Flag, chosen_encoding, option_group


@dataclass(frozen=True)
class LabelChoice:
    labels_file: str | None
    none: str | None
    multiple: bool

    def task_arguments(self, shape: ConstraintChoice) -> dict[str, Any]:
        """What these flags and the constraint's say of a Task."""
        if self.multiple and self.none:
            raise click.UsageError("With --multiple, no label need apply, so leave out --none.")
        if self.labels_file is None:
            given: dict[str, Any] = {"schema": shape.build_and_warn()}
        elif shape.given:
            raise click.UsageError("--labels takes the place of --choice and the other constraints.")
        else:
            from localgen.tables.label_files import read_label_file

            given = {"options": read_label_file(self.labels_file, chosen_encoding())}
        given |= {"none": self.none, "multiple": self.multiple, "encoding": chosen_encoding()}
        return {name: value for name, value in given.items() if value}

    def check(self, *, classifies: bool, has_labels: bool) -> None:
        given = {"--labels": self.labels_file, "--none": self.none, "--multiple": self.multiple}
        if not classifies and any(given.values()):
            raise click.UsageError(f"{next(flag for flag, value in given.items() if value)} needs --classify.")
        if classifies and not (has_labels or self.labels_file):
            raise click.UsageError("--classify needs --choice or --labels.")


label_options = option_group(
    "With --classify",
    "labels",
    LabelChoice,
    Flag("--labels", "labels_file", metavar="FILE", help="One on each line, or a table of label and description."),
    Flag("--none", metavar="LABEL", help='Add this label for "none of these".'),
    Flag("--multiple", is_flag=True, help="Let any number of labels apply."),
)
