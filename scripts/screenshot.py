"""Makes the README's recording: teaches the workbench on a real model, by keys, and saves the screens as animated SVG.

The emails of screenshot_mail.json, and their right answers, were written by a language model. Waits are cut short.
"""

import argparse
import asyncio
import html
import json
import os
import tempfile
from email.message import EmailMessage
from pathlib import Path

from rich.cells import cell_len
from rich.segment import Segment

import localgen
from localgen_tui.app import Workbench

SCHEMA = "name?, order_number int?, item?, paid float?"
ROWS_CHECKED = 4  # The right name is the first name alone, which only examples can tell.
COLUMNS, ROWS = 100, 32
CELL_WIDTH, CELL_HEIGHT = 9, 19


def write_mail(folder: Path) -> dict[str, list]:
    folder.mkdir()
    answers, rows = {}, json.loads(Path(__file__).with_name("screenshot_mail.json").read_bytes())
    for number, (sender, subject, body, answer) in enumerate(rows, 1):
        mail, first_name = EmailMessage(), sender.split()[0].lower()
        mail["From"], mail["Subject"] = f"{sender} <{first_name}@example.com>", subject
        mail.set_content(body)
        (folder / (name := f"{number:02}-{first_name}.eml")).write_bytes(mail.as_bytes())
        answers[name] = answer
    return answers


async def record(answers: dict[str, list], threads: int | None) -> list[tuple[float, str, list]]:
    """Each frame's seconds, caption and lines."""
    app, frames = Workbench(Path("inbox").absolute(), settings={"threads": threads} if threads else {}), []
    app.animation_level = "none"
    async with app.run_test(size=(COLUMNS, ROWS)) as pilot:

        def frame(seconds: float, caption: str) -> None:
            frames.append((seconds, caption, [list(strip) for strip in app.screen._compositor.render_strips()]))

        async def press(*keys: str, waits: bool = True) -> None:
            await pilot.press(*keys)
            await pilot.pause(0.4)
            while app.has_keys_in_hand or (waits and (book.turn.locked() or app.session.runner.host.busy)):
                await pilot.pause(0.1)
            await pilot.pause(0.2)

        while not (app.cases and app.cases.book.cases):
            await pilot.pause(0.1)
        book, table = app.cases.book, app.cases.table
        await press()
        frame(1.5, "$ localgen inbox/")
        await press(*SCHEMA)
        frame(2, "Say what you want, in one line")
        await press("enter", waits=False)
        while not book.progress or book.progress.done < 3:
            await pilot.pause(0.1)
        await pilot.pause(0.1)
        frame(0.8, "The table fills")
        await press()
        frame(2, "The table fills")
        for _ in range(ROWS_CHECKED):
            await press("n")
            frame(1.3, "n: the row that would teach the most")
            case = table.case
            for index, (column, right) in enumerate(zip(book.review.columns, answers[case.name], strict=True)):
                if book.review.value(case, column) != right:
                    await press(*["left"] * 3, *["right"] * index)
                    if right is None:
                        await press("e", "backspace")
                    else:
                        await press("w", "g", *["left"] * 6, "/", "ctrl+a", *str(right), "enter")
                    frame(1.2, "e: correct it" if right is None else "w: take the right words")
                    await press("enter")
                    frame(1.8, "The other rows learn from it; Δ marks what changed")
            await press("a")
            frame(1.3, "a: accept the row")
        await press("b")
        frame(1.5, "b: the whole input, into a spreadsheet")
        await press("enter")
        while not app.screen.query("#close.-primary"):
            await pilot.pause(0.1)
        await press()
        frame(3, "b: the whole input, into a spreadsheet")
    return frames


def drawn(line: list[Segment]) -> str:
    boxes, texts, x = [], [], 0
    for text, style, _ in Segment.simplify(line):
        width = cell_len(text) * CELL_WIDTH
        colour, behind = (each.get_truecolor().hex if each else "#000" for each in (style.color, style.bgcolor))
        colour, behind = (behind, colour) if style.reverse else (colour, behind)
        if boxes and boxes[-1][2] == behind:
            boxes[-1][1] += width
        else:
            boxes.append([x, width, behind])
        if words := text.strip():
            left, length = x + cell_len(text[: text.index(words)]) * CELL_WIDTH, cell_len(words) * CELL_WIDTH
            looks = ' font-weight="bold"' * bool(style.bold) + ' text-decoration="line-through"' * bool(style.strike)
            texts.append(
                f'<text x="{left}" y="14" textLength="{length}" fill="{colour}"{looks}>{html.escape(words)}</text>'
            )
        x += width
    fills = (f'<rect x="{x}" width="{width}" height="{CELL_HEIGHT}" fill="{fill}"/>' for x, width, fill in boxes)
    return "".join([*fills, *texts])


def animated(frames: list[tuple[float, str, list]]) -> str:
    """The frames lie one below the other, and slide past. A line that several of them have is drawn once."""
    width, height, total = COLUMNS * CELL_WIDTH, (ROWS + 2) * CELL_HEIGHT, sum(seconds for seconds, _, _ in frames)
    lines, uses, steps, elapsed = {}, [], [], 0.0
    for number, (seconds, caption, screen) in enumerate(frames):
        top = number * height
        uses.append(f'<text x="{width // 2}" y="{top + 25}" class="caption">{html.escape(caption)}</text>')
        for row, line in enumerate(screen, 2):
            uses.append(f'<use href="#l{lines.setdefault(drawn(line), len(lines))}" y="{top + row * CELL_HEIGHT}"/>')
        steps.append(f"{elapsed / total:.2%}{{transform:translateY({-top}px)}}")
        elapsed += seconds
    style = (
        "text{font-family:Menlo,Consolas,'DejaVu Sans Mono',monospace;font-size:15px;white-space:pre}"
        "rect{shape-rendering:crispEdges}.caption{fill:#fff;font-size:18px;text-anchor:middle}"
        f"#film{{animation:play {total:g}s step-end infinite}}@keyframes play{{{''.join(steps)}}}"
    )
    shared = "\n".join(f'<g id="l{number}">{line}</g>' for line, number in lines.items())
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" xml:space="preserve" viewBox="0 0 {width} {height}">'
        f'<style>{style}</style><defs>{shared}</defs><rect width="100%" height="100%" fill="#111"/>'
        f'<g id="film">{"".join(uses)}</g></svg>\n'
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="granite-4.0-350m")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--output", type=Path, default=Path(__file__).resolve().parents[1] / "docs" / "workbench.svg")
    arguments = parser.parse_args()
    localgen.models.path(arguments.model)
    start = Path.cwd()
    with tempfile.TemporaryDirectory() as empty:  # So that none of your files, drafts or runs are in the picture.
        os.environ.update(XDG_DATA_HOME=str(Path(empty, ".data")), LOCALGEN_MODEL=arguments.model)
        os.chdir(empty)
        try:
            frames = asyncio.run(record(write_mail(Path("inbox")), arguments.threads))
        finally:
            os.chdir(start)
    arguments.output.write_text(animated(frames), encoding="utf-8")


if __name__ == "__main__":
    main()
