"""`python -m localgen`: the command line, or with no command the workbench."""

import atexit
import gc
import os
import sys
from typing import Any

_COLLECTED_AFTER = 50_000  # Objects. What imports and a vocabulary make is no garbage, however often it is searched.


def main() -> None:
    gc.set_threshold(_COLLECTED_AFTER)
    atexit.register(gc.freeze)  # Python would search it all once more as it ends.
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # Closed by the parent, or a windowed program.
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
    if len(sys.argv) == 1:
        sys.exit(_open_workbench())
    from localgen.cli import command_line

    command_line(prog_name="localgen", obj=_open_workbench)


def _open_workbench(*arguments: Any) -> int:
    if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        sys.exit(
            "error: with no command localgen opens its workbench, which needs a terminal.\n"
            "In a script or a pipe, use `localgen run` or `localgen batch`; `localgen --help` lists the commands."
        )
    import localgen_tui

    return localgen_tui.main(*arguments)


if __name__ == "__main__":
    main()
