import csv
import io
import json
import subprocess
import sys

import pytest

from tests.harness import Doxa
from tests.hosted.formats import Says
from tests.hosted.server import Server
from tests.surveys import hosted, write_study

HOSTILE = "=1+1 [/INST] [b + \x1b[2J 世界"


def knows_party(asked):
    """Right for Blues, and guesses for Reds; silent on anything else."""
    if "trust" in asked.prompt:
        return HOSTILE
    lee = 0.9 if "a Blue" in asked.prompt else 0.5
    first = lee if "A. Lee" in asked.prompt else 1 - lee
    return Says("A", top={"A": first, "B": 1 - first})


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    arms = '[arms.main]\n[arms.talk]\nask = "trust"\nanswer = "text"'
    with Server(knows_party) as server, Doxa(tmp_path_factory.mktemp("cli")) as doxa:
        keys = {"answer": "probabilities", "groups": ["party"], "baselines": ["majority"]}
        write_study(doxa.folder, hosted(server) + arms, rows=300, **keys)
        doxa.plan = doxa("plan", "study.toml").stdout
        assert not server.log
        doxa.verdict = doxa("run", "study.toml").stdout
        yield doxa


def test_the_plan_shows_rows_shortcuts_a_prompt_calls_and_hosts(ran):
    calls = ran.value("select count(*) from calls")
    for text in ("300 rows kept", "Shortcut: party (V = 0.", "A. Lee", f" {calls} ", "127.0.0.1"):
        assert text in ran.plan


def test_the_verdict_says_who_won_for_whom_and_what_to_doubt(ran):
    for text in (
        "m does not answer like these people.",
        "Lee 68% against 46%, 22 points too high",
        "party = a Red (Lee 50% against 7%)",
        "Shortcut: party",
        "m gave a usable answer to only 0% of trials on trust",
    ):
        assert text in ran.verdict
    assert "in its usable replies" not in ran.verdict
    assert ran("status", "study").stdout == ran.verdict


def test_the_verdict_says_when_its_figures_leave_people_out(doxa):
    with Server(lambda asked: "40" if "a Blue" in asked.prompt else "Pass.") as server:
        keys = {"persona": ["party"], "ask": ["age"], "groups": [], "baselines": ["median"]}
        verdict = doxa("run", write_study(doxa.folder, hosted(server), **keys)).stdout
    answered = doxa.value("select count(*) from answers where model = 'm' and status = 'ok'")
    assert f"m, in its usable replies ({answered / 40:.0%})," in verdict


def test_a_large_design_gets_a_short_verdict(doxa):
    keys = {"settings": ["low2high", "high2low", "high2high"], "examples": [0, 2, 4], "ask": []}
    with Server() as server:
        study = write_study(doxa.folder, hosted(server), baselines=["majority"], **keys)
        printed = doxa("run", study).stdout
    assert len(printed.splitlines()) <= 32 and printed.count("  Shares ") == 1
    assert ": the first 10\n" in printed


def test_status_as_json(ran):
    (run,) = json.loads(ran("status", "--json").stdout)
    assert (run["run"], run["study"], run["status"]) == (1, "study", "complete")
    assert [(m["model"], m["done"]) for m in run["models"]] == [
        ("m", 600),
        ("baseline:majority", 600),
    ]
    assert 'Did you mean "study"?' in ran("status", "stduy", code=2).stderr


def test_a_reply_stays_text_in_every_format(ran):
    query = "select distinct text from calls where question = 'trust'"
    assert "=1+1 [/INST] [b + \\x1b[2J 世界" in ran("sql", query).stdout
    assert json.loads(ran("sql", query, "--format", "json").stdout) == [{"text": HOSTILE}]
    written = ran("sql", "--format", "csv", input=query).stdout
    assert list(csv.reader(io.StringIO(written))) == [["text"], [f"'{HOSTILE}"]]


def test_json_has_plain_values(ran):
    query = (
        "select sum(1) as n, any_value(probabilities) as p, -0.5 as x from answers where trial = 0"
    )
    (row,) = json.loads(ran("sql", query, "--format", "json").stdout)
    assert (row["n"], list(row["p"]), row["x"]) == (2, ["Lee", "Moss"], -0.5)


def test_columns_of_one_name_are_all_kept(doxa):
    printed = doxa("sql", "select 1 as a, 2 as a", "--format", "json").stdout
    assert json.loads(printed) == [{"a": 1, "a_1": 2}]


def test_bad_input_is_one_message_and_exit_status_two(doxa):
    assert doxa("run", "none.toml", code=2).stderr.startswith("none.toml: there is no such")
    assert "Add a [models.NAME]" in doxa("run", write_study(doxa.folder), code=2).stderr
    assert "no runs yet" in doxa("pause", code=2).stderr


def test_a_terminal_that_knows_only_ascii(doxa):
    doxa.env["PYTHONIOENCODING"] = "ascii"
    assert "Z\\xfcrich" in doxa("sql", "select 'Zürich'").stdout


def test_help_imports_nothing_heavy():
    heavy = "{'polars', 'duckdb', 'pydantic', 'numpy', 'rich', 'pyarrow'}"
    check = f"import sys, doxa.cli.main; print(sorted({heavy} & sys.modules.keys()))"
    assert subprocess.check_output([sys.executable, "-P", "-c", check], text=True) == "[]\n"
