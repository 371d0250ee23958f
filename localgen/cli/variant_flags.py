"""The flags of `eval` that can be repeated, to score several jobs side by side."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import localgen
from localgen.cli.options import Flag, option_group, read_side_file


@dataclass(frozen=True)
class Variants:
    models: list[str | None]
    arguments: dict[str, dict[str, Any]]
    """For each argument of Task that has a flag: its values, by their names in the report."""

    def tasks(self, base: localgen.Task) -> dict[str, localgen.Task]:
        """Every combination, named by what sets it apart."""
        axes = {argument: values for argument, values in self.arguments.items() if values}
        tasks = {}
        for names in itertools.product(*axes.values()):
            chosen = dict(zip(axes, names, strict=True))
            label = ", ".join(name for argument, name in chosen.items() if len(axes[argument]) > 1)
            tasks[label] = base.replace(**{argument: axes[argument][name] for argument, name in chosen.items()})
        return tasks


def _texts(kind: str, typed: tuple[str, ...], files: tuple[str, ...]) -> dict[str, str]:
    return {f"{kind} {number}": text for number, text in enumerate(typed, 1)} | {
        path: read_side_file(path).strip() for path in files
    }


def _variants(**given: Any) -> Variants:
    arguments: dict[str, dict[str, Any]] = {
        "method": {method: method for method in ("generate", "extract", "classify") if given[method]},
        "prompt": _texts("prompt", given["prompts"], given["prompt_files"]),
        "instructions": _texts("system", given["systems"], given["system_files"]),
        "examples": {"no examples": None} if given["no_examples"] else {},
    }
    arguments["examples"] |= {path: Path(path) for path in given["examples"]}
    return Variants(list(dict.fromkeys(given["models"])) or [None], arguments)


variant_options = option_group(
    "The job (give several of a kind to compare them)",
    "variants",
    _variants,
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
