"""`localgen doctor`: what a bug report needs."""

import json
import sys

import click

from localgen.cli.terminal import NOT_ALL_GOOD, counted, note, write
from localgen.doctor import examine

_TOPIC_WIDTH = 20


@click.command(short_help="Check the installation, and print what a bug report needs.")
@click.option("-m", "--model", metavar="MODEL", help="Test this model. Default: the default one.")
@click.option("--threads", type=click.IntRange(min=1), metavar="N", help="CPU threads.")
@click.option("--gpu-layers", type=click.IntRange(min=-1), metavar="N", help="Layers on the GPU. 0: none.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def doctor(model: str | None, threads: int | None, gpu_layers: int | None, as_json: bool) -> None:
    """Print versions, backend, CPU features, memory and folders, and run a short self-test.

    Nothing is downloaded, and no key or token is printed. The exit status is 3 if a check fails.
    """
    facts = []
    for fact in examine(model, threads=threads, gpu_layers=gpu_layers):
        facts.append(fact)
        if not as_json:
            label = "" if fact.verdict == "ok" else f"{fact.verdict}: "
            write(f"{fact.topic:{_TOPIC_WIDTH}}{label}{fact.text}\n")
    if as_json:
        write(json.dumps([fact._asdict() for fact in facts], indent=2, ensure_ascii=False) + "\n")
    if failures := sum(fact.verdict == "error" for fact in facts):
        note(f"{counted(failures, 'check')} failed. Start with the first: the others may follow from it.")
        sys.exit(NOT_ALL_GOOD)
