"""The flags of `eval` that can be repeated, to score several jobs side by side."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click

from localgen.cli.examples import read_examples
from localgen.cli.options import Flag, option_group, read_side_file
from localgen.cli.terminal import note

if TYPE_CHECKING:
    from localgen.batch.answering import Method
    from localgen.evaluation.assignments import Assignment
    from localgen.evaluation.setups import Setup


@dataclass(frozen=True)
class Contenders:
    models: list[str | None]
    methods: list[Method]
    prompts: dict[str, str]
    systems: dict[str, str]
    """Like the prompts, by their names in the report."""
    examples: list[str | None]
    """None stands for no examples."""

    @property
    def columns(self) -> list[str]:
        from localgen.batch import Template

        return [name for prompt in self.prompts.values() for name in Template(prompt).names]

    def setups(self, assignment: Assignment, extraction: dict[str, Any]) -> dict[str, Setup]:
        """Every combination, named by what sets it apart."""
        from localgen.batch import Template

        files = self.examples or [str(assignment.task.examples) if assignment.task.examples else None]
        examples = {path or "no examples": read_examples(path, assignment.labels).get("examples") for path in files}
        methods = {method: method for method in self.methods or [self._usual_method(assignment)]}
        if extraction and "extract" not in methods:
            raise click.UsageError(f"--{next(iter(extraction))} needs --extract.")
        for template in map(Template, self.prompts.values() if "extract" in methods else ()):
            if template.text.strip() and not (template.names or template.possible_names):
                raise click.UsageError("With --extract, the prompt is the text to quote from. Use --system.")
        axes: list[dict[Any, Any]] = [methods, self.prompts or {"": ""}, self.systems or {"": None}, examples]
        setups = {}
        for names in itertools.product(*axes):
            method, prompt, system, shown = (axis[name] for axis, name in zip(axes, names, strict=True))
            label = ", ".join(name for axis, name in zip(axes, names, strict=True) if len(axis) > 1)
            more = extraction if method == "extract" else {}
            setups[label] = assignment.setup(method, prompt, system=system, examples=shown, **more)
        return setups

    @staticmethod
    def _usual_method(assignment: Assignment) -> Method:
        """Flags mean what they mean to `batch`, so that the job that is scored is the job that is run."""
        from localgen.evaluation.setups import best_method

        best = assignment.task.method or best_method(assignment.constraint)
        if best == "generate" or assignment.found_labels or assignment.task.constraint:
            return best
        note(f"scoring plain generation, as `batch` does with these flags; --{best} is often better", label="note")
        return "generate"


def _texts(kind: str, typed: tuple[str, ...], files: tuple[str, ...]) -> dict[str, str]:
    return {f"{kind} {number}": text for number, text in enumerate(typed, 1)} | {
        path: read_side_file(path).strip() for path in files
    }


def _contenders(**given: Any) -> Contenders:
    methods: tuple[Method, ...] = ("generate", "extract", "classify")
    return Contenders(
        models=list(dict.fromkeys(given["models"])) or [None],
        methods=[method for method in methods if given[method]],
        prompts=_texts("prompt", given["prompts"], given["prompt_files"]),
        systems=_texts("system", given["systems"], given["system_files"]),
        examples=[None] * given["no_examples"] + list(given["examples"]),
    )


contender_options = option_group(
    "The job (give several of a kind to compare them)",
    "contenders",
    _contenders,
    Flag("-m", "--model", "models", multiple=True, metavar="MODEL", help="A name, a .gguf path or owner/repo:QUANT."),
    Flag("--generate", is_flag=True, help="Answer as `run` does. The default for a table with a constraint."),
    Flag("--extract", is_flag=True, help="Quote every value from the text. The default for a folder with a schema."),
    Flag("--classify", is_flag=True, help="Pick one of the options. The default for a folder with options."),
    Flag("-p", "--prompt", "prompts", multiple=True, metavar="TEXT", help="With {column} for a row's value."),
    Flag("--prompt-file", "prompt_files", multiple=True, metavar="FILE", help="The prompt, from a file."),
    Flag("--system", "systems", multiple=True, metavar="TEXT", help="The instructions. Default: a folder's own."),
    Flag("--system-file", "system_files", multiple=True, metavar="FILE", help="The instructions, from a file."),
    Flag("--examples", multiple=True, metavar="FILE", help="Texts with right answers. Default: a folder's own."),
    Flag("--no-examples", is_flag=True, help="Use none. Beside --examples, it is one more job to compare."),
)
