"""`localgen FILE_OR_FOLDER`, and `localgen` with only flags: the workbench."""

from pathlib import Path

import click

from localgen.cli.options import ModelChoice, SectionedCommand, model_options, without


@click.command(cls=SectionedCommand)
@click.argument("path", metavar="[FILE_OR_FOLDER]", required=False, type=click.Path(exists=True, path_type=Path))
@without("lora", "chat_template", "mmproj", "image_max_tokens")
@model_options
@click.pass_context
def workbench(context: click.Context, path: Path | None, model: ModelChoice) -> None:
    """Open the workbench: on a table, a folder of documents, a file or a task, or else where it was left."""
    settings = {"context": model.context, "threads": model.threads, "gpu_layers": model.gpu_layers}
    context.exit(context.obj(path, model.model_name, {key: one for key, one in settings.items() if one is not None}))
