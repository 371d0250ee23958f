"""Runs the command line: in this process where that shows enough, else as a child."""

import os
import subprocess
import sys
from pathlib import Path

from click.testing import CliRunner

from localgen.cli import command_line

ROOT = Path(__file__).parents[2]


def invoke(*arguments, stdin=None):
    return CliRunner().invoke(command_line, [str(each) for each in arguments], input=stdin, catch_exceptions=False)


def child_environment():
    return os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "tui"), *sys.path])}


def start(*arguments, **streams):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.Popen(
        [sys.executable, "-m", "localgen", *map(str, arguments)], env=child_environment(), **streams
    )
