"""What is sent, and what is taken from the database."""

import os
import signal

import duckdb
import polars as pl
import pytest

from doxa.daemon.runs import served
from tests.hosted import faults
from tests.hosted.formats import Says
from tests.surveys import hosted, table, write_study


def sent_by(server, doxa, *arguments):
    before = len(server.log)
    doxa("run", "study.toml", *arguments)
    return sum(asked.prompt != served.PROMPT for asked in server.log[before:])


def test_only_a_change_that_can_change_a_reply_sends_anew(doxa, server):
    study = write_study(doxa.folder, hosted(server), repeats=5, rows=10)
    original = study.read_text()
    assert sent_by(server, doxa) == 50
    for old, new, expected in [
        ('model = "m"', 'model = "m"\nrpm = 60000', 0),
        ("repeats = 5", "repeats = 6", 10),
        ('model = "m"', 'model = "other"', 50),
        ('model = "m"', 'model = "m"\ntemperature = 0.5', 50),
        ("Who did you", "Whom did you", 50),
    ]:
        study.write_text(original.replace(old, new))
        assert sent_by(server, doxa) == expected, new
    study.write_text(original)
    assert sent_by(server, doxa, "--fresh") == 50
    assert sent_by(server, doxa) == 0
    assert [run["status"] for run in doxa.sql("from runs")] == ["complete"] * 6


def test_one_persona_is_scored_once_for_all_who_share_it(doxa, server):
    server.answer = lambda _: Says("A", top={"A": 0.6, "B": 0.3})
    write_study(doxa.folder, hosted(server), rows=600, persona=["region"], answer="probabilities")
    assert sent_by(server, doxa) == 3 * 2
    assert doxa.value("select count(*) from answers where status = 'ok'") == 600


def test_a_killed_daemon_sends_again_only_what_was_not_committed(doxa, server):
    server.latency = 0.05
    write_study(doxa.folder, hosted(server, concurrency=8), rows=400)
    client = doxa.spawn("run", "study.toml")
    while not doxa.client.statuses():
        assert client.poll() is None
    doxa.wait(lambda status: status.models[0].done > 50)
    assert doxa.value("select count(*) from answers") > 50
    os.kill(doxa.daemon_pid(), signal.SIGKILL)
    assert "The daemon stopped during run 1" in client.communicate()[1]
    committed = doxa.value("select count(*) from calls")
    assert 50 < committed < 400
    assert sent_by(server, doxa) == 400 - committed
    with duckdb.connect(doxa.home.database, read_only=True) as db:
        assert db.sql("select count(*), count(distinct trial) from answers").fetchall() == [
            (400, 400)
        ]
    assert sent_by(server, doxa) == 0


def test_a_restart_resumes_in_mid_chain_without_the_source_files(doxa, server):
    def step(asked):
        return asked.prompt.split()[0]

    server.answer = lambda asked: f"re-{step(asked)}" if len(asked.messages) == 1 else "A"
    server.fault = lambda asked: "bad_key" if step(asked) == "two" else None
    steps = table("steps.one", prompt="one {{ age }}") + table("steps.two", prompt="two {{ one }}")
    study = write_study(doxa.folder, hosted(server) + steps, rows=10, chain=["one", "two"])
    assert "paused" in doxa("run", study, code=1).stdout
    doxa("stop")
    study.unlink()
    study.with_suffix(".csv").unlink()
    server.fault = faults.in_turn()
    doxa("resume")
    assert [step(asked) for asked in server.answered].count("one") == 10
    assert len(server.answered) == doxa.value("select count(*) from store.links") == 30


def test_retry_asks_failed_and_truncated_trials_again(doxa, server):
    def answer(asked):
        cramped = "north" in asked.prompt and asked.body["max_tokens"] < 200
        return Says("<think>", finish="length") if cramped else "A"

    server.answer = answer
    server.fault = lambda asked: "too_long" if "south" in asked.prompt else None
    write_study(doxa.folder, hosted(server, max_tokens=100))
    assert "doxa retry 1" in doxa("run", "study.toml", code=1).stdout
    statuses = dict(map(dict.values, doxa.sql("select status, count(*) from answers group by 1")))
    assert statuses.keys() == {"ok", "failed", "truncated"}
    server.fault, before = faults.in_turn(), len(server.log)
    doxa("retry")
    assert len(server.log) - before == 40 - statuses["ok"]
    assert doxa.sql("select status, count(*) as n from answers group by 1") == [
        {"status": "ok", "n": 40}
    ]


def test_a_model_that_ignores_the_options_is_paused(doxa, server):
    server.answer = lambda _: Says("Well", top={"Well": 0.99, "A": 0.001, "B": 0.001})
    write_study(doxa.folder, hosted(server, concurrency=1), rows=200, answer="probabilities")
    assert "of their probability on the options" in doxa("run", "study.toml", code=1).stdout
    assert len(server.log) < 25


def test_deleting_a_run_keeps_what_another_used(doxa, server):
    write_study(doxa.folder, hosted(server), ask=["vote", "trust"])
    doxa("run", "study.toml")
    write_study(doxa.folder, hosted(server), ask=["vote"])
    assert sent_by(server, doxa) == 0
    assert "--yes" in doxa("delete", "1", code=2, input="").stderr
    doxa("delete", "1", "--yes")
    assert doxa.sql("select distinct run, question from calls") == [{"run": 2, "question": "vote"}]
    tables = """select table_name from duckdb_columns() semi join duckdb_tables() using (table_oid)
        where schema_name = 'store' and column_name = 'run'"""
    for (name,) in map(dict.values, doxa.sql(tables)):
        assert doxa.value(f"select count(*) from store.{name} where run = 1") == 0, name
    write_study(doxa.folder, hosted(server), ask=["vote", "trust"])
    assert sent_by(server, doxa) == 40


def test_gpt3s_recorded_probabilities_give_the_published_figures(doxa, reference):
    source = reference / "argyle" / "full_results_2016_2.csv"
    wide = pl.read_csv(source).select(unit="V160001_orig", Trump="p_trump", Clinton="p_clinton")
    long = wide.unpivot(index="unit", variable_name="option", value_name="probability")
    long.with_columns(question=pl.lit("vote")).write_csv(doxa.folder / "gpt3.csv")
    doxa.write(
        table("data", path=str(source), id="V160001_orig")
        + table("variables.vote", column="V162062x", values={1: "Clinton", 2: "Trump"})
        + table("design", ask=["vote"], answer="probabilities")
        + table("models.gpt3", recorded="gpt3.csv")
    )
    doxa("run", "study.toml")
    query = "select metric, value, n from metrics where model = 'gpt3' and group_by = 'all'"
    found = pl.read_csv(doxa("sql", query, "--format", "csv").stdout.encode()).rows_by_key("metric")
    for metric, value in {"accuracy": 0.8670, "kappa": 0.7320, "auc": 0.9495}.items():
        assert found[metric] == [(pytest.approx(value, abs=5e-5), 2609)]
