"""What the methods say of reading the data and the replies, from a study's file to its report."""

import json
from collections import Counter

import pytest

from doxa.planning.launch import launch
from doxa.report import write_report
from doxa.report.report_data import ReportData
from doxa.sql.database import connect
from doxa.version import __version__
from tests.harness import Doxa
from tests.hosted.server import Server
from tests.report.test_report import lines, read
from tests.surveys import hosted, people, table, write_study

NAME = "vote\x9b2J\u202e"
"""It would clear a terminal, and reverse what follows."""
REPLIES = ("Lee", "der mit dem Bart", "hm, schwer", "weiß der Himmel")


def answer(asked):
    if asked.body["model"] == "r":
        return "Moss" if REPLIES[1] in asked.prompt else "none"
    return REPLIES[int(asked.prompt.partition("I am ")[2][:2] or 0) % 4]


@pytest.fixture(scope="module")
def edited(tmp_path_factory):
    """The study's second run has no `data.id`, and another name for its question."""
    folder = tmp_path_factory.mktemp("methods")
    (folder / "fixed.csv").write_text(f'question,text,answer\nchoice,"{REPLIES[2]}",Lee\n')
    with Server(answer) as server, Doxa(folder) as doxa:
        price = {"input": 1000, "output": 1000}
        rest = hosted(server, "m", price=price) + hosted(server, "r", price=price)
        rest += table("language", ask_option="Nennen Sie einen Namen.")
        top = f"name = {json.dumps(NAME)}\nbudget = 100\n"
        path = write_study(folder, rest, top=top, persona=["age"], labels="words", reader="r")
        doxa.wait(run=launch(doxa.client, path, fresh=False, confirm=None))
        text = path.read_text().replace('id = "id"\n', "").replace('["vote"]', '["choice"]')
        renamed = '[variables.choice]\ncolumn = "vote"\naliases = { Moss = ["Moos"] }'
        path.write_text('corrections = "fixed.csv"\n' + text.replace("[variables.vote]", renamed))
        doxa.wait(run=launch(doxa.client, path, fresh=False, confirm=None))
        yield doxa


@pytest.fixture(scope="module")
def page(edited):
    return read(write_report(edited.client, edited.client.status(2), edited.folder))


def test_answers_are_counted_by_how_they_were_read(page):
    kinds = Counter(age % 4 for age in people(40)["age"])
    ways = ('the rule "bare"', "the reader", "a correction", "unread: off-target")
    counted = {line["read by"]: int(line["answers"]) for line in lines(page, "answers were read")}
    assert counted == {way: kinds[kind] for kind, way in enumerate(ways)}
    methods = page.select_one("#methods").text
    assert (
        f"put to a model, r, which could also say that they state no answer. It read {kinds[1]} "
        in methods
    )
    assert f"We read {kinds[2]} answers ourselves" in methods


def test_the_readers_replies_are_not_the_models(edited, page):
    assert "to m (m, through" in page.select_one("#methods").text
    served = {line["model"]: line["served as"] for line in lines(page, "Models")}
    assert served == {"m": "m-served", "r (reader)": "r-served"}
    first = read(write_report(edited.client, edited.client.status(1), edited.folder))
    for line, is_reader in zip(lines(first, "Requests and cost"), ("false", "true"), strict=True):
        (sent,) = edited.sql(
            f"""select count(*) as replies, sum(cost) as cost from calls
            where run = 1 and (step = 'reader') = {is_reader}"""
        )
        assert line["replies"] == str(sent["replies"])
        assert line["cost of replies"] == line["paid by this run"] == f"${sent['cost']:.2f}"


def test_the_studys_words_and_earlier_names_are_given(page):
    settings = {line["key"]: line["value"] for line in lines(page, "Settings")}
    assert {
        "labels": "words",
        "reader": "r",
        "corrections": "fixed.csv",
        "language.ask_option": "Nennen Sie einen Namen.",
        "variables.choice.aliases": "Moss: Moos",
    }.items() <= settings.items()
    assert "Nennen Sie einen Namen." in page.select(".message pre")[-1].text
    assert "first run: id for the id and vote for the variable choice." in page.text


def test_json_steers_no_terminal(edited):
    query = "select study from runs limit 1"
    for command in (("status", "--json"), ("sql", "--format", "json", query)):
        printed = edited(*command).stdout
        assert printed.isascii()
        assert json.loads(printed)[0]["study"] == NAME


def test_decisions_about_the_file_and_runs_of_the_first_release(edited):
    reading = "2 rows of <b>notes</b> were left out."
    prepared = ReportData(edited.client, edited.client.status(1)).prepared
    prepared = prepared.model_copy(
        update={"audit": prepared.audit.model_copy(update={"readings": (reading,)})}
    )
    edited.client.stop()
    with connect(edited.home.database) as db:
        db.execute("update store.answers set read_by = null where run = 1")
        db.execute("update store.runs set prepared = ? where run = 1", [prepared.model_dump_json()])
    page = read(write_report(edited.client, edited.client.status(1), edited.folder))
    assert [item.text for item in page.select("#methods li")] == [reading]
    assert "was not recorded" in lines(page, "answers were read")[0]["read by"]


def test_the_versions_are_those_that_asked_and_scored(edited):
    def reported():
        return read(write_report(edited.client, edited.client.status(2), edited.folder))

    assert "doxa rescore" not in reported().text
    edited.client.stop()
    with connect(edited.home.database) as db:
        db.execute(
            """update store.versions
            set asked_by = ['0.0.7', '0.0.8'], scored_by = '0.0.9', code_digest = null"""
        )
    page = reported()
    methods = page.select_one("#methods").text
    assert "with Doxa 0.0.7 and 0.0.8" in methods
    assert "Doxa 0.0.9 read the replies" in methods
    assert f"Doxa {__version__}" not in methods
    assert "made by Doxa 0.0.9. doxa rescore 2" in page.select_one(".cautions li").text
