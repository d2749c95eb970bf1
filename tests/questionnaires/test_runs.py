"""A questionnaire through `doxa run`, in all three ways."""

import json
import random

from tests.hosted.formats import Refuses
from tests.hosted.server import Server
from tests.questionnaires.studies import AGREE, SCALE, VARIABLES, answering, usual, write
from tests.surveys import hosted, table

ARMS = "".join(
    table(f"arms.{name}", **keys)
    for name, keys in {
        "apart": {},
        "listed": {"together": "one_reply"},
        "talk": {"together": "conversation"},
    }.items()
)
RETESTED = VARIABLES.replace("ordered = true", 'ordered = true\nretest = "{column}_again"')


def respond(asked):
    """Together, its three items follow one trait. Apart, each is drawn anew."""
    first = next(text for role, text in asked.messages if role == "user")
    is_together = "Q1" in first or len(asked.messages) > 2
    seed = first.partition("\n")[0]

    def choose(text):
        if "rely" not in text:
            return usual(text)
        place = random.Random(seed if is_together else seed + text).randrange(3)
        return AGREE[2 - place if "nobody" in text else place]

    return answering(asked.messages[-1][1], choose)


def test_three_ways_from_the_study_file_to_the_report(doxa):
    def flaky(asked):
        last = asked.messages[-1][1]
        is_later_turn = len(asked.messages) == 4 and "warm" in last
        return Refuses(400, "no such thing") if is_later_turn else respond(asked)

    with Server(answer=flaky) as server:
        keys = {"ask": "all others", "baselines": ["forest"], "variables": RETESTED}
        write(doxa.folder, SCALE + ARMS + hosted(server), rows=60, **keys)
        plan = doxa("plan", "study.toml").stdout
        assert "answered again" in plan
        doxa("run", "study.toml", code=1)

        # A turn that failed cost its own question and no other.
        failed = doxa.sql("select distinct arm, question from answers where status <> 'ok'")
        assert failed == [{"arm": "talk", "question": "warmth"}]
        server.answer = respond
        verdict = doxa("retry").stdout
        assert doxa.value("select count(*) from answers where status <> 'ok'") == 0

        # `calls` has each prompt whole, as the server got it, while the file holds each turn once.
        def prompts():
            rows = doxa.sql("select prompt from calls where arm = 'talk'")
            return {tuple((m["role"], m["content"]) for m in json.loads(r["prompt"])) for r in rows}

        received = {tuple(map(tuple, asked.messages)) for asked in server.log}
        before = prompts()
        assert before <= received
        assert max(map(len, before)) == 10
        size = "select avg(len(prompt)) from {} where arm = 'talk'"
        assert doxa.value(size.format("store.calls")) < doxa.value(size.format("calls")) / 1.8

        alphas = {row["arm"]: row["alpha"] for row in doxa.sql("from scales")}
        assert alphas["apart"] < 0.5 < alphas["talk"] < 0.999 < alphas["listed"]
        pair = {
            row["arm"]: row for row in doxa.sql("from correlations where a = 't1' and b = 't2'")
        }
        assert pair["apart"]["predicted"] < 0.4 < pair["listed"]["predicted"]
        for words in ("Consistency", "alpha", "own later answers", "ticks"):
            assert words in verdict

        sent = len(server.log)
        assert "None of" in doxa("rescore").stdout
        doxa("report", "--output", "report.html")
        report = (doxa.folder / "report.html").read_text()
        assert "Cronbach" in report
        assert "Q1:" in report or "Can you rely on" in report

        # An edit reuses the turns, and they stay whole when the run that paid for them is gone.
        path = doxa.folder / "study.toml"
        path.write_text(path.read_text().replace("[design]", "[design]\ntolerance = 0.1"))
        doxa("run", "study.toml")
        doxa("delete", 1, "--yes")
        assert len(server.log) == sent + 1  # which asks what model the address serves
        assert prompts() <= before
        assert max(map(len, prompts())) == 10
