"""The command line. Data goes to stdout, everything else to stderr."""

import contextlib
import errno
import importlib
import logging
import os
import sys
from typing import Any, NoReturn

import click

import localgen
from localgen.cli.encoding_notes import encoding_notes
from localgen.cli.terminal import Terminated, note

_COMMANDS = ("run", "extract", "batch", "eval", "learn", "check", "vocab", "models", "serve", "doctor")
_WORKBENCH_FLAGS = ("-m", "--model", "--threads", "--context", "--gpu-layers")
_INTERRUPTED = 130
_PIPE_CLOSED = 141


class _CommandLine(click.Group):
    """Imports only the command that is asked for, and turns every failure into one message."""

    def main(self, *arguments: Any, **settings: Any) -> Any:
        # On Windows click would expand `*`, `~` and `%name%` in every argument, regexes and prompts included.
        return super().main(*arguments, **{"windows_expand_args": False, **settings})

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        name = "evaluate" if cmd_name == "eval" else cmd_name  # The other would hide a built-in function.
        command: click.Command = getattr(importlib.import_module(f"localgen.cli.{name}"), name)
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_flag = bool(args) and args[0].partition("=")[0] in _WORKBENCH_FLAGS
        return super().parse_args(ctx, ["--", *args] if is_flag else args)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] in _COMMANDS or ctx.resilient_parsing:
            return super().resolve_command(ctx, args)
        if misplaced := args[0].startswith("-") and next((one for one in args if one in _COMMANDS), None):
            ctx.fail(f"{args[0]} goes after the command: localgen {misplaced} {args[0]} ...")
        if not (args[0].startswith("-") or os.path.exists(args[0])):
            commands = ", ".join(_COMMANDS)
            ctx.fail(f"No such command or file {args[0]!r}. The commands are {commands}; a prompt goes after run.")
        from localgen.cli.workbench import workbench

        return "", workbench, args

    def invoke(self, ctx: click.Context) -> Any:
        debug = bool(os.environ.get("LOCALGEN_DEBUG"))
        if debug:
            logging.basicConfig(level=logging.DEBUG)
        try:
            with encoding_notes():
                return super().invoke(ctx)
        except KeyboardInterrupt as stop:
            sys.exit(128 + stop.args[0] if isinstance(stop, Terminated) else _INTERRUPTED)
        except (click.ClickException, click.Abort, click.exceptions.Exit):
            raise
        except Exception as error:
            if _is_closed_pipe(error):
                _exit_without_output(_PIPE_CLOSED)
            if debug:
                raise
            note(_message(error), label="error")
            _exit_without_output(1)


def _is_closed_pipe(error: Exception) -> bool:
    if sys.platform == "win32" and isinstance(error, OSError) and error.errno == errno.EINVAL:
        return error.filename is None  # With a name, it is the name that is invalid.
    return isinstance(error, BrokenPipeError)


def _message(error: Exception) -> str:
    if isinstance(error, localgen.TooLongError) and error.option:
        return f"{error}. --{error.option.replace('_', '-')} sets it"
    if isinstance(error, localgen.LocalgenError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, MemoryError):
        return "out of memory"
    return f"a bug in localgen ({type(error).__name__}: {error}); LOCALGEN_DEBUG=1 shows where"


def _exit_without_output(status: int) -> NoReturn:
    try:
        sys.stdout.flush()
    except OSError:  # Python would try again at exit, and print a complaint.
        with contextlib.suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)


@click.group(cls=_CommandLine, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(localgen.__version__, message="localgen %(version)s")
def command_line() -> None:
    """Run a GGUF model on this machine and get answers in exactly the shape you ask for.

    With no command, localgen opens its workbench: on the cases in a file or a folder, if one is named.

    \b
      localgen invoices/
      localgen run "Ada Lovelace, 36, lives in London." --schema person
      localgen extract contract.pdf --schema "parties [str], signed date?, governing_law?"
    """
