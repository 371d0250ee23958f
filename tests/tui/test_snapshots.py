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


async def assert_looks_like(user, name):
    path = Path(__file__).parent / "snapshots" / f"{name}.txt"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        await user.pilot.pause(2)
        await user.pilot.pause()
        path.write_text(user.screen + "\n", encoding="utf-8")
    expected = path.read_text(encoding="utf-8")
    with contextlib.suppress(AssertionError):
        await user.until(lambda: user.screen + "\n" == expected)
    assert user.screen + "\n" == expected


@pytest.mark.parametrize(
    ("size", "steps"),
    [
        (NARROW, {"design": [], "settings": ["f9"], "models": ["escape", "f3"], "result": ["escape", "ctrl+r"]}),
        (WIDE, {"result": ["ctrl+r"]}),
    ],
)
async def test_snapshots(script, monkeypatch, size, steps):
    monkeypatch.setattr(localgen, "library", lambda: {"person": ENTRY})
    async with workbench(size) as user:
        await user.settle()
        for name, keys in steps.items():
            await user.press(*keys)
            await assert_looks_like(user, f"{name}-{size[0]}x{size[1]}")
