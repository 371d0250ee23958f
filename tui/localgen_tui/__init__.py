"""The terminal workbench: design a constraint, try it on a model, and see why the answer came out as it did."""

import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

__all__ = ["main"]

_CRASH_AT_START_SECONDS = 5


def main(path: Path | None = None, model: str | None = None, settings: Mapping[str, Any] = {}) -> int:
    """Opens the workbench, on the cases at `path` if there is one, and returns the exit status."""
    from localgen.tasks.retention import remove_old_texts
    from localgen_tui.app import Workbench
    from localgen_tui.terminal import log_file, private_screen

    remove_old_texts()
    with private_screen():
        restarted = False
        while True:
            started = time.monotonic()
            app = Workbench(None if restarted else path, model, settings, restarted=restarted)
            app.run()
            if not app.return_code:
                return 0
            # A fault inside Textual itself ends the app. The worksheet is stored, so restart unless that would loop.
            if time.monotonic() - started < _CRASH_AT_START_SECONDS:
                break
            restarted = True
    print(
        f"error: the workbench stopped on a bug. Your draft is saved; the details are in {log_file()}", file=sys.stderr
    )
    return 1
