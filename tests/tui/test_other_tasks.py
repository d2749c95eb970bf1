"""A task from another package, with factors of its own."""

import os

from tests.hosted.server import Server
from tests.surveys import hosted, write_study
from tests.tui.user import monitor

PACKAGE = """
from dataclasses import replace

from doxa.studies.config.task_type import Factor
from doxa.studies.tasks import predict
from doxa.studies.tasks.predict.task import Predict

class Hints(Predict):
    def style(self, condition, design):
        style = super().style(condition, design)
        return style._replace(prompt=f"{dict(condition.levels)} {style.prompt}")

TONE = Factor("tone", lambda design: ["polite", "curt"])
HINTS = Factor("hints", lambda design: [0, 1, 4], counts="hint")
TASK = replace(
    predict.TASK, factors=(*predict.TASK.factors, TONE, HINTS), trials="hints:Hints", plot="curves"
)
"""


def install(site):
    (listing := site / "hints-1.dist-info").mkdir(parents=True)
    (listing / "METADATA").write_text("Name: hints\nVersion: 1\n")
    (listing / "entry_points.txt").write_text("[doxa.tasks]\nhints = hints:TASK\n")
    (site / "hints.py").write_text(PACKAGE)


def answer(asked):
    """With four hints, put curtly, it votes with its party."""
    helped = "'curt', 'hints': 4" in asked.prompt
    return "Moss" if helped and "a Red" in asked.prompt else "Lee"


async def test_its_run_can_be_browsed_with_the_package_and_without(doxa, monkeypatch):
    install(site := doxa.folder / "site")
    doxa.env["PYTHONPATH"] = os.pathsep.join([str(site), os.environ.get("PYTHONPATH", "")])
    with Server(answer) as server:
        top = 'task = "hints"\n'
        doxa("run", write_study(doxa.folder, hosted(server), rows=12, top=top), "--yes")
    accuracy = doxa.sql(
        """select value from metrics where metric = 'accuracy' and group_by = 'all'
        and levels like '%curt%' order by condition"""
    )

    async with monitor(doxa) as user:
        await user.press("2")
        await user.sees('task, but there is no "hints"', "Shares of the answers: everyone")
        await user.choose("a", "1 hint, tone curt")
        await user.sees("arm main, 1 hint, tone curt")
        await user.press("3")
        await user.finds(r"4 hints, tone (curt|polite) ok")
        await user.press("enter")
        await user.finds(r"arm main (hints \d )?tone (curt|polite) repeat 1")

    monkeypatch.syspath_prepend(site)
    async with monitor(doxa) as user:
        await user.press("2")
        await user.sees("too few", "↑ accuracy")
        await user.press("end")
        await user.sees("(n = 12)")
        await user.choose("a", "0 hints, tone curt")
        curves = user.app.query_one("Curves")
        points = [(hints, row["value"]) for hints, row in zip((0, 1, 4), accuracy, strict=True)]
        assert points[0][1] < points[2][1]
        await user.until(lambda: curves.chart.series[0].points == points)
        assert curves.chart.x == "hints"
