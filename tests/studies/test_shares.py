"""Published results as the truth, from the table to the verdict, with no daemon."""

import re
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from doxa.errors import InputError
from doxa.planning.preparation import prepare
from doxa.planning.tables import create_run
from doxa.sql.database import connect
from doxa.sql.results import settle
from doxa.studies.config.study_file import load_study
from doxa.studies.data.published import PublishedTable
from doxa.studies.init.from_shares import holds_shares, shares_study
from tests.sql.runs import insert, rows, verdict_of
from tests.studies.dialogues import conduct, text, trials
from tests.studies.toplines import toplines
from tests.surveys import table, write_study

HEADER = "question,group_by,group_value,option,count\n"
POLL = """\
Ban it?,all,all,Yes,300
Ban it?,all,all,No,200
Ban it?,party,Blue,Yes,180
Ban it?,party,Blue,No,60
Ban it?,party,Red,Yes,120
Ban it?,party,Red,No,140
"""
GROUPS = [("party", "Blue"), ("party", "Red"), ("area", "town"), ("area", "country")]
OPTIONS, QUESTIONS, BASE = ["a", "b", "c"], 30, 800


def study(folder, published=HEADER + POLL, rest="", **data):
    (folder / "poll.csv").write_text(published)
    (path := folder / "poll.toml").write_text(table("data", shares="poll.csv", **data) + rest)
    return prepare(load_study(path), path)


def test_a_table_is_parsed_once_and_again_when_it_changes(tmp_path, monkeypatch):
    parse = Mock(wraps=PublishedTable)
    monkeypatch.setattr("doxa.studies.data.published.PublishedTable", parse)
    before = study(tmp_path).task.tables()["published"]
    assert parse.call_count == 1
    after = study(tmp_path, HEADER + POLL.replace("300", "900")).task.tables()["published"]
    assert (before["base"].max(), after["base"].max()) == (500, 1100)


def truth(bundle):
    return bundle.task.tables()["published"].sort("unit", "variable", "option")


def scored(db, bundle, shares):
    """Settle a run in which each model states `shares[model][question, unit]`."""
    [(run,)] = db.execute("select nextval('store.run_numbers')").fetchall()
    create_run(db, run, 0, bundle)
    answers = [
        {
            "model": model,
            "trial": trial.number,
            "unit": trial.unit["_unit"],
            "question": trial.question,
            "probabilities": list(own[trial.question, trial.unit["_unit"]]),
        }
        for trial in trials(bundle.task)
        for model, own in shares.items()
    ]
    insert(db, "answers", pl.DataFrame(answers), run=run, condition=0, repeat=1, status="ok")
    settle(db, run)
    return run


@pytest.fixture(scope="module")
def poll(tmp_path_factory):
    """Models that know the real shares behind a poll's counts, but for one planted fault each."""
    random = np.random.default_rng(1)
    lines, shares = [HEADER], {name: {} for name in ("faithful", "sure", "flat", "red")}
    for question in (f"q{number}" for number in range(QUESTIONS)):
        centre, gaps = random.normal(0, 0.4, 3), random.normal(0, 0.4, (2, 3))
        for place, (by, value) in enumerate(GROUPS):
            logits = centre + gaps[place // 2] * (-1) ** place
            real, sure, flat = (np.exp(x) / np.exp(x).sum() for x in (logits, 3 * logits, centre))
            counts = zip(OPTIONS, random.multinomial(BASE, real), strict=True)
            lines += [f"{question},{by},{value},{option},{n}\n" for option, n in counts]
            red = (real + np.eye(3)[0]) / 2 if value == "Red" else real
            for name, own in zip(shares, (real, sure, flat, red), strict=True):
                shares[name][question, f"{by}-{value}"] = own
    models = "".join(table(f"models.{name}", api="openai", model=name) for name in shares)
    bundle = study(tmp_path_factory.mktemp("poll"), "".join(lines), models)
    with connect(None) as db:
        yield SimpleNamespace(db=db, run=scored(db, bundle, shares), shares=shares, bundle=bundle)


def test_the_table_gives_the_task_its_questions_and_its_personas(tmp_path):
    new = table("variables.tax", new=True, question="Tax it?", values=["Yes", "No"])
    party = table("variables.party", says="I am {}.", values={"Blue": "a Blue", "Red": "a Red"})
    bundle = study(tmp_path, rest=new + party)
    prompts = {
        (trial.question, trial.unit["_unit"]): text(conduct(bundle.task, trial)[0][0])
        for trial in trials(bundle.task)
    }
    assert bundle.prepared.study.task == "toplines" and len(prompts) == 6
    assert "I am a Red.\n\nBan it? Of 100 people" in prompts["Ban it?", "party-a Red"]
    assert "I am" not in prompts["tax", "all"]


@settings(
    max_examples=15,
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(st.integers(1, 5000), min_size=2, max_size=6), st.sampled_from([1, 100]))
def test_shares_with_a_base_are_the_counts_that_they_stand_for(tmp_path, counts, whole):
    base = sum(counts)
    as_counts = "question,option,count\n" + "".join(f"q,o{k},{n}\n" for k, n in enumerate(counts))
    as_shares = "Question,Option,Share,Base\n" + "".join(
        f"q,o{k},{whole * n / base:.12f},{base}\n" for k, n in enumerate(counts)
    )
    for published in (as_counts, as_shares):
        found = truth(study(tmp_path, published))
        assert (found["share"] * found["base"]).to_list() == pytest.approx(counts)


def test_a_questions_name_is_only_text(tmp_path):
    names = ["Is 2 * 2 large?", "!Really", "<b>So?", "all others"]
    published = "question,option,count\n" + "".join(f"{q},{o},9\n" for q in names for o in "ab")
    task = study(tmp_path, published).task
    asked = [text(conduct(task, trial)[0][0]) for trial in trials(task)]
    assert [name in prompt for name, prompt in zip(names, asked, strict=True)] == [True] * 4


def test_options_can_be_left_out_or_merged_and_a_question_held_out(tmp_path):
    published = "question,option,count\n" + "".join(
        f"{q},{option},{n}\n" for q in "pqr" for option, n in {"a": 10, "b": 20, "DK": 70}.items()
    )
    rest = table("variables.p", missing=["dk"]) + table("variables.r", new=True)
    rest += table("variables.q", values={"DK": "other", "b": "other", "a": "a"})
    found = truth(study(tmp_path, published, rest))
    assert found.select("variable", "share", "base").rows() == [
        ("p", pytest.approx(1 / 3), 30),
        ("p", pytest.approx(2 / 3), 30),
        ("q", 0.9, 100),
        ("q", 0.1, 100),
    ]


@pytest.mark.parametrize(
    ("published", "rest", "message"),
    [
        (
            HEADER + POLL + "Ban it?,party,Red,No,3",
            "",
            'row 7: "Ban it?" for party = "Red" has the',
        ),
        (HEADER + POLL.replace("180", "-1"), "", 'row 3: the count "-1" is not a number'),
        (HEADER + POLL.replace("180", "75%"), "", 'are shares. Head the column "share"'),
        (HEADER + POLL.replace("party,Red,No", ",Red,No"), "", 'row 6: the subgroup "Red" needs'),
        (HEADER + POLL + "Ban it?,all,all,Total,500", "", '"Total" sums other options'),
        ("question,option,share\nq,a,60\nq,b,40", "", 'no column "base". Percentages need'),
        ("question,option,share,base\nq,a,60,90\nq,b,30,90", "", "add up to 90, not to 1 or 100"),
        ("question,option,share,n\nq,a,60,54\nq,b,40,36", "", "has several bases (36, 54)"),
        (HEADER + POLL, "[variables.prty]", 'no such question or group_by. Did you mean "party"'),
        (HEADER + POLL, '[design]\nask = ["Ban"]', 'poll.csv has no question "Ban"'),
        (HEADER + POLL, '[design]\nanswer = "text"', "one written reply gives a subgroup no"),
        (HEADER + POLL, "[design]\nexamples = 2", "design.examples: there is no such key"),
        (HEADER + POLL, '[design]\ngroups = [["party", "Ban it?"]]', "subgroups cannot be made"),
        (HEADER + POLL, 'weight = "w"', "shares has no respondents, so weight has no use"),
    ],
)
def test_a_bad_table_or_study_is_named(tmp_path, published, rest, message):
    with pytest.raises(InputError, match=re.escape(message)):
        study(tmp_path, published, rest)


def test_init_tells_published_results_from_a_survey(tmp_path):
    write_study(tmp_path)
    (data := tmp_path / "poll.csv").write_text(HEADER + POLL)
    assert holds_shares(data, None, None) and not holds_shares(tmp_path / "study.csv", None, None)
    (path := tmp_path / "poll.toml").write_text(shares_study(data, path, None, None).text)
    assert len(prepare(load_study(path), path).task.trials) == 3


def test_shares_and_their_noise_come_from_the_counts(poll):
    found = rows(poll.db, "distributions", poll.run, model="sure", question="q0", group_value="Red")
    low, high = proportion_confint((found["truth"] * BASE).to_numpy(), BASE, method="wilson")
    assert found["truth_low"].to_numpy() == pytest.approx(low)
    assert found["truth_high"].to_numpy() == pytest.approx(high)
    assert set(found["n"]) == {BASE} and found["predicted_low"].count() == 0


def test_a_faithful_models_distance_is_the_noise_floor_and_its_misses_are_noise(poll):
    means = rows(poll.db, "metrics", poll.run, model="faithful", question="all")
    means = dict(means.select("metric", "value").rows())
    assert means["tvd"] == pytest.approx(means["noise_floor"], rel=0.1)
    cells = poll.db.sql("from distributions where model = 'faithful'").pl()
    assert ((cells["low"] < 0) & (cells["high"] > 0)).mean() == pytest.approx(0.95, abs=0.03)


def test_pooled_intervals_are_over_questions(poll):
    distances = poll.db.sql("from distances where model = 'sure' and metric = 'tvd'").pl()
    each = distances.group_by("question").agg(pl.mean("value"))["value"].to_numpy()
    (row,) = rows(
        poll.db, "metrics", poll.run, model="sure", question="all", metric="tvd"
    ).to_dicts()
    expected = stats.ttest_1samp(each, 0).confidence_interval()
    assert (row["low"], row["high"], row["n"]) == pytest.approx((*expected, QUESTIONS), abs=1e-5)


def test_each_questions_interval_holds_its_real_error(poll):
    def real(question):
        units = [f"{by}-{value}" for by, value in GROUPS]
        misses = [
            poll.shares["sure"][question, u] - poll.shares["faithful"][question, u] for u in units
        ]
        return np.sqrt(np.square(misses).sum(axis=1).mean())

    found = rows(poll.db, "scorecard", poll.run, model="sure", aspect="overall")
    found = found.filter(pl.col("question") != "all")
    errors = pl.Series(map(real, found["question"]))
    assert ((found["low"] < errors) & (errors < found["high"])).mean() >= 0.9
    assert (found["high"] - found["low"]).mean() < 0.06


def test_the_scorecard_names_each_planted_fault_and_no_other(poll):
    pooled = rows(poll.db, "scorecard", poll.run, question="all")
    found = {(r["model"], r["aspect"]): r["direction"] or r["grade"] for r in pooled.to_dicts()}
    assert {found["faithful", aspect] for aspect in ("shares", "gaps", "spread")} == {"matches"}
    assert (found["sure", "spread"], found["sure", "gaps"]) == ("narrow", "exaggerated")
    assert (found["flat", "gaps"], found["flat", "shares"]) == ("flattened", "matches")
    assert pooled.filter(rank=1)["model"].to_list() == ["faithful"]
    flagged = poll.db.sql("from failures where flagged and question = 'all'").pl()
    assert flagged.select("model", "group_value").rows() == [("red", "Red")]
    cards = verdict_of(poll.db, poll.run, "toplines").findings
    assert cards[0].startswith("faithful answers like these people.")
    assert any("red" in card and "Worst for: party = Red (an error of" in card for card in cards)


def test_an_only_question_is_judged_by_its_own_counts(poll, tmp_path):
    bundle = study(tmp_path, rest=table("models.m", api="openai", model="m"))
    stated = {"all": 0.8, "party-Blue": 0.75, "party-Red": 0.9}
    shares = {("Ban it?", unit): (yes, 1 - yes) for unit, yes in stated.items()}
    with connect(None) as db:
        (card,) = verdict_of(db, scored(db, bundle, {"m": shares}), "toplines").cards
    lines = {line.aspect: line.text for line in card.lines}
    assert "Yes 80% against 60%, 20 points too high" in lines["Shares"]
    assert "run the other way" in lines["Gaps"] and lines["Worst for"].startswith("party = Red")


def test_gpt_4_lies_as_far_from_pews_results_as_published(doxa, reference):
    text = toplines(doxa.folder, reference)
    doxa("run", doxa.write(text))
    means = doxa.sql(
        "select model, round(value, 3) as tvd from metrics "
        "where question = 'all' and group_by = 'all' and metric = 'tvd' order by tvd"
    )
    assert means == [{"model": "stated", "tvd": 0.181}, {"model": "logprobs", "tvd": 0.507}]
    assert len(text.splitlines()) < 30
