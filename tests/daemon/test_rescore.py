"""Old runs get today's rules: whole or not at all, and with no request."""

import shutil
import signal
import tarfile
import time
import zlib
from contextlib import suppress
from pathlib import Path

import duckdb
import psutil
import pytest

from doxa.client import code_digest
from doxa.errors import DoxaError, InputError
from doxa.planning.launch import launch
from doxa.verdict import verdict
from doxa.version import __version__
from tests.hosted.formats import Says
from tests.hosted.server import Server
from tests.releases.make_home import BUDGET, PORT, TASKS
from tests.report.studies import guess
from tests.surveys import hosted, people, table, write_study

RELEASE = Path(__file__).parents[1] / "releases" / "0.1.0.tar.xz"
OUTDATE = "update store.versions set scored_by = '0.1.5', code_digest = 'other'"
MISREAD = f"""{OUTDATE};
    update store.answers set status = 'off_target', answer = null, value = null, read_by = null
    where model = 'm' and status = 'ok';
    update store.metrics set value = 0"""


@pytest.fixture
def released(doxa):
    with tarfile.open(RELEASE) as archive:
        archive.extractall(doxa.folder, filter="data")
    return doxa


def alter(doxa, statements):
    """Leaves the home as another Doxa might have."""
    doxa.client.stop()
    with duckdb.connect(doxa.home.database) as db:
        db.execute(statements)


def run(doxa, study, told=None):
    tell = [].append if told is None else told.append
    return doxa.wait(run=launch(doxa.client, study, fresh=False, confirm=None, tell=tell))


def rescore(doxa, number=1):
    told = []
    doxa.client.rescore(number, told.append)
    return "\n".join(told)


def results(doxa):
    # Sums come in any order, which must not tip a rounding or the sign of a zero.
    value = "round(value + 1e-11, 9) + 0"
    metrics = f"select * replace ({value} as value, 0 as se, 0 as low, 0 as high) from metrics"
    return [sorted(map(repr, doxa.sql(query))) for query in ("from answers", metrics, "from calls")]


def test_a_release_keeps_its_figures_until_it_is_rescored_with_nothing_but_its_home(released):
    for folder in released.folder.glob("*-*"):
        shutil.rmtree(folder)
    assert "runs 1, 2, 3, 4, 5 and 6 were made by Doxa 0.1.0" in released("status").stdout
    with Server(answer=guess, port=PORT) as server:
        for number in range(1, 7):
            said = rescore(released, number)
            assert "in place of 0.1.0" in said and "None of" in said and "Left" not in said
            assert number > len(TASKS) or "headline figures moved" not in said
        assert "No figure changed." in released("rescore", "ratings-complete").stdout
        assert not server.log
    assert "rescore" not in released("status").stdout
    assert [s.status for s in released.client.statuses()] == 3 * ["complete"] + 3 * ["paused"]
    assert released.sql(
        """select distinct asked_by, scored_by, sha256(definitions) = definitions_digest as kept
        from versions"""
    ) == [{"asked_by": ["0.1.0"], "scored_by": __version__, "kept": True}]
    assert released.value("select count(*) from store.definitions") == 1


def test_running_a_finished_study_mends_what_the_release_misread(released):
    # Doxa 0.1.0 read this reply as 45 hours.
    alter(
        released,
        """update store.calls set text = 'I am 45 years old.'
        where run = 1 and question = 'hours';
        update store.answers set value = 45
        where run = 1 and question = 'hours' and model = 'complete'""",
    )
    with Server(answer=guess, port=PORT) as server:
        said = released("run", "predict-complete/study.toml").stderr
        assert "30 of 90 answers changed" in said
        assert 'ok to off_target, such as "I am 45 years old." (hours: 45, now unread)' in said
        assert "- mae of complete on hours: from " in said
        assert "scored again" not in released("run", "predict-complete/study.toml").stderr
        assert not server.log
    assert [s.run for s in released.client.statuses() if not s.outdated] == [1]


@pytest.mark.parametrize("way", ["run", "resume", "restart"])
def test_an_unfinished_run_is_rescored_before_it_goes_on(released, way):
    study = released.folder / "predict-paused" / "study.toml"
    study.write_text(study.read_text().replace(BUDGET, "budget = 999\n"))
    alter(
        released,
        f"""update store.answers set status = 'refused', value = null
        where run = 4 and model = 'paused' and question = 'hours';
        update store.runs set budget = 999, status = '{"running" if way == "restart" else "paused"}'
        where run = 4""",
    )
    with Server(answer=guess, port=PORT):
        if way == "restart":
            released.client.set_budget(1, 5)
        else:
            said = released(way, study if way == "run" else 4).stderr
            assert "from refused to ok" in said
        status = released.wait(run=4)
    assert (status.status, status.outdated) == ("complete", False)
    assert released.sql("select asked_by from versions where run = 4") == [
        {"asked_by": ["0.1.0", __version__]}
    ]
    assert released.value("select count(*) from answers where run = 4 and status <> 'ok'") == 0


def varied(asked):
    lot = zlib.crc32(f"{asked.prompt} {asked.at}".encode())
    if asked.body["model"] == "reader":
        return "Moss"
    if asked.top:
        return Says("A", top={"A": lot % 7 / 10 + 0.05, "B": 0.2})
    return ["A", "B", "Hm", "Tja", "Tja", Says("I think that", finish="length"), ""][lot % 7]


def test_chains_tries_readers_corrections_and_recordings_come_out_as_they_did(doxa):
    arms = """
    [steps.life]
    prompt = "{{ persona }} Describe them."
    [arms.written]
    reask = 1
    chain = ["life"]
    explain = "life"
    [arms.scored]
    answer = "probabilities"
    examples = [0, 2]
    """
    doxa.write("question,text,answer\nvote,Tja,Lee\n", "read.csv")
    people(40).head(30).select("id", "vote").write_csv(doxa.folder / "wide.csv")
    with Server(varied) as server:
        models = hosted(server) + hosted(server, "reader") + table("models.r", recorded="wide.csv")
        top, baselines = 'corrections = "read.csv"\n', ["majority", "forest"]
        run(
            doxa,
            write_study(doxa.folder, arms + models, top=top, reader="reader", baselines=baselines),
        )
        sent = len(server.log)
        readers = {row["read_by"] for row in doxa.sql("select read_by from answers")}
        assert {"reader", "correction", "code"} <= readers
        before = results(doxa)
        assert "No figure changed." in rescore(doxa)
        alter(doxa, MISREAD + "; update store.answers set answer = 'Lee' where model <> 'm'")
        said = rescore(doxa)
        assert len(server.log) == sent
    assert "from off_target to ok" in said and "accuracy of m (arm written" in said
    assert "Left" not in said
    for now, then in zip(results(doxa), before, strict=True):
        assert set(now) ^ set(then) == set() and len(now) == len(then)


def test_what_was_never_asked_is_left_unread_and_failed_trials_stay_failed(doxa, server):
    models = hosted(server) + hosted(server, "reader")
    run(doxa, write_study(doxa.folder, models, reask=2, reader="reader"))
    alter(
        doxa,
        """update store.calls set text = 'Tja';
        update store.runs set prepared = replace(prepared, '"fallback":null', '"fallback":"clip"');
        update store.answers set status = 'failed', answer = null where trial < 3;
        update store.answers set shown = list_reverse(shown) where trial = 3""",
    )
    assert '"clip"' in doxa.value("select prepared from store.runs")
    sent, said = len(server.log), rescore(doxa)
    assert "36 from ok to off_target" in said
    assert "Left unread: 36 trials" in said and "Left as before: 1 trial" in said
    assert doxa.sql(
        "select status, count(*) as n, count(fallback_answer) as guessed from answers "
        "group by all order by all"
    ) == [
        {"status": "failed", "n": 3, "guessed": 0},
        {"status": "off_target", "n": 36, "guessed": 0},
        {"status": "ok", "n": 1, "guessed": 0},
    ]
    assert len(server.log) == sent


def test_a_try_that_is_no_longer_needed_is_kept_for_later_rules(doxa):
    with Server(
        lambda asked: "Lee" if asked.prompt in seen or seen.add(asked.prompt) else "Tja"
    ) as s:
        seen = set()
        run(doxa, write_study(doxa.folder, hosted(s, concurrency=1), rows=6, reask=1))
    before = results(doxa)
    alter(doxa, "update store.calls set text = 'Moss' where text = 'Tja'")
    assert "Lee, now Moss" in rescore(doxa)
    alter(doxa, "update store.calls set text = 'Tja' where text = 'Moss'")
    assert "Moss, now Lee" in rescore(doxa)
    assert results(doxa) == before


def test_an_error_leaves_the_run_as_it_was(doxa, server):
    run(doxa, write_study(doxa.folder, hosted(server), baselines=["majority"]))
    # The answers have been replaced by the time that settling trips over this.
    alter(doxa, f"{MISREAD}; alter table store.twins add column trap integer")
    alter(doxa, "delete from store.twins; alter table store.twins alter trap set not null")
    before = results(doxa)
    with pytest.raises(DoxaError, match="as they were"):
        rescore(doxa)
    assert results(doxa) == before
    assert "`doxa rescore 1`" in verdict(doxa.client, doxa.client.status(1)).cautions[0]


@pytest.mark.parametrize("ending", ["kill", "stop", "ctrl-c"])
def test_a_rescoring_that_is_ended_leaves_the_run_as_it_was(doxa, server, ending):
    run(doxa, write_study(doxa.folder, hosted(server)))
    alter(doxa, MISREAD)
    before = results(doxa)
    doxa.client.set_budget(1, None)
    daemon, command = psutil.Process(doxa.daemon_pid()), doxa.spawn("rescore")
    while not (children := daemon.children()):
        time.sleep(0.01)
    (child,) = children
    while child.cmdline() == daemon.cmdline():  # until it has started, the daemon waits for it
        time.sleep(0.01)
    child.suspend()
    if ending == "stop":
        doxa.client.stop()
        assert "called off" in command.communicate()[1]
    else:
        command.send_signal(signal.SIGINT)
        assert "Traceback" not in command.communicate()[1]
    if ending == "kill":
        daemon.kill()
        with suppress(psutil.NoSuchProcess):
            child.resume()
    child.wait(60)
    assert results(doxa) == before and doxa.client.status(1).outdated
    assert "40 from off_target to ok" in rescore(doxa)


def test_a_run_that_cannot_be_rescored_does_not_go_on(doxa, server):
    run(doxa, write_study(doxa.folder, hosted(server)))
    alter(
        doxa,
        f"""{OUTDATE}; update store.answers set status = 'failed' where trial = 0;
        update store.answers set trial = 999 where trial = 1""",
    )
    assert "could not be scored again" in doxa("retry", code=1).stderr
    status = doxa.client.status(1)
    assert (status.status, status.active, status.outdated) == ("paused", False, True)


def test_a_running_run_is_refused(doxa):
    with Server(latency=0.5) as server:
        study = write_study(doxa.folder, hosted(server, concurrency=1))
        launch(doxa.client, study, fresh=False, confirm=None)
        with pytest.raises(InputError, match="Pause it first"):
            rescore(doxa)
        doxa.client.pause(1)
        assert "scored again" in rescore(doxa)


def test_a_mended_parser_or_formula_is_noticed_under_the_same_version(doxa, server, tmp_path):
    run(doxa, write_study(doxa.folder, hosted(server)))
    assert not doxa.client.status(1).outdated
    alter(doxa, "update store.versions set definitions_digest = 'other'")
    assert f"another build of Doxa {__version__}" in doxa.client.status(1).scoring_note()

    copy = tmp_path / "package"
    shutil.copytree(code_digest._PACKAGE / "studies", copy / "studies")
    digests = [code_digest._own_digest(copy)]
    for name in ("tasks/predict/verdict.py", "replies/number.py", "tasks/predict/baselines.py"):
        (copy / "studies" / name).write_text("mended")
        digests.append(code_digest._own_digest(copy))
    assert digests[0] == digests[1] and len(set(digests)) == 3


def test_every_source_that_the_digest_names_exists():
    assert all(any(code_digest._PACKAGE.glob(pattern)) for pattern in code_digest._SOURCES)
