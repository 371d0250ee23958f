"""Puts `run`'s prompt together from its argument, files, a conversation and stdin."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

import localgen
from localgen.cli import stdin
from localgen.cli.options import ENCODING, Flag, option_group
from localgen.cli.terminal import note

Prompt = str | list[dict[str, Any]]


class PendingPrompt:
    """Reads what is at hand at once. Input that may never come is waited for later, once the model has loaded."""

    def __init__(self, argument: str | None, sources: "PromptSources", *, raw: bool, started: float) -> None:
        self._raw, self._has_images = raw, bool(sources.images)
        self._encoding = sources.encoding
        self._started = started
        self._messages = read_messages(sources.messages, sources.encoding) if sources.messages else []
        self._parts = [] if argument in (None, "-") else [argument]
        self._parts += [self._tidy(_file_text(path, sources.encoding)) for path in sources.files]
        nothing_else = not (self._parts or self._messages or sources.images)
        must_read = (
            argument == "-"
            or sources.use_stdin
            or (nothing_else and sources.use_stdin is None and stdin.is_redirected())
        )
        self._may_read = not must_read and sources.use_stdin is None
        if must_read:
            self._parts.append(self._tidy(stdin.read_stdin(sources.encoding)))
        if not (self._may_read and stdin.is_redirected()):
            self._whole()

    def finish(self) -> Prompt:
        if self._may_read:
            self._parts.append(self._tidy(stdin.read_stdin_if_any(self._encoding, self._started)))
        return self._whole()

    def _tidy(self, text: str) -> str:
        return text if self._raw else text.rstrip()

    def _whole(self) -> Prompt:
        text = "\n\n".join(part for part in self._parts if part)
        if self._messages:
            return self._messages + [{"role": "user", "content": text}] * bool(text)
        if not text and not (self._raw and self._parts) and not self._has_images:
            raise click.UsageError("There is no prompt. Give it as an argument, with --file, or on stdin.")
        return text


@dataclass(frozen=True)
class PromptSources:
    files: tuple[str, ...]
    images: tuple[Path, ...]
    messages: str | None
    use_stdin: bool | None
    encoding: str | None


def _file_text(path: str, encoding: str | None) -> str:
    document = localgen.read_document(path, encoding=encoding)
    for warning in document.warnings:
        note(f"{path}: {warning}", label="warning")
    return document.text


def read_messages(value: str, encoding: str | None) -> list[dict[str, Any]]:
    inline = value.lstrip().startswith(("[", "{"))
    try:
        messages = json.loads(value if inline else localgen.read_text(value, encoding=encoding))
    except (ValueError, RecursionError) as error:
        raise localgen.InputError(f"{'--messages' if inline else value} is not valid JSON: {error}") from None
    if not isinstance(messages, list) or not messages or not all(isinstance(message, dict) for message in messages):
        raise localgen.InputError('--messages takes a list such as [{"role": "user", "content": "Hello"}]')
    return messages


prompt_options = option_group(
    "Prompt",
    "sources",
    PromptSources,
    Flag(
        "-f",
        "--file",
        "files",
        multiple=True,
        metavar="FILE",
        help="Add a text, PDF, picture, .docx, HTML or .eml file. Repeatable.",
    ),
    Flag(
        "--image",
        "images",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        multiple=True,
        metavar="FILE",
        help="Show a picture to a vision model. Repeatable.",
    ),
    Flag("--messages", metavar="FILE|JSON", help="A conversation: a list of role and content. PROMPT continues it."),
    Flag(
        "--stdin/--no-stdin",
        "use_stdin",
        default=None,
        help="Wait for stdin, or ignore it. Default: read it if it comes.",
    ),
    Flag("--encoding", **ENCODING),
)
