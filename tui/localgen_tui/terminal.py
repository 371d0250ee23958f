"""What the workbench needs from its surroundings: a screen of its own, a clipboard, an editor and a folder."""

import contextlib
import logging
import os
import shutil
import subprocess
import sys
import tempfile
import webbrowser
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import click
import platformdirs

import localgen
from localgen.private_files import is_expired, make_private

_LOG_BYTES = 1 << 20
_CLIPBOARD_TOOLS = (("pbcopy",), ("wl-copy",), ("xclip", "-selection", "clipboard"), ("xsel", "--clipboard", "--input"))


def data_folder() -> Path:
    # platformdirs ignores XDG_DATA_HOME on some systems, and whoever sets it means it.
    base = os.environ.get("XDG_DATA_HOME")
    return Path(base, "localgen") if base else platformdirs.user_data_path("localgen", appauthor=False)


def log_file() -> Path:
    return data_folder() / "workbench.log"


@contextlib.contextmanager
def private_screen() -> Iterator[None]:
    """Points descriptors 1 and 2 at the log, because native code writes to them directly. Textual gets copies."""
    with contextlib.ExitStack() as undo:
        log = undo.enter_context(_open_log())
        handler = logging.StreamHandler(log)
        handler.setFormatter(logging.Formatter("%(asctime)s %(name)s: %(message)s"))
        logging.getLogger().addHandler(handler)
        undo.callback(logging.getLogger().removeHandler, handler)
        for descriptor, name in ((1, "__stdout__"), (2, "__stderr__")) if os.name == "posix" else ():
            original = getattr(sys, name)
            original.flush()
            # Textual draws on stderr, which may be redirected. Stdout is known to be the terminal.
            screen = os.dup(sys.__stdout__.fileno() if sys.__stdout__ else descriptor)
            undo.enter_context(_redirected(descriptor, log.fileno()))
            undo.callback(original.flush)
            setattr(sys, name, undo.enter_context(open(screen, "w", encoding="utf-8", errors="replace")))
            undo.callback(setattr, sys, name, original)
        yield


@contextlib.contextmanager
def _redirected(descriptor: int, target: int) -> Iterator[None]:
    saved = os.dup(descriptor)
    os.dup2(target, descriptor)
    try:
        yield
    finally:
        os.dup2(saved, descriptor)
        os.close(saved)


def _open_log() -> TextIO:
    path = log_file()
    try:
        is_spent = is_expired(path) or (path.exists() and path.stat().st_size > _LOG_BYTES)
        make_private(path)
        return path.open("w" if is_spent else "a", encoding="utf-8", errors="replace")
    except OSError:
        return open(os.devnull, "w", encoding="utf-8")


def copy_with_system_tool(text: str) -> None:
    """For terminals that ignore the escape code for copying, such as macOS's Terminal."""
    for command in _CLIPBOARD_TOOLS:
        if shutil.which(command[0]):
            with contextlib.suppress(OSError, subprocess.SubprocessError):
                quiet = subprocess.DEVNULL
                data = text.encode(errors="replace")
                subprocess.run(command, input=data, stdout=quiet, stderr=quiet, timeout=2, check=True)
                return


def open_in_browser(path: Path) -> bool:
    """Without a desktop, a browser for the terminal would take the screen."""
    has_desktop = sys.platform in ("darwin", "win32") or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    return bool(has_desktop) and webbrowser.open(path.as_uri())


def edit_externally(text: str, suffix: str) -> str:
    """Runs the user's editor on `text`, and returns what was saved. The caller must have released the terminal."""
    screen = sys.__stdout__.fileno() if sys.__stdout__ else 1
    with tempfile.TemporaryDirectory(prefix="localgen-") as folder, _redirected(1, screen), _redirected(2, screen):
        # A file of our own, as click would lose the edits if they were not saved as UTF-8.
        path = Path(folder, f"text{suffix}")
        path.write_text(text + "\n", encoding="utf-8", errors="replace")
        try:
            click.edit(filename=str(path))
        except (click.ClickException, ValueError) as error:
            raise localgen.InputError(f"cannot run the editor, so the text is unchanged ({error})") from error
        return localgen.read_text(path).removesuffix("\n")
