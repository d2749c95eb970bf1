"""Make monitor.svg: the results page, once the demo has run on its real local model."""

import asyncio
import re
import tempfile
from pathlib import Path

from doxa.client.connection import Client
from doxa.client.home import Home
from doxa.planning.launch import launch
from doxa.studies.demo import STUDY
from doxa.tui.app import Monitor

TARGET = Path(__file__).with_name("monitor.svg")
SIZE = (160, 38)


async def photograph(client, run):
    *_, (status,) = client.watch(run)
    if status.status != "complete":
        raise SystemExit(status.summary())
    app = Monitor(client.home, run)
    async with app.run_test(size=SIZE) as pilot:
        await pilot.press("2")
        while not app.query_one("#subgroups").table.rows:
            await pilot.pause(0.1)
        await pilot.press("v")
        await pilot.pause(0.2)
        return app.export_screenshot(title="doxa tui", simplify=True)


def main():
    with tempfile.TemporaryDirectory() as folder:
        client = Client(Home(Path(folder).resolve()))
        try:
            svg = asyncio.run(photograph(client, launch(client, STUDY, fresh=False, confirm=None)))
        finally:
            client.stop()
    # The picture should fetch no font from elsewhere.
    TARGET.write_text(re.sub(r"@font-face\s*{.*?}", "", svg, flags=re.DOTALL), encoding="utf-8")
    print(f"Wrote {TARGET}")


if __name__ == "__main__":
    main()
