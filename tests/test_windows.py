"""What Windows does differently, simulated."""

import ast
import errno
import os
import sys
import threading
import time
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace
from urllib.parse import unquote

import click
import psutil
import pytest

import localgen
from localgen import ancestry, cli
from localgen.cli import stdin
from localgen.constraints.schema.read import references
from localgen.server import process as server_process
from localgen.store import importing, moving
from localgen.store.cache import Cache
from localgen.store.progress import Reporter
from tests.cli.commands import invoke
from tests.platforms import SysOnWindows

ROOT = Path(__file__).parents[1]
POSIX_MODULES = {"fcntl", "grp", "pty", "pwd", "resource", "termios", "tty"}
ARGUMENTS = ["serve", "--exit-with-parent"]


def test_no_module_needs_posix_to_be_imported():
    paths = [path for folder in ("localgen", "tui", "tests") for path in (ROOT / folder).rglob("*.py")]
    for path in paths:
        source = path.read_text(encoding="utf-8")
        for node in ast.parse(source).body if POSIX_MODULES.intersection(source.split()) else ():
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            assert POSIX_MODULES.isdisjoint([*names, getattr(node, "module", None)]), path
    assert Path(__file__) in paths


def test_arguments_are_not_expanded(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("a.txt").touch()
    monkeypatch.setattr(click.core, "os", SimpleNamespace(**{**vars(os), "name": "nt"}))
    monkeypatch.setattr(sys, "argv", ["localgen", "check", "--regex", "a.*", "abc"])
    with pytest.raises(SystemExit) as ended:
        cli.command_line()
    assert (ended.value.code, capsys.readouterr().out) == (0, "accepted\n")


@pytest.mark.parametrize(("filename", "status"), [(None, 141), ("what?.txt", 1)])
def test_a_closed_pipe_is_an_invalid_argument(monkeypatch, filename, status):
    def write(_):
        raise OSError(errno.EINVAL, "Invalid argument", filename)

    monkeypatch.setattr(cli, "sys", SysOnWindows())
    monkeypatch.setattr("localgen.cli.models.write", write)
    result = invoke("models", "default")
    assert (result.exit_code, bool(result.stderr)) == (status, status == 1)


class Process:
    def __init__(self, program, arguments=(), parent=None):
        self.pid, self.program, self.arguments, self.above = id(self), str(program), list(arguments), parent
        self.below, self.alive = [], True
        if parent:
            parent.below.append(self)

    def exe(self):
        return self.program

    def name(self):
        return os.path.basename(self.program)

    def cmdline(self):
        return [self.program, *self.arguments]

    def parent(self):
        return self.above

    def children(self):
        return self.below

    def is_running(self):
        return self.alive

    def status(self):
        return psutil.STATUS_RUNNING


@pytest.fixture
def started_by(tmp_path, monkeypatch):
    """Makes this process the Python below `localgen.exe` and a virtual environment's `python.exe`."""
    script, redirector = tmp_path / "localgen", tmp_path / "python.exe"
    ours = SysOnWindows(argv=[str(script), *ARGUMENTS], executable=str(redirector), prefix="venv", base_prefix="base")
    monkeypatch.setattr(ancestry, "sys", ours)

    def start(starter):
        launcher = Process(f"{script}.exe", ARGUMENTS, starter)
        this = Process("base/python.exe", parent=Process(redirector, [launcher.program, *ARGUMENTS], launcher))
        monkeypatch.setattr(psutil, "Process", lambda: this)
        return starter

    return start


def test_the_server_watches_the_application_rather_than_its_launchers(started_by):
    application, stop = started_by(Process("base/python.exe", ["app.py", *ARGUMENTS])), threading.Event()
    server_process.watch_parent(None, stop)
    assert not stop.is_set()
    application.alive = False
    assert stop.wait(30)

    started_by(None)
    server_process.watch_parent(None, stop := threading.Event())
    assert stop.is_set()


@pytest.mark.parametrize(
    ("peeks", "starter", "sibling", "read"),
    [
        ([5], "app.exe", None, True),
        ([0, 0, 5], "app.exe", None, True),
        ([BrokenPipeError()], "app.exe", None, True),
        ([OSError(errno.EINVAL, "a file, not a pipe")], "app.exe", None, True),
        ([], "app.exe", "other.exe", False),
        ([], "cmd.exe", "conhost.exe", False),
        ([], "cmd.exe", "slow.exe", True),
    ],
)
def test_a_silent_pipe_is_not_waited_for_unless_a_shell_fills_it(
    started_by, monkeypatch, peeks, starter, sibling, read
):
    answers = iter(peeks)

    def peek(handle):
        if isinstance(answer := next(answers, 0), OSError):
            raise answer
        return answer, 0

    parent = started_by(Process(starter))
    if sibling:
        Process(sibling, parent=parent)
    pipe = SimpleNamespace(isatty=lambda: False, fileno=lambda: 0)
    monkeypatch.setattr(stdin, "sys", SysOnWindows(stdin=pipe))
    monkeypatch.setattr(stdin, "select", None)
    monkeypatch.setattr(stdin, "os", SimpleNamespace(getpid=os.getpid))
    monkeypatch.setattr(stdin, "read_stdin", lambda encoding: "text")
    monkeypatch.setattr(stdin, "PATIENCE_SECONDS", 30 if peeks else 0)
    monkeypatch.setitem(sys.modules, "_winapi", SimpleNamespace(PeekNamedPipe=peek))
    monkeypatch.setitem(sys.modules, "msvcrt", SimpleNamespace(get_osfhandle=lambda descriptor: descriptor))
    assert stdin.read_stdin_if_any(None, time.monotonic()) == ("text" if read else "")


@pytest.fixture
def held_open(monkeypatch):
    """The next so many moves fail as they do on a file that is open."""
    replace = Path.replace
    monkeypatch.setattr(moving, "_RETRY_DELAYS", (0, 0, 0))

    def hold(times):
        refusals = iter(range(times))

        def refusing(source, target):
            if next(refusals, None) is None:
                return replace(source, target)
            error = PermissionError(errno.EACCES, "Access is denied", str(source), None, str(target))
            error.winerror = 5
            raise error

        monkeypatch.setattr(Path, "replace", refusing)

    return hold


def test_a_file_that_is_open_for_a_moment_is_still_replaced(held_open, monkeypatch):
    monkeypatch.delenv("LOCALGEN_MODEL")
    held_open(3)
    localgen.models.set_default("qwen3-8b")
    assert localgen.models.chosen_default() == "qwen3-8b"


def test_a_loaded_model_is_named_as_the_reason_and_stays_whole(tmp_path, held_open):
    cache = Cache(tmp_path)

    def store(content):
        with cache.writing(Reporter("mine")) as partial:
            (partial / "mine.gguf").write_bytes(content)
            return cache.commit("mine", {partial / "mine.gguf": ""}, "here")

    receipt = store(b"old")
    held_open(99)
    with pytest.raises(localgen.ModelError, match="close the programs that use mine"):
        store(b"newer")
    assert cache.receipt("mine") == receipt and receipt.files[0].path.read_bytes() == b"old"


@pytest.mark.parametrize("name", ["aux", "NUL.q8", "com1", "model."])
def test_a_name_that_windows_reserves_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr(importing, "sys", SysOnWindows())
    with pytest.raises(localgen.ModelError, match="Windows allows no file"):
        localgen.models.import_model(tmp_path, name=name, cache_dir=tmp_path)


def test_a_folder_is_called_a_folder(tmp_path, monkeypatch):
    def refuse(path, mode):
        raise PermissionError(errno.EACCES, "Permission denied", str(path))

    monkeypatch.setattr("localgen.files.text.open", refuse, raising=False)
    with pytest.raises(localgen.InputError, match="is a folder"):
        localgen.read_text(tmp_path)


@pytest.mark.parametrize(
    ("schema_file", "uri", "found"),
    [
        (r"\\Office\Forms\main.json", "file://office/forms/my%20part.json", r"\\office\forms\my part.json"),
        (r"\\office\forms\main.json", "file://other/forms/part.json", None),
        (r"C:\forms\main.json", "file://other/forms/part.json", None),
        (r"C:\forms\main.json", "file:////other/forms/part.json", None),
    ],
)
def test_a_reference_reaches_no_network_share_but_the_schemas_own(monkeypatch, schema_file, uri, found):
    monkeypatch.setattr(references, "Path", PureWindowsPath)
    monkeypatch.setattr("urllib.request.url2pathname", unquote)
    assert references._path_of(uri, PureWindowsPath(schema_file)) == (found and PureWindowsPath(found))
