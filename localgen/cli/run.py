"""`localgen run`: one prompt, answered."""

from __future__ import annotations

import json
import sys
import time
from pathlib import Path
from typing import Any

import click

import localgen
from localgen.cli import reports
from localgen.cli.constraints import ConstraintChoice, compile_and_warn, constraint_options
from localgen.cli.highlight import JsonHighlighter, print_line
from localgen.cli.label_flags import LabelChoice, label_options
from localgen.cli.options import (
    POSITIVE,
    ModelChoice,
    SectionedCommand,
    at_most_one,
    examples_option,
    generation_options,
    model_options,
    prompt_cache_option,
)
from localgen.cli.prompts import PendingPrompt, Prompt, PromptSources, prompt_options
from localgen.cli.terminal import note, printable, write, write_styled


def _token_ids(context: click.Context, parameter: click.Parameter, value: str | None) -> list[int] | None:
    try:
        return [int(token) for token in value.split(",")] if value else None
    except ValueError:
        raise click.BadParameter("give token ids with commas between them, as in 12,345.") from None


@click.command(cls=SectionedCommand, short_help="Answer one prompt, in the shape asked for.")
@click.argument("text", metavar="[PROMPT]", required=False)
@examples_option
@constraint_options
@label_options
@prompt_options
@model_options
@prompt_cache_option
@generation_options
@click.option("--prefix", metavar="ID,ID,...", callback=_token_ids, help="Tokens that the answer starts with.")
@click.option("--continue-message", is_flag=True, help="Go on with the assistant's message at the end of --messages.")
@click.option("--beams", type=POSITIVE, metavar="N", help="Give the N likeliest answers, best first.")
@click.option("--samples", type=POSITIVE, metavar="N", help="Give N sampled answers.")
@click.option("--classify", is_flag=True, help="Give the probability of each --choice.")
@click.option(
    "--jsonl", is_flag=True, help="Print each whole result, with its finish reason and usage, as a line of JSON."
)
@click.option("--stats", is_flag=True, help="Report tokens, speed and the seed.")
@click.option(
    "--trace", is_flag=True, help="Report, for each token, what the model wanted and what the constraint did."
)
@click.option("--show-prompt", is_flag=True, help="Report what the model was given.")
def run(
    *,
    text: str | None,
    examples: Path | None,
    shape: ConstraintChoice,
    labels: LabelChoice,
    sources: PromptSources,
    model: ModelChoice,
    prompt_cache: bool,
    options: dict[str, Any],
    prefix: list[int] | None,
    continue_message: bool,
    beams: int | None,
    samples: int | None,
    classify: bool,
    jsonl: bool,
    stats: bool,
    trace: bool,
    show_prompt: bool,
) -> None:
    """Answer PROMPT, followed by whatever is piped in. The answer goes to stdout, reports to stderr.

    \b
      localgen run "Ada Lovelace, 36, lives in London." --schema person
      localgen run "Is this review positive?" --choice yes,no < review.txt
    """
    at_most_one(beams=beams, samples=samples, classify=classify)
    for name, value in {"stats": stats, "trace": trace}.items():
        at_most_one(classify=classify, **{name: value})
    started = time.monotonic()
    given = labels.task_arguments(shape)
    labels.check(classifies=classify, has_labels=bool("schema" in given and given["schema"].choices))
    task = localgen.Task(**given, method="classify" if classify else "generate", examples=examples)
    constraint = task.constraint
    pending = PendingPrompt(text, sources, raw=bool(options.get("raw")), started=started)
    options |= {"prefix": prefix, "continue_message": continue_message or None, "trace": trace or None}
    options |= task.arguments() | {"images": sources.images or None}
    is_json = constraint is not None and constraint.kind == "json_schema"

    with model.load(prompt_cache=prompt_cache) as loaded:
        prompt = pending.finish()
        compile_and_warn(constraint, loaded)
        if classify and constraint:
            described = options.pop("descriptions", constraint.choices)
            [outcome] = loaded.classify_many([prompt], described, **options)
            if isinstance(outcome, localgen.LocalgenError):
                raise outcome
            if show_prompt:
                note(outcome.prompt, dim=True)
            print_line(json.dumps(outcome.value, ensure_ascii=False), is_json=True)
            return
        if beams:
            results = loaded.beam_search(prompt, constraint, beams=beams, **options)
        elif samples:
            results = loaded.samples(prompt, constraint, count=samples, **options)
        else:
            results = [
                _stream(loaded, prompt, constraint, options, show_prompt=show_prompt, quiet=jsonl, is_json=is_json)
            ]
        if show_prompt and (beams or samples) and results:
            note(results[0].prompt, dim=True)
        texts = [_on_one_line(result) if is_json else result.text for result in results]
        gap = "\n" if any("\n" in text for text in texts) else ""
        for result, answer in zip(results, texts, strict=True):
            if jsonl:
                print_line(reports.json_line(result, with_trace=trace), is_json=True)
            elif beams or samples:
                if result.score is not None:
                    note(f"score {result.score:.3f}", dim=True)
                print_line(answer + gap, is_json=is_json)
            _report(result, loaded, trace=trace and not jsonl, confidence=not jsonl, stats=stats)


def _stream(
    model: localgen.Model,
    prompt: Prompt,
    constraint: localgen.Constraint[Any] | None,
    options: dict[str, Any],
    *,
    show_prompt: bool,
    quiet: bool,
    is_json: bool,
) -> localgen.Result[Any]:
    on_terminal = sys.stdout.isatty()
    style = JsonHighlighter() if is_json else printable
    thinking = line_open = False
    with model.stream(prompt, constraint, **options) as stream:
        if show_prompt:
            note(stream.prompt, dim=True)
        try:
            for event in () if quiet else stream:
                if event.reasoning:
                    note(event.reasoning, dim=True, end="")
                    thinking = True
                if not event.text:
                    continue
                if thinking:
                    note("")
                    thinking = False
                line_open = not event.text.endswith("\n")
                if on_terminal:
                    write_styled(style(event.text))
                else:
                    write(event.text)
        finally:
            if thinking:
                note("")
            if line_open and on_terminal:
                write("\n")
        return stream.result


def _on_one_line(result: localgen.Result[Any]) -> str:
    return json.dumps(json.loads(result.text), ensure_ascii=False) if "\n" in result.text else result.text


def _report(result: localgen.Result[Any], model: localgen.Model, *, trace: bool, confidence: bool, stats: bool) -> None:
    for warning in result.answer_warnings:  # The constraint's own were shown before the first token.
        note(warning, label="warning")
    if ending := reports.ending(result):
        note(ending, label="warning")
    if trace:
        note(reports.trace(result))
    if confidence and result.confidence:
        note(reports.confidence(result), end="\n" if stats else "")
    if stats:
        note(reports.statistics(result, model), dim=True, end="")
