"""Someone at the monitor, who presses keys and reads the screen."""

import asyncio
import re
import time
from contextlib import asynccontextmanager

from doxa.planning.launch import launch
from doxa.tui.app import Monitor

WIDE, SMALL = (160, 50), (80, 24)
PATIENCE = 60


class User:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def lines(self):
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    @property
    def screen(self):
        """With each run of spaces as one."""
        return re.sub(" +", " ", "\n".join(self.lines))

    async def press(self, *keys):
        await self.pilot.press(*keys)

    async def paste(self, text):
        """In place of what the focused field holds."""
        field = self.app.focused
        if hasattr(field, "load_text"):
            field.load_text(text)
            field.move_cursor(field.document.end)
        else:
            field.value = text
        await self.pilot.pause()

    async def choose(self, key, label):
        await self.press(key)
        await self.sees("enter chooses")
        await self.paste(label)
        await self.press("enter")

    async def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not (found := condition()):
            assert time.monotonic() < deadline and self.app.is_running, "\n".join(self.lines)
            await asyncio.sleep(0.03)
        return found

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.screen for text in texts))

    async def finds(self, pattern):
        return await self.until(lambda: re.search(pattern, self.screen))

    async def sees_no(self, text):
        await self.until(lambda: text not in self.screen)


@asynccontextmanager
async def monitor(doxa, run=None, size=WIDE, **options):
    app = Monitor(doxa.home, run, **options)
    async with app.run_test(size=size, notifications=True) as pilot:
        user = User(pilot)
        await user.finds("● live|○ no daemon")
        yield user


def start(doxa, study):
    return launch(doxa.client, study, fresh=False, confirm=None)


def finish(doxa, study):
    return doxa.wait(run=start(doxa, study)).run
