"""The workbench opens the release's history: its runs with their traces, its drafts, and its theme."""

import asyncio
import contextlib
import time

from localgen_tui.app import Workbench  # The only import in this folder that is not public.


class Viewer:
    def __init__(self, pilot):
        self.app, self.press, self.click = pilot.app, pilot.press, pilot.click

    def lines(self):
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    async def sees(self, *texts, times=1):
        deadline = time.monotonic() + 60
        while not all("\n".join(self.lines()).count(text) >= times for text in texts):
            assert time.monotonic() < deadline, "\n".join([f"waited in vain for {texts} at:", *self.lines()])
            await asyncio.sleep(0.05)

    async def click_text(self, text, *, below=0):
        await self.sees(text)
        await self.click(
            offset=next((line.find(text), y + below) for y, line in enumerate(self.lines()) if text in line)
        )


@contextlib.asynccontextmanager
async def workbench():
    app = Workbench()
    app.animation_level = "none"
    async with app.run_test(size=(160, 60)) as pilot:
        await pilot.pause()
        yield Viewer(pilot)


def test_drafts_and_the_theme(stored):
    async def look():
        async with workbench() as user:
            assert user.app.theme == "textual-light"
            await user.sees("[A-Z]{3}-never-run", "Typed just before quitting", "temperature 0.8")
            await user.click_text("JSON Schema  ")
            await user.sees("Under another tab")
            await user.click_text("Unsaved drafts", below=1)
            await user.sees('{"title": "Set aside"}')

    asyncio.run(look())


def test_runs_open_with_their_traces_and_run_again(stored):
    async def look():
        async with workbench() as user:
            await user.press("f8")
            await user.sees("3 runs", "Zoë is 36.", "Is it so?")
            await user.press(*"ZOË")
            await user.sees("2 runs")
            await user.press("enter")
            await user.sees('{"name": "Zoë", "age": ', "Before the mask", "% forced")
            await user.press("f8", "ctrl+r")
            await user.sees("Is it so?", times=3)  # In its editor, and twice among the past runs.
            await user.press("f8")
            await user.sees("4 runs")

    asyncio.run(look())
