"""Drives the workbench as a person would: by keys and clicks, and by reading the screen."""

import asyncio
import contextlib
import time

from textual import events
from textual.keys import _character_to_key, key_to_character

from localgen_tui.app import Workbench

WIDE, MEDIUM, NARROW = (160, 50), (144, 40), (80, 24)
PATIENCE_SECONDS = 60


class User:
    def __init__(self, pilot):
        self.pilot, self.app, self.main = pilot, pilot.app, pilot.app.main
        self.session, self.desk = self.app.session, self.main.desk
        self.click = pilot.click

    @property
    def screen(self):
        return "\n".join(strip.text.rstrip() for strip in self.app.screen._compositor.render_strips())

    async def press(self, *keys):
        """All at once, as a terminal delivers what was typed while the app was busy."""
        for key in keys:
            name, character = (_character_to_key(key), key) if len(key) == 1 else (key, key_to_character(key))
            self.app.post_message(events.Key(name, character))
        await self.pilot.pause(0)
        await self.until(lambda: not self.app.has_keys_in_hand or self.app.return_code is not None, every=0.005)
        await self.pilot.pause(0)

    async def until(self, condition, every=0.05):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            assert time.monotonic() < deadline, f"waited in vain at:\n{self.screen}"
            await asyncio.sleep(every)

    async def sees(self, *texts):
        await self.until(lambda: all(text in screen for screen in [self.screen] for text in texts))

    async def settle(self):
        await self.pilot.pause()
        await self.until(lambda: all(worker.is_finished for worker in self.app.workers))
        await self.pilot.pause()

    async def run(self, *keys):
        """Presses keys that start a run, and returns the run once it has ended."""
        before = self.session.runner.shown
        await self.press(*keys or ["ctrl+r"])
        await self.until(lambda: self.session.runner.shown is not before)
        await self.settle()
        return self.session.runner.shown

    async def command(self, title):
        next(one for one in self.app.get_system_commands(self.main) if one.title == title).callback()
        await self.pilot.pause()

    async def write(self, selector, text):
        editor = self.main.query_one(selector)
        editor.replace(text, (0, 0), editor.document.end)
        await self.pilot.pause()

    async def fill(self, selector, text):
        await self.until(lambda: self.app.screen.query(selector))
        field = self.app.screen.query_one(selector)
        field.value = text
        field.focus()
        await self.pilot.pause()


@contextlib.asynccontextmanager
async def workbench(size=MEDIUM, path=None):
    app = Workbench(path)
    app.animation_level = "none"
    async with app.run_test(size=size, notifications=True) as pilot:
        await pilot.pause()
        yield User(pilot)
