"""From a model's replies to the verdict: exports, gaps, the reader and corrections."""

import csv
import re
import zlib

import polars as pl
import pytest

from doxa import exporting
from doxa.errors import InputError
from doxa.planning.launch import launch
from doxa.report import write_report
from doxa.sql.database import connect
from doxa.unread import unread_replies, write_unread
from doxa.verdict import verdict
from tests.harness import Doxa
from tests.hosted.formats import Says
from tests.hosted.server import Server
from tests.surveys import hosted, people, table, write_study

MOSS, LETTER, FORMULA = (
    "Den mit dem Bart – Żółć",
    "Na ja, sagen wir halt mal B oder so",
    "=SUM(x); @x",
)


@pytest.fixture(scope="module")
def doxa(tmp_path_factory):
    with Doxa(tmp_path_factory.mktemp("unread")) as made:
        yield made


def run(doxa, *rest, **keys):
    number = launch(doxa.client, write_study(doxa.folder, *rest, **keys), fresh=False, confirm=None)
    assert doxa.wait(run=number).status == "complete"
    return number


def cautions(doxa, number):
    return verdict(doxa.client, doxa.client.status(number)).cautions


def figures(doxa, number, model):
    return doxa.sql(
        f"""select arm, examples, question, group_by, group_value, metric, n, round(value, 9)
        from metrics where run = {number} and model = '{model}' order by all"""
    )


def fickle(asked):
    """Every kind of reply, by lot."""
    lot = zlib.crc32(f"{asked.body['model']} {asked.prompt}".encode())
    if asked.top:
        return Says("A", top={"A": lot % 7 / 10 + 0.05, "B": 0.2})
    lot += int(asked.at * 1e6)
    return ["A", "B", "- B", "40", "Hm", Says("I think that", finish="length"), ""][lot % 7]


def test_an_export_scored_as_recorded_gives_the_same_figures(doxa):
    arms = """
    [steps.life]
    prompt = "{{ persona }} Describe them."
    [arms.written]
    reask = 1
    repeats = 2
    chain = ["life"]
    explain = "life"
    [arms.scored]
    answer = "probabilities"
    examples = [0, 2]
    """
    keys = {"name": "trip", "ask": ["vote", "trust", "age"], "persona": ["party", "region"]}
    with Server(fickle) as server:
        models = hosted(server, "m") + hosted(server, "n")
        run(doxa, arms + models, rows=24, data={"sample": 12}, **keys)
        live = run(doxa, arms + models, rows=24, **keys)
    for kind in ("csv", "parquet"):
        target = doxa.folder / f"calls.{kind}"
        list(exporting.write_views(doxa.client, live, {"calls": target}, force=False))
    calls = pl.read_parquet(target)
    sent = doxa.value(f"select count(*) from calls where run = {live}")
    assert sent == calls["sent_at"].count() < len(calls)
    models = table("models.m", recorded="calls.csv") + table("models.n", recorded="calls.parquet")
    again = run(doxa, arms + models, rows=24, **keys)
    for model in "mn":
        assert figures(doxa, again, model) == figures(doxa, live, model)
    assert figures(doxa, live, "m") != figures(doxa, live, "n")
    assert not [line for line in cautions(doxa, again) if "calls." in line or "lacks" in line]
    orders = "select trial, shown from answers where model = 'm' and arm = 'written' and run ="
    assert doxa.sql(f"{orders} {again} order by 1") == doxa.sql(f"{orders} {live} order by 1")


def test_gaps_leave_a_run_complete_and_its_baselines_on_the_same_people(doxa):
    # Nearly all who are left voted for Lee, so a baseline on everyone would look far worse.
    kept = people(60).filter(party=1).select("id", vote=pl.lit(1))
    kept.write_csv(doxa.folder / "wide.csv")
    number = run(
        doxa, table("models.m", recorded="wide.csv"), name="gaps", rows=60, baselines=["majority"]
    )
    assert doxa.client.retry(number) == 0
    everyone = f"run = {number} and metric = 'accuracy' and group_by = 'all'"
    sizes = doxa.sql(f"select distinct n from metrics where {everyone}")
    assert sizes == [{"n": len(kept)}]
    assert f"lacks {60 - len(kept)} of 60 answers" in cautions(doxa, number)[0]


def prose(asked):
    age = re.search(r"I am (\d+) years", asked.prompt)
    return ["Lee", MOSS, LETTER, FORMULA][int(age[1]) % 4] if age else "OK"


def test_the_reader_sees_each_reply_once_and_its_failure_loses_nothing(doxa):
    def answer(asked):
        if asked.body["model"] == "m":
            return prose(asked)
        return "Moss" if MOSS in asked.prompt else "B" if LETTER in asked.prompt else "none"

    def fault(asked):
        return "too_long" if MOSS in asked.prompt else None

    def sent(model):
        return sum(a.body["model"] == model and "vote" in a.prompt for a in server.log)

    price = {"input": 1, "output": 1}
    tally = "select read_by, count(*) from answers where status = 'ok' and run = {} group by all"
    with Server(answer, fault) as server:
        models = hosted(server, "m", price=price) + hosted(server, "r", price=price)
        number = run(doxa, models, name="reader", top="budget = 1\n", reader="r")
        unread = unread_replies(doxa.client, doxa.client.status(number)).rows
        assert {row.text[:7] for row in unread} == {MOSS[:7], FORMULA[:7]}
        (failed,) = [row.trials for row in unread if row.text == MOSS]
        assert any(f"reached for {failed} trials" in line for line in cautions(doxa, number))
        server.fault, before = lambda asked: None, sent("r")
        doxa.client.retry(number)
        doxa.wait(run=number)
        assert (sent("m"), sent("r") - before) == (40, 1)
        read = [a.prompt for a in server.answered if a.body["model"] == "r"]
        assert len(read) == len(set(read)) == 4  # the letter once in each order
        assert doxa.client.status(number).cost == pytest.approx(server.bill(1, 1))
    expected = sum(age % 4 in (1, 2) for age in people(40)["age"])
    assert dict(map(dict.values, doxa.sql(tally.format(number))))["reader"] == expected
    assert [model.model for model in doxa.client.status(number).models] == ["m"]
    assert not [line for line in cautions(doxa, number) if "reached for" in line or "mix" in line]


def test_unread_replies_are_corrected_in_a_spreadsheet_with_no_new_request(doxa):
    with Server(prose) as server:
        first = run(doxa, hosted(server, "p"), name="fix")
        assert any("could change the conclusion" in line for line in cautions(doxa, first))
        assert "4 rows" in doxa("unread", "fix", "-o", "fixed.csv").stdout
        path = doxa.folder / "fixed.csv"
        rows = list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))
        assert "'=SUM(x); '@x" in [row["text"] for row in rows]
        for row in rows:
            second = row["options"].rpartition(" ")[2]
            row["answer"] = {MOSS: "Moss", LETTER: second}.get(row["text"], "no answer")
        # As Excel saves it in Germany, where it has no Polish letters.
        with path.open("w", encoding="cp1252", errors="replace", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]), delimiter=";")
            writer.writeheader()
            writer.writerows(reversed(rows))
        saved = path.read_bytes()
        with pytest.raises(InputError, match="may hold your work"):
            write_unread(unread_replies(doxa.client, doxa.client.status(first)).rows, path)
        assert path.read_bytes() == saved
        fixed = run(doxa, hosted(server, "p"), name="fix", top='corrections = "fixed.csv"\n')
        assert sum("vote" in asked.prompt for asked in server.log) == 40
    joined = doxa.sql(
        f"""select text, a.answer, a.shown, read_by from answers as a
        join calls as c using (model, trial) where a.run = {fixed} and c.run = {first}"""
    )
    assert len(joined) == 40
    for row in joined:
        meant = {"Lee": "Lee", MOSS: "Moss", LETTER: row["shown"][1], FORMULA: None}[row["text"]]
        assert (row["answer"], row["read_by"] == "correction") == (meant, row["text"] != "Lee")
    assert not unread_replies(doxa.client, doxa.client.status(fixed)).rows
    assert not [line for line in cautions(doxa, fixed) if "bounds" in line]

    # A run that Doxa 0.1.0 stored has its orders in its prompts alone.
    before = unread_replies(doxa.client, doxa.client.status(first)).rows
    doxa.client.stop()
    with connect(doxa.home.database) as db:
        db.execute(f"update store.answers set shown = null, read_by = null where run = {first}")
        db.execute(
            f"update store.calls set served_model = 'p-2' where run = {first} and trial < 10"
        )
    assert unread_replies(doxa.client, doxa.client.status(first)).rows == before
    for number in (first, fixed):
        assert re.search(
            r"mix 2 served models: 30 from \S+ and 10 from p-2", cautions(doxa, number)[0]
        )


def test_a_run_says_why_it_asked_again_of_an_address_that_serves_another_model(doxa):
    with Server(serves="old") as server:
        run(doxa, hosted(server, "s"), name="before", rows=5)
        server.serves = "new"
        after = run(doxa, hosted(server, "s"), name="after", rows=5)
    expected = r"of s now serves new, where earlier runs had old\. .* 5 requests"
    assert re.search(expected, cautions(doxa, after)[0])
    assert (
        "now serves new"
        in write_report(doxa.client, doxa.client.status(after), doxa.folder).read_text()
    )


def test_a_reader_of_recorded_replies_stops_at_the_budget(doxa):
    replies = people(40).select("id", vote=pl.format("Wie schon {} Male zuvor", "id"))
    replies.write_csv(doxa.folder / "prose.csv")
    with Server(lambda _: Says("Moss", output_tokens=50)) as server:
        models = table("models.m", recorded="prose.csv")
        models += hosted(server, "r", price={"input": 100, "output": 100}, max_tokens=50)
        study = write_study(doxa.folder, models, name="dear", top="budget = 0.2\n", reader="r")
        status = doxa.wait(run=launch(doxa.client, study, fresh=False, confirm=None))
        assert (status.status, "budget" in status.reason) == ("paused", True)
        assert 0 < server.bill(100, 100) <= 0.2
        run(doxa, models, name="dear", top="budget = 2\n", reader="r")
        assert sum("Male" in asked.prompt for asked in server.log) == 40
