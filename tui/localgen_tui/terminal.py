"""What the workbench needs from its surroundings: a screen of its own, a clipboard, an editor and a folder."""

import contextlib
import logging
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import platformdirs

import localgen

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
            saved = os.dup(descriptor)
            undo.callback(os.close, saved)
            undo.callback(os.dup2, saved, descriptor)
            undo.callback(original.flush)
            setattr(sys, name, undo.enter_context(open(screen, "w", encoding="utf-8", errors="replace")))
            undo.callback(setattr, sys, name, original)
            os.dup2(log.fileno(), descriptor)
        yield


def _open_log() -> TextIO:
    path = log_file()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        too_long = path.exists() and path.stat().st_size > _LOG_BYTES
        return path.open("w" if too_long else "a", encoding="utf-8", errors="replace")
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


def edit_externally(text: str, suffix: str) -> str:
    """Runs the user's editor on `text`, and returns what was saved. The caller must have released the terminal."""
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("notepad" if os.name == "nt" else "vi")
    with tempfile.TemporaryDirectory(prefix="localgen-") as folder:
        path = Path(folder, f"draft{suffix}")
        try:
            path.write_text(text + "\n", encoding="utf-8", errors="replace")
            command = [*shlex.split(editor, posix=os.name == "posix"), str(path)]
            status = subprocess.call(command, stdout=sys.__stdout__, stderr=sys.__stderr__)
        except (OSError, ValueError) as error:
            raise localgen.InputError(f"cannot run the editor {editor!r} ({error}); set $EDITOR") from error
        if status:
            raise localgen.InputError(f"{editor} ended with status {status}, so the text is unchanged")
        return localgen.read_text(path).removesuffix("\n")
