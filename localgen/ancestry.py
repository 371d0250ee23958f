"""Finds the program that started this one, which on Windows is seldom its parent process."""

import contextlib
import os
import sys

import psutil


def launchers_and_starter() -> tuple[list[psutil.Process], psutil.Process | None]:
    """The processes that only stand in for this one, nearest first, and the one above them; None if that has ended.

    On Windows, `localgen.exe`, a virtual environment's `python.exe` and `py.exe` each start the next with the same
    arguments and wait for it. So does, on every system, an application frozen into one file.
    """
    launchers: list[psutil.Process] = []
    parent = psutil.Process().parent()
    while parent is not None and _is_launcher(parent):
        launchers.append(parent)
        try:
            parent = parent.parent()
        except psutil.NoSuchProcess:
            parent = None
    return launchers, parent


def _is_launcher(process: psutil.Process) -> bool:
    names = {sys.executable} if getattr(sys, "frozen", False) else set()
    if sys.platform == "win32":
        names.add(sys.argv[0].removesuffix(".exe") + ".exe")
        if sys.prefix != sys.base_prefix:
            names.add(sys.executable)
    with contextlib.suppress(psutil.Error, OSError):
        program, command = process.exe(), process.cmdline()
        known = os.path.basename(program).lower() == "py.exe" or any(_same(program, name) for name in names)
        return known and command[len(command) - len(sys.argv[1:]) :] == sys.argv[1:]
    return False


def _same(left: str, right: str) -> bool:
    return os.path.normcase(os.path.realpath(left)) == os.path.normcase(os.path.realpath(right))
