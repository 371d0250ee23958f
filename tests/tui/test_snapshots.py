"""What the screen shows, as text. After a deliberate change, run with UPDATE_SNAPSHOTS=1 and read the diff."""

import contextlib
import os
from pathlib import Path

import pytest

import localgen
from tests.tui.driving import NARROW, WIDE, workbench

SCHEMA = """{
  "type": "object",
  "properties": {"name": {"type": "string"}, "age": {"enum": [36, null]}},
  "required": ["age"]
}"""
ENTRY = localgen.LibraryEntry("person", "A name and an age", "Ada Lovelace, 36.", "json_schema", SCHEMA, (), ())


@pytest.mark.parametrize(
    ("name", "size", "keys"),
    [
        ("design-80x24", NARROW, []),
        ("result-80x24", NARROW, ["ctrl+r"]),
        ("settings-80x24", NARROW, ["f9"]),
        ("models-80x24", NARROW, ["f3"]),
        ("result-160x50", WIDE, ["ctrl+r"]),
    ],
)
async def test_snapshot(script, monkeypatch, name, size, keys):
    monkeypatch.setattr(localgen, "library", lambda: {"person": ENTRY})
    path = Path(__file__).parent / "snapshots" / f"{name}.txt"
    async with workbench(size) as user:
        await user.settle()
        await user.press(*keys)
        if os.environ.get("UPDATE_SNAPSHOTS"):
            await user.pilot.pause(2)
            await user.pilot.pause()
            path.write_text(user.screen + "\n", encoding="utf-8")
        expected = path.read_text(encoding="utf-8")
        with contextlib.suppress(AssertionError):
            await user.until(lambda: user.screen + "\n" == expected)
        assert user.screen + "\n" == expected
