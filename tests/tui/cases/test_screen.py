from pathlib import Path

import openpyxl
from textual import events

from tests.tui.cases.reader import MAIL, write_folder
from tests.tui.driving import NARROW, workbench

HOSTILE = "name: [b]x[/b] \x1b[2J[@click=app.quit]y\nMore."


async def run(user, schema="name?, city?"):
    await user.until(lambda: user.app.focused and user.app.focused.id == "wanted")
    await user.sees("one line will do")
    user.app.post_message(events.Paste(schema))
    await user.press("enter")
    await user.sees("run 1: ")
    await user.settle()


def place(user, text):
    row = max(number for number, line in enumerate(user.screen.split("\n")) if text in line)
    return user.screen.split("\n")[row].index(text), row


async def test_from_a_folder_to_a_checked_spreadsheet_by_keys(reader):
    more = {"[i]d.txt": HOSTILE} | {f"d{n}.txt": f"name: N{n}\ncity: Rome or Pisa" for n in range(6)}
    async with workbench(NARROW, write_folder(MAIL | more)) as user:
        await run(user)
        await user.sees("[i]d.txt", "name: [b]x[/b] ␛[2J[@click=app.quit]y", "d5.txt")
        await user.press("j", "a", "l", "t")
        await user.sees("·or ·Bergen", "Before the mask")
        await user.press("t", "w", "shift+left", "shift+left", "enter")  # The selection starts as the evidence.
        await user.sees("✎ Oslo", "Δ Rome", "Δ 6 changed")
        await user.press("a", "e", *"Port", "ctrl+a", *"Porto", "enter")  # As commands, its letters would do harm.
        await user.sees("“Porto” cannot be found in the text")
        await user.press("r")
        await user.sees("from 2 checked rows", "city ", "name ")
        await user.press("escape", "b")
        await user.sees("Evidence")
        await user.press("f2", "enter")
        await user.sees("10 rows, 2 checked by you", "mail-checked.xlsx")
        rows = list(openpyxl.load_workbook("mail-checked.xlsx").active.values)
        assert [row[:4] for row in rows[3:6]] == [
            ("mail/b.txt", "yes", "Bo Li", "Oslo"),
            ("mail/c.txt", "partly", "Ines", "Porto"),
            ("mail/d0.txt", "no", "N0", "Rome"),
        ]
        assert "city.text" in rows[0]
        await user.press("enter", "p")
        await user.sees("Open it in a browser")
        assert "Porto" in Path(user.app.clipboard.removeprefix("file://")).read_text()
        await user.press("enter")
    async with workbench(NARROW) as user:
        await user.sees("mail: 10 cases", "Source: c.txt", "✎ Porto")
        await user.press("f2", "f2", "f2", "ctrl+a", *"who?, city?", "enter")
        await user.sees("Is “who” a field that you renamed?")
        await user.press("enter")
        await user.sees("run 2: ")
        await user.settle()
        await user.press("c")
        await user.sees("constraint: who?, city?", "has name, who")
        assert user.app.cases.book.cases[1].labels["/who"].value == "Ada Lovelace"


async def test_items_are_added_corrected_and_removed_in_a_grid(reader):
    async with workbench(NARROW, write_folder({"a.txt": "lines: junk\n3 teas and 2 hooks"})) as user:
        await run(user, "lines [{what, count int?}]")
        await user.press("enter", "w", "down", "left", "plus", "right", "e", "3", "enter")
        await user.press("left", "plus", *"hooks", "enter", "right", "w", "/", "2", "enter", "enter", "g", "minus")
        await user.sees("lines: 2 items")
        await user.press("a")
        await user.sees("[2] teas; hooks", "1 checked")
        assert user.app.cases.book.review.examples[0].value["lines"] == [
            {"what": "teas", "count": 3},
            {"what": "hooks", "count": 2},
        ]


async def test_a_long_document_by_mouse(reader):
    Path("long.html").write_text("<p>Nothing here.</p>" * 3000 + "<p>city: Rome</p><p>Signed by Ada King today.</p>")
    Path("bad.pdf").write_text("%PDF-1.4 damaged")
    async with workbench((140, 40)) as user:
        await user.press("f6", "ctrl+o", "b", "tab", "enter")
        await user.sees("damaged", "bad.pdf")
        await user.press("ctrl+a", "l", "tab", "enter")
        await run(user)
        await user.click(offset=place(user, "Rome"))
        await user.sees("city: Rome", "Signed by Ada King")
        await user.click(offset=place(user, "name –"))
        await user.pilot.mouse_down(offset=place(user, "da King"))
        await user.pilot.hover(offset=place(user, "ing today"))
        await user.pilot.mouse_up(offset=place(user, "ing today"))
        await user.click(offset=place(user, "Take"))
        await user.sees("✎ Ada King")
        await user.click(offset=place(user, "◐ long.html"))
        await user.sees("F1 0.67")
