import datetime
from pathlib import Path

from textual import events

from tests.tui.cases.reader import MAIL, write_folder
from tests.tui.driving import NARROW, workbench

HOSTILE = "name: [b]x[/b] \x1b[2J[@click=app.quit]y\nMore."


async def open_and_run(user, path):
    await user.press("f6")
    await user.sees("Run one job over many texts")
    await user.press("ctrl+o")
    await user.fill("#path", str(path))
    await user.press("enter")
    await user.until(lambda: user.app.focused and user.app.focused.id == "wanted")
    user.app.post_message(events.Paste("name?, city?"))  # It takes the place of the library's sample.
    await user.sees("2 fields")
    await user.press("ctrl+r")
    await user.sees("run 1: ")
    await user.settle()


def place(user, text):
    row = max(number for number, line in enumerate(user.screen.split("\n")) if text in line)
    return user.screen.split("\n")[row].index(text), row


async def test_from_a_folder_to_a_scored_table_by_keys(reader):
    async with workbench(NARROW) as user:
        await open_and_run(user, write_folder(MAIL | {"[i]d.txt": HOSTILE}))
        await user.sees("[i]d.txt", "name: [b]x[/b] ␛[2J[@click=app.quit]y")
        await user.press("j", "a", "l", "t")
        await user.sees("F1 1.00", "·or ·Bergen", "Before the mask")
        await user.press("t", "w", "enter")  # The selection starts as the evidence.
        await user.press("w", "shift+left", "shift+left", "enter", "a")
        await user.sees("✎ Oslo", "F1 0.75", "on 2 checked rows")
        await user.press("e", *"Porto", "enter", "f6")  # As commands, its letters would leave the table.
        await user.sees("Library", "name?, city?")
        await user.write("#system", "short")
        await user.press("f9")
        await user.fill("#today", "2025-03-01")
        await user.press("enter", "f7")
        await user.sees("run 2: 4 answers", "Δ 4 changed", "Δ✎ Ada Lovelace", "✎ Porto")
        assert reader.options["today"] == datetime.date(2025, 3, 1)
        await user.press("c")
        await user.sees("4 of 8 cells changed", "system prompt: short", "✗ Oslo or Be", "✓ Oslo")
        await user.press("escape", "ctrl+g")
        await user.until(lambda: "--task=" in user.app.clipboard)
        (folder,) = user.app.cases.book.side_folder.iterdir()
        assert f"--task={folder}" in user.app.clipboard
        assert '"today": "2025-03-01"' in (folder / "task.json").read_text()
    async with workbench(NARROW) as user:
        await user.press("f6")
        await user.sees("mail: 4 cases", "F1 0.50", "✎ Porto")


async def test_a_long_document_by_mouse(reader):
    Path("long.html").write_text("<p>Nothing here.</p>" * 3000 + "<p>city: Rome</p><p>Signed by Ada King today.</p>")
    async with workbench((140, 40)) as user:
        await open_and_run(user, "long.html")
        await user.click(offset=place(user, "Rome"))
        await user.sees("city: Rome", "Signed by Ada King")
        inspector = user.app.cases.inspector.query_one("#tokens")
        await user.until(lambda: [inspector.tokens[at].text for at in inspector.marked] == ["Rome"])
        await user.click(offset=place(user, "name –"))
        await user.pilot.mouse_down(offset=place(user, "da King"))
        await user.pilot.hover(offset=place(user, "ing today"))
        await user.pilot.mouse_up(offset=place(user, "ing today"))
        await user.click(offset=place(user, "Take"))
        await user.sees("✎ Ada King")
        await user.click(offset=place(user, "◐ long.html"))
        await user.sees("F1 0.67")
