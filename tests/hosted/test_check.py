"""`doxa check`, what `doxa plan` warns of, and what a report says was sent."""

import re
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from doxa.cli.main import app
from doxa.planning.estimate import estimate
from doxa.planning.preparation import prepare
from doxa.studies.config.study_file import load_study
from doxa.verdict.run_state import _one_seed
from tests.gguf.toys import reciter
from tests.hosted.formats import Refuses, Says
from tests.hosted.harness import KEY, PRICE, Store
from tests.hosted.limits import Limits
from tests.hosted.study import files_holding, write_study

SCORED = {"answer": "probabilities"}
SECRET = "campus-0123456789"


def command(name, study, **env):
    """In this process, since neither command needs a daemon."""
    done = CliRunner().invoke(app, [name, str(study)], env=env)
    assert isinstance(done.exception, SystemExit | None), done.exception
    return done.exit_code, re.sub(" +", " ", done.stdout)


def test_one_request_shows_the_key_model_probabilities_limits_and_cost(doxa, server):
    server.key, server.limits = KEY, Limits("openai", rpm=500, tpm=30_000)
    server.answer = lambda asked: Says(top={"A": 0.6, "B": 0.3})
    model = {"key_env": "MINE", "price": {"input": 100, "output": 400}}
    study = write_study(doxa, server.url, 50, design=SCORED, **model)
    code, said = command("check", study, MINE=KEY)
    assert (code, len(server.log), doxa.home.database.exists()) == (0, 1, False)
    for line in (
        "took MINE (from the shell)",
        "model ok m-served answered",
        "probabilities ok It put 90% of its probability on the 2 options.",
        "limits ok The service allows 500 requests and 30,000 tokens a minute.",
        f"This check cost ${server.bill(100, 400):.4f}",
    ):
        assert line in said
    # Each trial asks twice, in both orders of the options.
    a_trial = float(re.search(r"About \$([\d.]+) a trial", said)[1])
    assert a_trial == pytest.approx(2 * server.bill(100, 400), rel=0.15)
    assert KEY not in said


@pytest.mark.parametrize(
    ("service", "key", "line"),
    [
        ({"key": "another"}, KEY, "key fails The service refused the key"),
        ({}, "", "key fails No key: set MINE"),
        ({"most_top": 0}, KEY, "probabilities fails m gives no log-probabilities"),
        ({"fault": lambda asked: "no_model"}, KEY, "model fails Check the model's name"),
        ({"fault": lambda asked: "503"}, KEY, "model fails HTTP 503"),
    ],
)
def test_what_would_stop_a_run_fails_the_check(doxa, server, service, key, line):
    vars(server).update(service)
    study = write_study(doxa, server.url, 3, design=SCORED, key_env="MINE")
    code, said = command("check", study, MINE=key)
    assert (code, line in said, KEY in said, len(server.log)) == (1, True, False, bool(key)), said


def test_a_local_model_is_checked_too(doxa, tmp_path):
    text = write_study(doxa, "", 3, design=SCORED).read_text().partition("api =")[0]
    study = doxa.write(f'{text}gguf = "{reciter(tmp_path, ":A")}"\nthreads = 1\n')
    code, said = command("check", study)
    assert (code, "It put 100% of its probability" in said) == (0, True), said


@pytest.mark.parametrize(
    ("model", "design", "warning"),
    [
        ({"api": "anthropic"}, SCORED, "hosted: m gives no log-probabilities"),
        ({"api": "gemini", "model": "gemini-4-neon", "top_p": 0.5}, {}, "ignores temperature"),
        ({"header_env": {"X-Key": "NOT_SET"}}, {}, "hosted: No key: set NOT_SET"),
    ],
)
def test_the_plan_warns_of_what_a_run_would_refuse(doxa, server, model, design, warning):
    _, said = command("plan", write_study(doxa, server.url, 3, design=design, **model))
    assert warning in said.partition("What would pause `doxa run`")[2]
    assert not server.log


@pytest.mark.parametrize(("api", "model"), [("openai", "gpt-6-astra"), ("azure", "m")])
def test_the_planned_time_counts_the_cap_as_the_service_does(doxa, server, api, model):
    study = write_study(doxa, server.url, 20, api=api, model=model, tpm=60_000, max_tokens=2000)
    planned = estimate(prepare(load_study(study), study), "hosted")
    counted = 20 * 2000 + planned.input_tokens * (api == "azure")
    assert planned.seconds == pytest.approx(counted / 1000)


def test_replies_drawn_with_one_seed_for_all_get_a_caution():
    db = Store().db
    db.execute(
        """create macro replies_used(run) as table
        select 'm' as model, 'answer' as role, 1 as output_tokens, * from (values
            (null, false), (null, false), (null, true), ('/chat/completions', false)
        ) as replies(sent_as, scored)"""
    )

    def cautions(**model):
        def rows(query):
            return db.sql(query.replace("$run", "1")).to_arrow_table().to_pylist()

        study = {"models": {"m": model}}
        return list(_one_seed(SimpleNamespace(study_key=study.get, rows=rows)))

    assert "drew 2 of the replies of m with one seed" in cautions(extra={"seed": 7})[0]
    assert cautions(extra={"seed": 7}, temperature=0) == cautions(extra={"store": False}) == []


def test_a_run_through_a_gateway_reports_what_was_sent_and_keeps_its_secret(doxa, server):
    def gateway(asked):
        if asked.headers.get("x-campus-key") != SECRET:
            return Refuses(401, "Access denied.")
        if "reasoning_effort" in asked.body:
            return Refuses(400, f"Unrecognized request argument: reasoning_effort, for {SECRET}")
        return Says(tier="priority")

    server.answer, doxa.env = gateway, {"CAMPUS": SECRET}
    model = {"route": "decisions", "reasoning": "none", "price": PRICE, "extra": {"seed": 7}}
    model |= {"header_env": {"X-Campus-Key": "CAMPUS"}, "headers": {"X-Project": "grant-4711"}}
    study = write_study(doxa, server.url, 12, **model)
    arms = '[arms.decided]\nanswer = "probabilities"\n[arms.written]\nanswer = "text"\nrepeats = 2'
    doxa("run", doxa.write(f"{study.read_text()}\n{arms}"))
    seeds = [asked.body["seed"] for asked in server.answered if asked.api == "chat"]
    assert len(seeds) == len(set(seeds)) == 24
    doxa("report", "--output", "report.html")
    report = (doxa.folder / "report.html").read_text()
    for words in ("Decisions API", "without reasoning, which was refused", "priority tier"):
        assert words in report
    assert "grant-4711" not in report
    doxa("stop")
    assert files_holding(SECRET, doxa.folder) == []
