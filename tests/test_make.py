"""What `make` does on a machine that lacks something. Nothing is downloaded or compiled."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32" or not shutil.which("make"), reason="needs make")

ROOT = Path(__file__).parents[1]
TOOLS = ("make", "sh", "find", "dirname", "seq", "sed", "ls", "rm", "cp", "touch", "uname", "cksum", "cut")


@pytest.fixture
def machine(tmp_path):
    """A folder to be the whole PATH: the usual tools, a compiler that accepts anything, and no Python."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for tool in TOOLS:
        (folder / tool).symlink_to(shutil.which(tool))
    (folder / "c++").symlink_to(shutil.which("true"))
    return folder


def add_python(path, disguise):
    """This Python, which runs `disguise` before the code after its -c."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'#!/bin/sh\nexec "{sys.executable}" -c "import sys, sysconfig; {disguise}\n$2"\n')
    path.chmod(0o755)


OLD = "sys.version_info = (3, 9, 6)"


def make(machine, *arguments):
    environment = {"PATH": str(machine), "PIP_NO_INDEX": "1", "PIP_CONFIG_FILE": os.devnull}
    command = ["make", "demo", f"VENV={machine.parent / 'env'}", *arguments]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode
    return done.stdout + done.stderr


@pytest.mark.parametrize(
    ("disguise", "message"),
    [
        (OLD, "python3 is Python 3.9"),
        ("sysconfig.get_path = lambda name: '/absent'", "python3 lacks its headers"),
        ("sys.modules['ensurepip'] = None", "python3 lacks the venv module"),
        ("sys.exit(127)", "python3 does not run"),
    ],
)
def test_an_unfit_python_is_named_before_anything_is_made(machine, disguise, message):
    add_python(machine / "python3", disguise)
    assert message in make(machine)
    assert not (machine.parent / "env").exists()


def test_a_missing_compiler_is_named(machine):
    (machine / "c++").unlink()
    assert "needs a C++17 compiler" in make(machine)


def test_a_named_python_is_not_swapped_for_another(machine):
    (machine / "python3").symlink_to(sys.executable)
    assert "python3.4 does not run" in make(machine, "PYTHON=python3.4")


def test_a_folder_that_make_did_not_make_is_kept(machine):
    (machine / "python3").symlink_to(sys.executable)
    add_python(machine.parent / "env/bin/python", OLD)
    assert "is in the way: bin/python is Python 3.9" in make(machine)
    assert (machine.parent / "env/bin/python").exists()


def test_a_newer_python_replaces_a_dead_environment_and_a_failed_install_leaves_none(machine):
    add_python(machine / "python3", OLD)
    (machine / "python3.14").symlink_to(Path(sys.executable).resolve())
    environment = machine.parent / "env"
    (environment / "bin").mkdir(parents=True)
    (environment / "bin/python").symlink_to("/absent")
    for stamp in ("lean-llama.cmake", "llama", "installed"):
        (environment / stamp).touch()

    printed = make(machine)
    assert f"with Python {sys.version.split()[0]}" in printed
    assert "No matching distribution found for llama-cpp-python" in printed
    assert not environment.exists()
