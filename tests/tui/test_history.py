import contextlib
import os
import sqlite3
import subprocess
import sys

import pytest

from localgen_tui.session.run import TracedRun
from localgen_tui.session.spec import RunSpec, Worksheet
from localgen_tui.session.storage import Storage
from localgen_tui.terminal import data_folder
from tests.tui.driving import workbench
from tests.tui.scripted import PERSON_TEXT, token


async def test_search_reopen_rerun_and_delete(script):
    async with workbench() as user:
        for prompt in ("Zoë is 100% here", "Bob is 100 years old"):
            await user.write("#message", prompt)
            await user.run()
        user.app.theme = "textual-light"
        await user.pilot.pause()
    async with workbench() as user:
        assert user.app.theme == "textual-light"
        await user.press("f8")
        await user.sees("2 runs")
        await user.fill("#search", "ZOË 100%")
        await user.sees("1 run")
        await user.press("enter")
        await user.sees(PERSON_TEXT, "▲ overridden:")
        assert (user.session.spec.prompt, len(script.calls)) == ("Zoë is 100% here", 2)

        await user.press("f8", "down", "ctrl+r")
        await user.until(lambda: len(script.calls) == 3)
        await user.settle()
        assert script.calls[2].prompt == script.calls[0].prompt
        assert script.calls[2].options == {**script.calls[0].options, "seed": 1001}

        await user.press("f8", "down", "ctrl+d", "enter")
        await user.sees("2 runs")
        assert [run.prompt[:3] for run in user.session.storage.search()] == ["Zoë", "Zoë"]


async def test_warnings_and_what_the_model_wanted_are_shown_and_kept(script):
    script.wanted, script.warnings = " [b]1\n", ('/age: it wanted "[b]1"',)
    shown = ('! /age: it wanted "[b]1".', "complete  ! 1 warning", "overridden: the model wanted ·[b]1↵")
    async with workbench() as user:
        await user.run()
        await user.sees(*shown)
    async with workbench() as user:
        await user.press("f8")
        await user.fill("#search", "/age: wanted")
        await user.sees("1 run", "(1 warning) {")
        await user.press("enter")
        await user.sees(*shown)


async def test_the_draft_is_on_disk_without_a_quit_and_opening_an_entry_loses_nothing(script):
    async with workbench() as user:
        await user.write("#source", '{"title": "my own work"}')
        with contextlib.closing(Storage(data_folder() / "workbench.sqlite")) as other:
            await user.until(other.other_worksheets)
            (draft,) = other.other_worksheets().values()
        assert draft.spec == user.session.spec

        await user.press("down", "enter")
        await user.sees("Unsaved drafts")
        assert "my own work" not in user.session.spec.constraint.source
        await user.press("end", "enter")
        await user.until(lambda: user.session.spec == draft.spec)
        assert user.session.storage.other_worksheets() == {}
        await user.click("#regex")
        await user.write("#source", "a+ pattern")
        await user.write("#message", "typed just before quitting")
        await user.press("ctrl+q")
    async with workbench() as user:
        await user.settle()
        await user.sees("a+ pattern", "typed just before quitting")
        await user.click("#json_schema")
        await user.sees("my own work")


def test_a_run_comes_back_as_it_was_stored(tmp_path):
    spec = RunSpec(prompt="\0 \ud800 ' é", turns=(("a", "b"),), settings={"top_p": 0.5}, pinned={"prefix": [1]})
    run = TracedRun(spec, "x", tokens=[token(1, "x", "forced")], ending="complete", confidence={"": 0.5})
    with contextlib.closing(Storage(tmp_path / "db")) as storage:
        storage.add_run(run)
        assert storage.run(storage.search("É")[0].id) == run


WRITER = """
import os, pathlib, sys
from localgen_tui.session.spec import RunSpec, Worksheet
from localgen_tui.session.run import TracedRun
from localgen_tui.session.storage import Storage
storage = Storage(pathlib.Path("db"))
for number in range(100):
    storage.add_run(TracedRun(RunSpec(prompt=sys.argv[1])))
    storage.save_worksheet(Worksheet(RunSpec(prompt=f"{sys.argv[1]} {number}"), unsaved=True))
os._exit(9)
"""


def test_two_instances_share_the_file_and_their_drafts_survive_a_crash(tmp_path):
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, name], env=environment) for name in ("one", "two")]
    assert [writer.wait() for writer in writers] == [9, 9]
    with contextlib.closing(Storage(tmp_path / "db")) as storage:
        assert len(storage.search("one")) == len(storage.search("two")) == 100
        drafts = [storage.resume_worksheet(), *storage.other_worksheets().values()]
        assert sorted(draft.spec.prompt for draft in drafts) == ["one 99", "two 99"]


@pytest.mark.parametrize("fault", ["newer", "not a database"])
def test_a_file_that_cannot_be_used_is_left_alone(tmp_path, fault):
    path = tmp_path / "db"
    if fault == "newer":
        with contextlib.closing(sqlite3.connect(path)) as database:
            database.execute("PRAGMA user_version = 4")
    else:
        path.write_text("something else" * 100)
    before = path.read_bytes()
    with contextlib.closing(Storage(path)) as storage:
        assert fault in storage.problem
        storage.save_worksheet(Worksheet(RunSpec(prompt="kept in memory")))
        assert storage.resume_worksheet().spec.prompt == "kept in memory"
    assert path.read_bytes() == before
