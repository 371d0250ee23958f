"""What holds users' text is theirs alone, and goes when it is done with; and how a job meets signals and full disks."""

import os
import signal
import tempfile
import time
from pathlib import Path

import openpyxl
import pytest

from localgen.private_files import state_folder
from tests.cli.commands import invoke
from tests.platforms import posix_only

pytestmark = posix_only


@pytest.fixture(autouse=True)
def scratch(echo, tmp_path_factory, monkeypatch):
    """The temporary folder."""
    monkeypatch.setattr(tempfile, "tempdir", str(folder := tmp_path_factory.mktemp("scratch")))
    monkeypatch.setenv("LOCALGEN_CACHE", str(tmp_path_factory.mktemp("cache")))
    Path("in").mkdir(mode=0o700)
    for name in "abc":
        Path("in", name).write_text(f"secret {name}")
    usual = os.umask(0o022)
    yield folder
    os.umask(usual)


def mode(path):
    return Path(path).stat().st_mode & 0o777


def age(days, *paths):
    for path in paths:
        os.utime(path, (time.time() - days * 24 * 3600,) * 2)


@pytest.mark.parametrize("output", ["out.csv", "out.xlsx"])
@pytest.mark.parametrize(("source", "expected"), [(0o700, 0o600), (0o750, 0o640), (0o755, 0o644)])
def test_an_output_is_as_private_as_its_input(echo, scratch, output, source, expected):
    Path("in").chmod(source)
    seen = {}
    echo.answer = lambda prompt: seen.update(
        {path.name: mode(path) for path in [*Path().glob("*.prog*"), *scratch.iterdir()]}
    )
    assert invoke("batch", "in", "-o", output).exit_code == 0
    assert seen == {f"{output}.progress": 0o600, f"{output}.progress-wal": 0o600}
    assert mode(output) == expected


def test_an_output_is_as_private_as_any_file_of_its_folder(echo, scratch):
    Path("in/secret.txt").write_text("a secret")
    Path("in/secret.txt").chmod(0o600)
    assert invoke("batch", "in", "-o", "out.csv").exit_code == 0
    assert mode("out.csv") == 0o600


def test_what_has_lain_unused_for_a_month_goes(echo):
    Path("rows.csv").write_text("text,label\na,b\n")
    echo.name, prompts = "echo", Path(os.environ["LOCALGEN_CACHE"], "prompts")
    for command in (("batch", "in", "-o", "done.csv"), ("batch", "in", "-o", "half.csv", "--limit", 1)):
        invoke(*command)
    assert invoke("eval", "rows.csv", "--generate").exit_code == 0
    (answers,), (note,) = state_folder("eval").iterdir(), state_folder("finished").iterdir()
    assert (mode(answers), mode(answers.parent), mode(note)) == (0o600, 0o700, 0o600)
    prompts.mkdir()
    for name in ("a" * 64, "mine"):
        (prompts / f"{name}.prompt").touch()
    files = [answers, note, Path("done.csv.progress"), *sorted(prompts.iterdir()), Path("half.csv.progress")]
    for days, left in ((29, files), (31, files[-2:])):
        age(days, *files)
        invoke("batch", "in")
        assert [path for path in files if path.exists()] == left
    assert Path("done.csv").exists()


@pytest.mark.parametrize("number", ["SIGTERM", "SIGHUP"])
def test_a_signal_leaves_the_finished_rows_and_nothing_else(echo, scratch, number):
    number = getattr(signal, number)
    before = signal.signal(number, signal.SIG_DFL)
    echo.answer = lambda prompt: signal.raise_signal(number) if prompt == "secret c" else prompt
    try:
        assert invoke("batch", "in", "-o", "out.xlsx").exit_code == 128 + number
    finally:
        assert signal.signal(number, before) == signal.SIG_DFL
    assert [row[1] for row in openpyxl.load_workbook("out.xlsx").active.values] == ["value", "secret a", "secret b"]
    assert list(scratch.iterdir()) == []


@pytest.mark.parametrize("source", [("in", "--keep", "text"), ("in.txt",)])
def test_a_full_temporary_folder_is_named(echo, scratch, source):
    """The limit is on the size of each file, and only the copy of the input and the unpacked sheet are so large."""
    resource = pytest.importorskip("resource")
    for number in range(30):
        Path("in", str(number)).write_text("x" * 20_000)
    Path("in.txt").write_text(("x" * 20_000 + "\n") * 30)
    echo.answer = len
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, limits[1]))
    try:
        result = invoke("batch", *source, "-o", "out.xlsx")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert f"the temporary folder {scratch} cannot be written" in result.stderr
    assert invoke("batch", *source, "-o", "out.xlsx").exit_code == 0
    assert len(echo.asked) == len(list(openpyxl.load_workbook("out.xlsx").active.values)) - 1
