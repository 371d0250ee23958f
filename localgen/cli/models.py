"""`localgen models`: find, fetch, convert and remove model files."""

from __future__ import annotations

import contextlib
import dataclasses
import json
from collections.abc import Iterator

import click

import localgen
from localgen.cli.progress import model_progress
from localgen.cli.terminal import note, size, table, write

_json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.group(invoke_without_command=True, short_help="List, fetch, import and remove models.")
@click.pass_context
def models(context: click.Context) -> None:
    """Manage models. A model is a name from the list, a .gguf path, or a hub reference such as owner/repo:Q4_K_M."""
    if context.invoked_subcommand is None:
        context.invoke(list_models)


@models.command("list")
@_json_option
def list_models(as_json: bool) -> None:
    """List the models on this machine and in the catalogue."""
    found = localgen.models.list()
    if as_json:
        _write_json([dataclasses.asdict(info) for info in found])
        return
    rows = [
        (
            info.name + (" (default)" if info.default else ""),
            size(info.size) if info.size else "",
            info.quantization or "",
            info.licence or "",
            (info.origin if info.downloaded else "not downloaded") + (", cannot be loaded" if info.problem else ""),
        )
        for info in found
    ]
    write(table([("NAME", "SIZE", "QUANTIZATION", "LICENCE", "WHERE"), *rows]))


@models.command()
@click.argument("model", required=False)
@_json_option
def show(model: str | None, as_json: bool) -> None:
    """Describe MODEL, or the default one. Downloads nothing."""
    info = localgen.models.show(model)
    if as_json:
        _write_json(dataclasses.asdict(info))
        return
    facts = {
        "name": info.name + (" (default)" if info.default else ""),
        "description": info.description,
        "file": info.path or "not downloaded",
        "origin": info.origin,
        "size": info.size and size(info.size),
        "architecture": info.architecture,
        "parameters": info.parameters and f"{info.parameters:,}",
        "quantization": info.quantization,
        "context": info.context and f"{info.context:,} tokens",
        "licence": info.licence,
        "problem": info.problem,
    }
    write(table([(name, str(value)) for name, value in facts.items() if value]))
    _warn(info)


@models.command()
@click.argument("model", required=False)
def pull(model: str | None) -> None:
    """Download MODEL, or check and repair a stored copy. Prints its path."""
    with _noting_a_new_default(), model_progress() as progress:
        info = localgen.models.pull(model, progress=progress)
    _announce(info)


@models.command("import")
@click.argument("source")
@click.option("--name", help="What to call the model.")
@click.option("-q", "--quantization", default="Q8_0", help="F16, Q8_0 (the default), Q4_K_M and others.")
@click.option("--overwrite", is_flag=True, help="Replace a stored model of the same name.")
def import_model(source: str, name: str | None, quantization: str, overwrite: bool) -> None:
    """Convert a Llama or Granite safetensors model to GGUF.

    SOURCE is a folder or owner/repo. Prints the new file's path.
    """
    with model_progress() as progress:
        info = localgen.models.import_model(
            source, name=name, quantization=quantization, overwrite=overwrite, progress=progress
        )
    _announce(info)


@models.command()
@click.argument("model")
def remove(model: str) -> None:
    """Delete MODEL, if localgen itself stored it."""
    with _noting_a_new_default():
        freed = localgen.models.remove(model)
        note(f"Removed {model}, which freed {size(freed)}.")


@models.command()
@click.argument("model", required=False)
@click.option("--reset", is_flag=True, help="Go back to the built-in default.")
def default(model: str | None, reset: bool) -> None:
    """Print the default model, or make MODEL the default."""
    if model and reset:
        raise click.UsageError("Give a model or --reset, not both.")
    if model or reset:
        localgen.models.set_default(model)
    write(localgen.models.default() + "\n")


@contextlib.contextmanager
def _noting_a_new_default() -> Iterator[None]:
    """The built-in default depends on which models are on disk."""
    before = _default_name()
    yield
    if before and (after := _default_name()) != before:
        note(f"The default model is now {after}, in place of {before}. `localgen models default MODEL` sets another.")


def _default_name() -> str | None:
    with contextlib.suppress(localgen.ModelError):  # Damaged settings must not stop a download.
        return localgen.models.default()
    return None


def _announce(info: localgen.models.ModelInfo) -> None:
    _warn(info)
    note(f"Ready. Use it with --model {info.name}")
    write(f"{info.path}\n")


def _warn(info: localgen.models.ModelInfo) -> None:
    for warning in info.warnings:
        note(warning, label="warning")


def _write_json(value: object) -> None:
    write(json.dumps(value, indent=2, ensure_ascii=False, default=str) + "\n")
