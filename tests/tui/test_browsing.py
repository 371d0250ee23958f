"""Finding one's way: the layout, the lists, and the names in the history."""

import contextlib
import sqlite3
from dataclasses import replace

import localgen
from localgen_tui.session.run import TracedRun
from localgen_tui.session.spec import ConstraintText, RunSpec
from localgen_tui.session.storage import Storage
from localgen_tui.widgets.tokens import TokenView
from tests.tui.driving import workbench
from tests.tui.scripted import token


async def test_a_run_at_120_columns_with_its_lists(script):
    script.hold = 0
    async with workbench((120, 35)) as user:
        await user.press("j", "j", "k")
        assert user.desk.sidebar.highlighted.key == list(localgen.library())[1]
        await user.press("slash", *"pers")
        await user.until(lambda: "invoice" not in user.screen)
        await user.press("escape")
        await user.sees("invoice")
        await user.press("ctrl+r")
        await user.sees("reading 500 of 2,000 tokens", "f9 Settings", "^p palette")
        script.go.set()
        await user.sees('"properties"', '{"name": "Ada Lovelace"', "✓ complete")
        await user.click("#indented")
        await user.sees('│   "age": 36,')
        await user.press("slash", *"lond")
        await user.until(lambda: user.main.query_one("#fields").cursor_node.data.key == "city")

        before, after = (user.main.query_one(name).region for name in ("#before", "#after"))
        assert after.x > before.right
        status = user.screen.splitlines()[-2]
        await user.press("ctrl+g")
        await user.sees("Copied")
        assert user.screen.splitlines()[-2] == status

        view, run = user.main.query_one(TokenView), TracedRun(RunSpec())
        masked, agreed = token(1, "a", "forced"), localgen.Token(2, "b", "forced")
        run.tokens = [agreed, masked, agreed, replace(agreed, wanted="c")]
        view.show(run)
        view.focus()
        for position in (1, 3, 1):
            await user.press("n")
            assert view.position == position

        await user.press("f3")
        await user.sees("large")
        await user.press("slash", *"lar")
        await user.sees("A large model")
        await user.press("escape", "escape", "f8", "tab", "j", "slash", "z")
        await user.sees("0 runs")


def test_branches_and_versions_of_a_schema_are_told_apart_also_in_an_older_history(tmp_path):
    person = ConstraintText("json_schema", localgen.library()["person"].source, "person")
    own = [ConstraintText(source=f'{{"properties": {{"stars": {{"maximum": {most}}}}}}}') for most in (5, 9)]
    with contextlib.closing(Storage(tmp_path / "db")) as storage:
        for written in (person, replace(person, source="a int"), *own):
            storage.add_run(TracedRun(RunSpec(written)))
        storage.add_run(TracedRun(RunSpec(person), tokens=[token(1, " null", "free")], picked=[0]))
        runs = storage.search()
        assert storage.search("branch") == runs[:1]
    assert [run.constraint.split(" #")[0] for run in runs] == ["person", "stars", "stars", "person, changed", "person"]
    assert runs[1].constraint != runs[2].constraint
    assert [run.branch for run in runs] == ["branch at token 1: ·null", "", "", "", ""]

    with contextlib.closing(sqlite3.connect(tmp_path / "db")) as database:
        database.executescript(
            "ALTER TABLE runs DROP COLUMN branch; UPDATE runs SET shape = 'person'; PRAGMA user_version = 2;"
            "UPDATE runs SET record = 'damaged' WHERE id = 1"
        )
    with contextlib.closing(Storage(tmp_path / "db")) as storage:
        assert storage.search() == runs
