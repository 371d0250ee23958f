"""Makes the README's picture: runs the workbench's cases on a real model, and saves the screen as SVG.

The emails of screenshot_mail.json, and the right answers here, were written by a language model.
"""

import argparse
import asyncio
import json
import os
import re
import tempfile
from email.message import EmailMessage
from pathlib import Path

import localgen
from localgen_tui.app import Workbench

SCHEMA = "customer?, order_number int?, product?, price number?, date date?"
RIGHT_ANSWERS = [
    ("Maren Holt", 48213, "brass desk lamp", 89.5, "2025-03-03"),
    ("Tomas Vrba", 48377, "wool blanket", 42, "2025-03-05"),
    ("Priya Nair", 47950, "copper kettle", None, "2025-02-26"),
    ("Jonas Ekdal", 48402, "linen curtains", 120, None),
    ("Amara Diallo", 47611, "oak stool", 64.9, "2025-02-14"),
    ("Felix Braun", None, "walnut bookshelf", None, None),
]


def write_mail(folder: Path) -> None:
    folder.mkdir()
    for number, (sender, subject, body) in enumerate(
        json.loads(Path(__file__).with_name("screenshot_mail.json").read_bytes()), 1
    ):
        mail, first_name = EmailMessage(), sender.split()[0].lower()
        mail["From"], mail["Subject"] = f"{sender} <{first_name}@example.com>", subject
        mail.set_content(body)
        (folder / f"{number:02}-{first_name}.eml").write_bytes(mail.as_bytes())


async def capture(size: tuple[int, int], theme: str, threads: int | None) -> str:
    app = Workbench()
    app.session.worksheets.edit(settings={"threads": threads} if threads else {})
    async with app.run_test(size=size) as pilot:

        async def press(*keys: str) -> None:
            await pilot.press(*keys)
            await pilot.pause(0.5)

        app.theme = theme
        app.session.open_empty()
        app.session.worksheets.set_source(SCHEMA)
        await press("f6")
        await press("ctrl+o")
        await press(*"inbox", "enter")
        await app.workers.wait_for_complete()
        await press("ctrl+r")
        await app.workers.wait_for_complete()
        book = app.cases.book
        if not book.review.run:
            raise SystemExit("the run failed")
        for case, values in zip(book.cases, RIGHT_ANSWERS, strict=False):
            for column, value in zip(book.review.columns, values, strict=True):
                book.labeller.correct(case, column, value)
        await press("right", "right")
        svg = app.export_screenshot(title="localgen").replace("<svg ", '<svg xml:space="preserve" ', 1)
    return re.sub(r"@font-face \{.*?\}\s*", "", svg, flags=re.DOTALL)  # A picture should fetch nothing.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="granite-4.0-350m")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--size", nargs=2, type=int, default=(140, 38), metavar=("COLUMNS", "ROWS"))
    parser.add_argument("--theme", default="tokyo-night")
    parser.add_argument("--output", type=Path, default=Path(__file__).resolve().parents[1] / "docs" / "workbench.svg")
    arguments = parser.parse_args()
    localgen.models.path(arguments.model)
    start = Path.cwd()
    with tempfile.TemporaryDirectory() as empty:  # So that none of your files, drafts or runs are in the picture.
        os.environ.update(XDG_DATA_HOME=empty, LOCALGEN_MODEL=arguments.model)
        os.chdir(empty)
        try:
            write_mail(Path("inbox"))
            svg = asyncio.run(capture(tuple(arguments.size), arguments.theme, arguments.threads))
        finally:
            os.chdir(start)
    arguments.output.write_text(svg, encoding="utf-8")


if __name__ == "__main__":
    main()
