"""`python -m localgen`: the workbench with no arguments, the command line with any."""

import os
import sys


def main() -> None:
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # Closed by the parent, or a windowed program.
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
    if len(sys.argv) > 1:
        from localgen.cli import command_line

        command_line(prog_name="localgen")
    elif sys.stdin and sys.stdin.isatty() and sys.stdout.isatty():
        import localgen_tui

        sys.exit(localgen_tui.main())
    else:
        sys.exit(
            "error: with no arguments localgen opens its workbench, which needs a terminal.\n"
            "In a script or a pipe, use `localgen run`; `localgen --help` lists the commands."
        )


if __name__ == "__main__":
    main()
