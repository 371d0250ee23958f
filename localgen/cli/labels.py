"""The flags that say what `--classify` chooses from."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import click

import localgen
from localgen.cli.constraints import ConstraintChoice
from localgen.cli.options import Flag, chosen_encoding, option_group


@dataclass(frozen=True)
class LabelChoice:
    labels_file: str | None
    none: str | None
    multiple: bool

    def build(
        self, shape: ConstraintChoice, *, classify: bool, required: bool = True
    ) -> tuple[localgen.Constraint[Any] | None, dict[str, Any]]:
        """The command's constraint, and the options of a `Question` that these flags stand for."""
        given = {"--labels": self.labels_file, "--none": self.none, "--multiple": self.multiple}
        if not classify and any(given.values()):
            raise click.UsageError(f"{next(flag for flag, value in given.items() if value)} needs --classify.")
        if self.multiple and self.none:
            raise click.UsageError("With --multiple, no label need apply, so leave out --none.")
        options: dict[str, Any] = {"none": self.none, "multiple": self.multiple}
        if self.labels_file is None:
            constraint = shape.build_and_warn()
        elif shape.given:
            raise click.UsageError("--labels takes the place of --choice and the other constraints.")
        else:
            from localgen.batch import read_label_file

            described = read_label_file(self.labels_file, chosen_encoding())
            constraint, options["descriptions"] = localgen.choice(described), any(described.values()) and described
        if classify and required and not (constraint and constraint.choices):
            raise click.UsageError("--classify needs --choice or --labels.")
        return constraint, {name: value for name, value in options.items() if value}

    def for_examples(self, constraint: localgen.Constraint[Any] | None) -> localgen.Constraint[Any] | None:
        """What an example's value must fit."""
        if constraint is None or not constraint.choices:
            return constraint
        if self.multiple:
            return localgen.json_schema({"type": "array", "items": {"enum": list(constraint.choices)}})
        return localgen.choice([*constraint.choices, self.none]) if self.none else constraint


label_options = option_group(
    "With --classify",
    "labels",
    LabelChoice,
    Flag("--labels", "labels_file", metavar="FILE", help="One on each line, or a table of label and description."),
    Flag("--none", metavar="LABEL", help='Add this label for "none of these".'),
    Flag("--multiple", is_flag=True, help="Let any number of labels apply."),
)
