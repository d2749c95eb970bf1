"""Scales, selections and the retest, against independent computations."""

import random
from contextlib import closing

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import accuracy_score, jaccard_score

from doxa.adapters.types import Reply
from doxa.sql.database import connect
from tests.questionnaires.studies import AGREE, SCALE, VARIABLES, model, people, prepared, run
from tests.surveys import table

MODEL = table("models.m", api="openai", model="m", base_url="http://127.0.0.1:1/v1")
BOXES = ["TV", "Radio", "Papers, or magazines"]
RETESTED = VARIABLES.replace("ordered = true", 'ordered = true\nretest = "{column}_again"')


@pytest.fixture(scope="module")
def db():
    with closing(connect(None)) as made:
        yield made


def alpha(items, weights=None):
    covariance, k = np.cov(items.T, aweights=weights), items.shape[1]
    return k / (k - 1) * (1 - np.trace(covariance) / covariance.sum())


def view(db, name, number, where="true"):
    return db.sql(f"from {name} where run = {number} and {where}").pl()


def twin(trial):
    """It knows the first item, copies that to the others, and sometimes declines."""
    lots = random.Random(trial.unit["_unit"])
    place = AGREE.index(trial.unit["t1"])

    def choose(text):
        if "news" in text:
            return [box for box in BOXES if lots.random() < 0.5]
        own = place if lots.random() < 0.8 else lots.randrange(3)
        return "pass" if lots.random() < 0.03 else AGREE[2 - own if "nobody" in text else own]

    return model(choose)


@pytest.fixture(scope="module")
def settled(db, tmp_path_factory):
    rows = people(300).with_columns(t2=pl.when(pl.col("id") % 20 > 0).then("t2"))
    bundle = prepared(
        tmp_path_factory.mktemp("figures"),
        SCALE + MODEL,
        rows=rows,
        variables=RETESTED,
        data={"weight": "weight"},
        ask=["trust", "news"],
        together="one_reply",
        baselines=["forest", "mean"],
        regress="faith ~ party",
    )
    return run(db, bundle, twin), rows


def scores(db, number):
    answers = view(db, "answers", number, "model = 'm' and question like 't_'")
    place = lambda name: pl.col(name).cast(pl.Enum(AGREE)).to_physical().cast(int) + 1  # noqa: E731
    turned = [
        pl.when(pl.col("question") == "t3").then(4 - place(c)).otherwise(place(c)).alias(c)
        for c in ("answer", "truth")
    ]
    wide = answers.with_columns(turned).pivot(
        "question", index=["unit", "weight"], values=["answer", "truth"]
    )
    wide = wide.drop_nulls()
    return *(
        wide.select(f"{side}_t{n}" for n in (1, 2, 3)).to_numpy() for side in ("answer", "truth")
    ), wide


def test_alpha_and_its_interval(db, settled):
    own, truth, wide = scores(db, settled[0])
    weights = wide["weight"].to_numpy()
    (row,) = view(db, "scales", settled[0]).rows(named=True)
    assert row["n"] == len(wide) < 285
    assert (row["alpha"], row["people_alpha"]) == pytest.approx(
        (alpha(own, weights), alpha(truth, weights))
    )
    covariance = np.cov(own.sum(1), truth.sum(1), aweights=weights)
    assert row["r"] == pytest.approx(covariance[0, 1] / np.sqrt(np.diag(covariance).prod()))
    kept = ~np.eye(len(wide), dtype=bool)
    jackknife = [alpha(own[k], weights[k]) - alpha(truth[k], weights[k]) for k in kept]
    se = np.std(jackknife) * np.sqrt(len(wide) - 1)
    assert (row["high"] - row["low"]) / 2 / 1.97 == pytest.approx(se, rel=0.05)


def test_a_scale_is_judged_like_any_question(db, settled):
    number = settled[0]
    own, truth, wide = scores(db, number)
    given = view(db, "answers", number, "model = 'm' and question = 'faith'")
    assert len(given) == 285
    both = wide.select("unit").join(given, on="unit", maintain_order="left")
    assert both["value"].to_numpy() == pytest.approx(own.mean(1))
    assert both["true_value"].to_numpy() == pytest.approx(truth.mean(1))
    assert given["status"].value_counts(sort=True).rows() == [
        ("ok", len(wide)),
        ("off_target", 285 - len(wide)),
    ]
    aspects = view(db, "scorecard", number, "question = 'faith'")["aspect"]
    assert {"shares", "gaps", "spread", "individuals"} <= set(aspects)
    errors = view(
        db, "metrics", number, "question = 'faith' and metric = 'mae' and group_by = 'all'"
    )
    assert set(errors["model"]) == {"m", "baseline:forest", "baseline:mean", "baseline:retest"}
    regressed = view(db, "coefficients", number, "term like 'party%'")
    assert regressed["people"].item() > 0.2


def test_a_shift_between_wordings_is_no_consistency(db, tmp_path):
    def swayed(trial):
        lots, lean = random.Random(trial.number), trial.unit["_variant"] % 2
        return model(
            lambda text: (
                50 * lean + lots.randrange(50)
                if "warm" in text
                else AGREE[lean + lots.randrange(2)]
            )
        )

    # A number has no labels to vary, so its variants go by other numbers than the other items'.
    scales = table("scales.faith", items="trust") + table("scales.mixed", items=["t1", "warmth"])
    vary = table("vary", labels=["letters", "words"])
    number = run(
        db, prepared(tmp_path, scales + vary + MODEL, rows=300, ask=["trust", "warmth"]), swayed
    )
    found = {row["scale"]: row for row in view(db, "scales", number).rows(named=True)}
    assert (found["faith"]["n"], found["mixed"]["n"]) == (300, 300)
    assert abs(found["faith"]["alpha"]) < 0.25  # and 0.75 if all answers had one centre
    assert view(db, "variants", number, "question = 'faith'")["variant"].n_unique() == 2


def test_ticks_are_scored_by_option_and_by_person(db, tmp_path):
    number = run(db, prepared(tmp_path, MODEL, rows=120, ask="news"), twin)
    answers = view(db, "answers", number).sort("unit", "question")
    own, truth = ((answers[c] == "ticked").to_numpy().reshape(-1, 3) for c in ("answer", "truth"))
    found = dict(view(db, "selections", number).select("metric", "value").rows())
    assert found == pytest.approx(
        {
            "exact_match": accuracy_score(truth, own),
            "jaccard": jaccard_score(truth, own, average="samples"),
            "ticks": own.sum(1).mean(),
            "people_ticks": truth.sum(1).mean(),
        }
    )
    where = "question = 'news: TV' and option = 'ticked' and group_by = 'all'"
    shares = view(db, "distributions", number, where).select("predicted", "truth").row(0)
    assert shares == pytest.approx((own[:, 2].mean(), truth[:, 2].mean()))


def test_probabilities_do_not_make_a_scale_seem_consistent(db, tmp_path):
    def faint(trial):
        """Each item leans a little to the person's own first answer."""
        own = trial.unit["t1"]
        return lambda ask: Reply(
            "", [0.36 if o.label == own else 0.32 for o in ask.request.options]
        )

    keys = {"rows": 300, "answer": "probabilities"}
    number = run(
        db, prepared(tmp_path, table("scales.faith", items="trust") + MODEL, **keys), faint
    )
    assert abs(view(db, "scales", number)["alpha"].item()) < 0.25


def test_the_retest_is_peoples_agreement_with_themselves(db, settled):
    number, rows = settled
    where = (
        "model = 'baseline:retest' and question = 't2' and metric = 'accuracy' and group_by = 'all'"
    )
    rows = rows.drop_nulls("t2")
    agreement = np.average(rows["t2"] == rows["t2_again"], weights=rows["weight"])
    assert view(db, "metrics", number, where)["value"].item() == pytest.approx(agreement)


def test_the_gss_panels_retest(db, reference, tmp_path):
    names = ("partyid", "polviews", "cappun")
    panel = pl.read_csv(reference / "gss" / "gss_panel_2010.csv", infer_schema_length=0)
    variables = "".join(
        table(f"variables.{name}", values=sorted(panel[name].drop_nulls().unique()))
        for name in names
    )
    data = {"id": "firstid", "where": "wave = 1", "retest": "wave = 2"}
    keys = {"rows": panel, "data": data, "variables": variables, "persona": [], "ask": "*"}
    number = run(
        db, prepared(tmp_path, MODEL, together="one_reply", **keys), lambda _: lambda _: Reply("")
    )
    where = "model = 'baseline:retest' and metric = 'accuracy' and group_by = 'all'"
    found = dict(view(db, "metrics", number, where).select("question", "value").rows())
    assert found == pytest.approx(
        {"partyid": 0.5530, "polviews": 0.4983, "cappun": 0.8436}, abs=5e-5
    )
