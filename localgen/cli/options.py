"""Flags that several commands share. Each group reaches its command as one argument."""

from __future__ import annotations

import contextlib
import functools
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

import localgen
from localgen.cli.progress import model_progress
from localgen.cli.terminal import note

Command = Callable[..., Any]
POSITIVE = click.IntRange(min=1)


class Flag(click.Option):
    section = "Options"

    def __init__(self, *names: str, **settings: Any) -> None:
        super().__init__(names, **settings)


class SectionedCommand(click.Command):
    """Shows each group of flags under its own heading."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (line := parameter.get_help_record(ctx)):
                sections.setdefault(getattr(parameter, "section", Flag.section), []).append(line)
        for title, lines in sections.items():
            with formatter.section(title):
                formatter.write_dl(lines)


def option_group(
    title: str, argument: str, build: Callable[..., object], *options: Flag
) -> Callable[[Command], Command]:
    for option in options:
        option.section = title

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gather(**values: Any) -> Any:
            group = {option.name: values.pop(option.name, None) for option in options if option.name}
            return command(**values, **{argument: build(**group)})

        # click keeps a function's options in this list, last first.
        gather.__click_params__ = [*getattr(command, "__click_params__", []), *reversed(options)]  # type: ignore[attr-defined]
        return gather

    return decorate


def without(*names: str) -> Callable[[Command], Command]:
    """Takes flags out of the groups below it. Each counts as not given."""

    def decorate(command: Any) -> Any:
        command.__click_params__ = [option for option in command.__click_params__ if option.name not in names]
        return command

    return decorate


def at_most_one(**given: object) -> None:
    names = [f"--{name.replace('_', '-')}" for name, value in given.items() if value not in (None, False, ())]
    if len(names) > 1:
        raise click.UsageError(f"{names[0]} and {names[1]} cannot be used together.")


# Eager, since the callbacks of other flags read files.
ENCODING: dict[str, Any] = {
    "metavar": "NAME",
    "is_eager": True,
    "help": "Of input that is not UTF-8. Default: a guess.",
}
encoding_option = click.option("--encoding", **ENCODING)


def chosen_encoding() -> str | None:
    return click.get_current_context().params.get("encoding")


def read_side_file(path: str) -> str:
    return localgen.read_text(path, encoding=chosen_encoding())


examples_option = click.option(
    "--examples", type=Path, metavar="FILE", help="Texts with their right answers, as a table: text and value."
)
image_column_option = click.option(
    "--image-column", metavar="COLUMN", help="Paths of pictures to show to a vision model. In a folder: file."
)


@dataclass(frozen=True)
class ModelChoice:
    model_name: str | None
    lora: Path | None
    mmproj: Path | None
    image_max_tokens: int | None
    context: int | None
    threads: int | None
    gpu_layers: int | None
    chat_template: str | None

    def load_options(self) -> dict[str, Any]:
        return {
            "name": self.model_name,
            "lora": self.lora and self.lora.expanduser().absolute(),
            "mmproj": self.mmproj and self.mmproj.expanduser().absolute(),
            "image_max_tokens": self.image_max_tokens,
            "context": self.context,
            "threads": self.threads,
            "gpu_layers": self.gpu_layers,
            "chat_template": self.chat_template,
        }

    def settings(self) -> dict[str, Any]:
        """Those that decide a job's answers besides the model itself, and are given."""
        given: dict[str, Any] = {"--context": self.context, "--chat-template": self.chat_template}
        given |= {"--mmproj": self.mmproj and self.mmproj.name, "--image-max-tokens": self.image_max_tokens}
        return {flag: value for flag, value in given.items() if value}

    def load(self, **more: Any) -> localgen.Model:
        from localgen.tasks.retention import remove_old_texts

        remove_old_texts()
        with model_progress() as progress:
            model = localgen.load(**self.load_options(), **more, progress=progress)
        for warning in model.warnings:
            note(warning, label="warning")
        return model


def _file_text(context: click.Context, parameter: click.Parameter, path: str | None) -> str | None:
    return None if path is None else read_side_file(path)


model_options = option_group(
    "Model",
    "model",
    ModelChoice,
    Flag(
        "-m",
        "--model",
        "model_name",
        metavar="MODEL",
        help="A name from `localgen models`, a .gguf path or owner/repo:QUANT.",
    ),
    Flag("--lora", type=Path, metavar="FILE", help="A LoRA adapter for the model, as a .gguf file."),
    Flag("--mmproj", type=Path, metavar="FILE", help="A vision model's projector. Default: the one beside it."),
    Flag("--image-max-tokens", type=POSITIVE, metavar="N", help="For each picture. Fewer are faster, and show less."),
    Flag("--context", type=POSITIVE, metavar="N", help="Context size in tokens."),
    Flag("--threads", type=POSITIVE, metavar="N", help="CPU threads."),
    Flag(
        "--gpu-layers",
        type=click.IntRange(min=-1),
        metavar="N",
        help="Layers on the GPU. Default: as many as fit.",
    ),
    Flag(
        "--chat-template", metavar="FILE", callback=_file_text, help="A Jinja template to use in place of the model's."
    ),
)


prompt_cache_option = click.option(
    "--prompt-cache/--no-prompt-cache",
    default=True,
    envvar="LOCALGEN_PROMPT_CACHE",
    help="Keep a long system prompt and examples on disk, as the model read them, for the next run. Default: yes.",
)


def _generation_options(
    *,
    thought: str | None,
    system_file: str | None,
    logit_bias: tuple[str, ...],
    template_variables: tuple[str, ...] = (),
    stop: tuple[str, ...] = (),
    **options: Any,
) -> dict[str, Any]:
    at_most_one(think=options["think"] is not None, thought=thought)
    at_most_one(system=options["system"], system_file=system_file)
    if thought is not None:
        options["think"] = thought
    if system_file is not None:
        options["system"] = system_file.strip()
    try:
        options["logit_bias"] = {
            int(token): float(bias) for token, _, bias in (pair.partition("=") for pair in logit_bias)
        } or None
    except ValueError:
        raise click.UsageError("--logit-bias takes a token id and a number, as in 1234=-5.") from None
    options["template_variables"] = dict(map(_template_variable, template_variables)) or None
    options["stop"] = list(stop) or None
    return {name: value for name, value in options.items() if value is not None}


def _template_variable(pair: str) -> tuple[str, Any]:
    name, equals, value = pair.partition("=")
    if not equals or not name.isidentifier():
        raise click.UsageError("--template-variable takes a name and a value, as in reasoning_effort=low.")
    with contextlib.suppress(ValueError):  # As text, "False" would count as true.
        return name, json.loads(value.lower() if value.lower() in ("true", "false") else value)
    return name, value


_GENERATION_FLAGS = (
    Flag("--system", metavar="TEXT", help="The system prompt."),
    Flag("--system-file", metavar="FILE", callback=_file_text, help="The system prompt, from a file."),
    Flag("--raw", is_flag=True, default=None, help="Use no chat template, for base models."),
    Flag(
        "--template-variable",
        "template_variables",
        multiple=True,
        metavar="NAME=X",
        help="For the chat template: JSON, or else text. Repeatable.",
    ),
    Flag("--show-schema/--no-show-schema", default=None, help="Describe the constraint to the model. Default: yes."),
    Flag("-n", "--max-tokens", type=POSITIVE, metavar="N", help="Default: all that the context leaves."),
    Flag("-t", "--temperature", type=float, metavar="X", help="Default: 0 under a constraint, else 0.7."),
    Flag("--top-k", type=int, metavar="N", help="Sample among the N likeliest tokens."),
    Flag("--top-p", type=float, metavar="X", help="Sample among the likeliest tokens that add up to X."),
    Flag("--min-p", type=float, metavar="X", help="Leave out tokens less than X times as likely as the best."),
    Flag("--repeat-penalty", type=float, metavar="X", help="Above 1, makes used tokens less likely."),
    Flag("--presence-penalty", type=float, metavar="X", help="Taken from the logit of each used token."),
    Flag("--frequency-penalty", type=float, metavar="X", help="The same, once for each use."),
    Flag("--logit-bias", multiple=True, metavar="ID=X", help="Added to a token's logit. Repeatable."),
    Flag("--seed", type=int, metavar="N", help="Default: a new one each time."),
    Flag("--stop", multiple=True, metavar="TEXT", help="End the answer before this text. Repeatable."),
    Flag("--think/--no-think", default=None, help="Reason in free text first. Default: thinking models do."),
    Flag("--thought", metavar="TEXT", help="Use this as the model's reasoning."),
    Flag("--think-tokens", type=int, metavar="N", help="The most tokens of reasoning."),
    Flag(
        "--recover/--no-recover",
        default=None,
        help="Take another way where the constraint would spoil the answer. Default: yes.",
    ),
    Flag("--speculate/--no-speculate", default=None, help="Guess tokens from the prompt, for speed. Default: yes."),
    Flag("--deterministic", is_flag=True, default=None, help="Make a seed repeat exactly, at some cost in speed."),
    Flag("--confidence", is_flag=True, default=None, help="Report each field's raw, uncalibrated probability."),
)
generation_options = option_group("Generation", "options", _generation_options, *_GENERATION_FLAGS)
extraction_generation_options = option_group(
    "Generation",
    "options",
    _generation_options,
    *(flag for flag in _GENERATION_FLAGS if flag.name not in ("raw", "stop")),
)
