"""Makes the README's screenshot: runs the workbench on a real model, and saves the screen as SVG."""

import argparse
import asyncio
import os
import re
import tempfile
from pathlib import Path

import localgen
from localgen_tui.app import Workbench


async def capture(entry: str, size: tuple[int, int], theme: str) -> str:
    app = Workbench()
    async with app.run_test(size=size) as pilot:
        app.theme = theme
        await app.workers.wait_for_complete()
        app.main.desk.sidebar.point_at(entry)
        await pilot.press("enter", "ctrl+r")
        await app.workers.wait_for_complete()
        run = app.session.runner.shown
        if run is None or not run.has_answer:
            raise SystemExit(f"the run failed: {run.error if run else 'it never started'}")
        app.main.desk.reveal(app.main.desk.inspector)
        await pilot.pause(0.5)
        svg = app.export_screenshot(title="localgen")
    return re.sub(r"@font-face \{.*?\}\s*", "", svg, flags=re.DOTALL)  # A picture should fetch nothing.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="smollm2-360m")
    parser.add_argument("--entry", default="support-ticket", choices=list(localgen.library()))
    parser.add_argument("--size", nargs=2, type=int, default=(150, 42), metavar=("COLUMNS", "ROWS"))
    parser.add_argument("--theme", default="tokyo-night")
    parser.add_argument("--output", type=Path, default=Path(__file__).resolve().parents[1] / "docs" / "workbench.svg")
    arguments = parser.parse_args()
    localgen.models.path(arguments.model)
    start = Path.cwd()
    with tempfile.TemporaryDirectory() as empty:  # So that none of your files, drafts or runs are in the picture.
        os.environ.update(XDG_DATA_HOME=empty, LOCALGEN_MODEL=arguments.model)
        os.chdir(empty)
        try:
            svg = asyncio.run(capture(arguments.entry, tuple(arguments.size), arguments.theme))
        finally:
            os.chdir(start)
    arguments.output.write_text(svg, encoding="utf-8")


if __name__ == "__main__":
    main()
