"""A spec as a shell command, or as a Python program. Both run as pasted, whatever the texts hold."""

import itertools
import json
import re
import shlex
import sys
from pathlib import Path
from typing import Any

import localgen
from localgen_tui.session.spec import RunSpec

_LONGEST_ARGUMENT = 100_000  # Linux refuses 128 KiB.


def as_python(spec: RunSpec) -> str:
    written, imports, setup = spec.constraint, ["import localgen"], []
    arguments = ["prompt"]
    if written.kind != "none":
        source = written.argument(spec.settings)
        if isinstance(source, Path):
            imports.insert(0, "from pathlib import Path\n")
        parts = [_python(source), *_keywords(written.options(spec.settings))]
        setup.append(f"constraint = localgen.{written.kind}(\n" + "".join(f"    {part},\n" for part in parts) + ")")
        arguments.append("constraint")
    prompt = spec.model_input()
    if isinstance(prompt, str):
        setup.append(f"prompt = (\n    {_python(prompt)}\n)" if "\n" in prompt else f"prompt = {prompt!r}")
    else:
        setup.append("prompt = [\n" + "".join(f"    {message!r},\n" for message in prompt) + "]")
    loading = [repr(spec.model)] * bool(spec.model) + _keywords(spec.load_options())
    call = [
        f"with localgen.load({', '.join(loading)}) as model:",
        f"    result = model.generate({', '.join(arguments + _keywords(spec.generate_options()))})",
    ]
    # The blank line ends the block when this is pasted into Python's own prompt.
    return "\n".join([*imports, "", *setup, "", *call, "", "print(result.text)", ""])


def as_command(spec: RunSpec) -> str:
    """For a POSIX shell. It names this Python, so it also works where the environment is not activated."""
    python = _quoted(sys.executable)
    flags = [*constraint_flags(spec), *([f"--model={spec.model}"] if spec.model else [])]
    options = {**spec.constraint.options(spec.settings), **spec.load_options(), **spec.generate_options()}
    flags += [option_flag(name, value) for name, value in options.items()]
    as_argument = not spec.turns and spec.prompt not in ("", "-")
    last = spec.prompt if as_argument else f"--messages={json.dumps(spec.messages(), ensure_ascii=False)}"
    if not all(map(_fits_an_argument, [*flags, last])) or (options.get("raw") and not as_argument):
        return f"{python} - <<'END_OF_PROGRAM'\n{as_python(spec)}END_OF_PROGRAM\n"
    words = [f"{python} -m localgen run --no-stdin", *map(_quoted_flag, flags)]
    return " \\\n  ".join([*words, f"-- {_quoted(last)}" if as_argument else _quoted_flag(last)])


def shell_command(command: str, path: Path, flags: list[str]) -> str:
    """`localgen COMMAND PATH FLAGS`, written as `as_command` writes it."""
    if long := [flag for flag in flags if not _fits_an_argument(flag)]:
        raise localgen.InputError(f"the text of {long[0].partition('=')[0]} cannot stand in a shell command")
    start = f"{_quoted(sys.executable)} -m localgen {command} {_quoted(str(path))}"
    return " \\\n  ".join([start, *map(_quoted_flag, flags)])


def _python(value: str | list[str] | Path) -> str:
    if isinstance(value, Path):
        return f"Path({str(value)!r})"
    if isinstance(value, list):
        return repr(value)
    return "\n    ".join(map(repr, value.splitlines(keepends=True) or [""]))


def _keywords(options: dict[str, Any]) -> list[str]:
    return [f"{name}={value!r}" for name, value in options.items()]


def constraint_flags(spec: RunSpec) -> list[str]:
    if (kind := spec.constraint.kind) == "none":
        return []
    source = spec.constraint.argument(spec.settings)
    if isinstance(source, list):  # The command splits a lone --choice at its commas.
        return [f"--choice={option}" for option in (source * 2 if len(source) == 1 else source)]
    if kind == "json_schema":  # The newline marks it as text rather than the name of a file.
        is_marked = isinstance(source, Path) or source.startswith("{") or re.fullmatch(r"[^.]*[,?][^.]*", source)
        return [f"--schema={source}" if is_marked else f"--schema={source}\n"]
    return [f"--{kind}={source}"]


def option_flag(name: str, value: Any) -> str:
    flag = "thought" if name == "think" and isinstance(value, str) else name.replace("_", "-")
    if isinstance(value, bool):
        return f"--{flag}" if value else f"--no-{flag}"
    if isinstance(value, dict):
        ((token, bias),) = value.items()
        return f"--{flag}={token}={bias}"
    return f"--{flag}={','.join(map(str, value)) if isinstance(value, list) else value}"


def _fits_an_argument(text: str) -> bool:
    try:
        return "\0" not in text and len(text.encode()) < _LONGEST_ARGUMENT
    except UnicodeEncodeError:
        return False


def _quoted_flag(flag: str) -> str:
    name, equals, value = flag.partition("=")
    return name + equals + _quoted(value) if equals else name


def _quoted(text: str) -> str:
    """Control characters are spelled out, since a terminal would act on them while they are pasted."""
    parts = []
    for is_plain, characters in itertools.groupby(text, lambda character: character.isprintable() or character == "\n"):
        part = "".join(characters)
        octal = "" if is_plain else "".join(f"\\{byte:03o}" for byte in part.encode())
        parts.append(shlex.quote(part) if is_plain else f"\"$(printf '{octal}')\"")
    return "".join(parts) or "''"
