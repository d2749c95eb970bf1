"""Published experiments' figures, and R's."""

import polars as pl
import pytest
import statsmodels.formula.api as smf
from pytest import approx

from tests.experiments import published
from tests.sql.gss import has_survey_package
from tests.sql.runs import rows
from tests.surveys import table


def test_the_targeting_experiment_through_the_command(doxa, reference):
    path = str(reference / "twins/mega/targeting_fairness.csv")
    study = [
        table("data", path=path, id="TWIN_ID"),
        table("variables.target", values=["female", "broad"]),
        table("variables.fair", column="human", range=[1, 9]),
        table("design", ask="fair", treatments="target", baselines=[]),
        table("models.twin", recorded=path, columns={"fair": "twin"}),
    ]
    assert (
        "twin gets the sign of the effect right" in doxa("run", doxa.write("".join(study))).stdout
    )
    (found,) = doxa.sql("select people, predicted, people_d, predicted_d from effects")
    assert list(found.values()) == approx([-1.092022, -0.806164, -0.543618, -1.023210], abs=1e-6)


def test_peoples_effects_and_errors_equal_those_of_hewitt_et_al(db, tmp_path, reference):
    found = published.hewitt_effects(db, tmp_path, reference)
    assert found["study"].n_unique() == 5
    assert [*found["people"], *found["ols_se"]] == approx([*found["estimate"], *found["se"]])


def test_gpt_4s_235_effects_score_as_published(db, reference):
    db.register("draw", published.hewitt_draw(reference))
    found = {name: figures for _, name, *figures in db.sql("from score_effects('draw')").fetchall()}
    assert [found[name][0] for name in ("r", "rmse", "adjusted_rmse")] == approx(
        [0.877944, 0.095683, 0.090945], abs=1e-6
    )
    assert found["adjusted_r"][0] == approx(0.9008, abs=5e-5)
    _, low, _, effects = found["gain"]
    assert low > 0 and effects == 235


def test_the_moral_machine(db, tmp_path, reference):
    profiles = published.moral_machine(reference)
    run = published.moral_machine_run(db, tmp_path, profiles, weighted=True)
    theirs = pl.read_csv(reference / "experiments/moral-machine/recomputed_amce.csv")
    for side, outcome in (("people", "Saved"), ("predicted", "gpt4o_wp_Saved")):
        both = rows(db, "effects", run).join(
            theirs.filter(y=outcome), left_on="treatment", right_on="x"
        )
        assert len(both) == 9 and both[side].to_list() == approx(both["beta"].to_list())

    run = published.moral_machine_run(db, tmp_path, profiles, weighted=False)
    people = profiles["UserID"].n_unique()
    for attribute in profiles.columns[4:]:
        found = rows(db, "marginal_means", run, treatment=attribute)
        for side, outcome in (("people", "Saved"), ("predicted", "gpt")):
            own = profiles.select("UserID", y=outcome, x=attribute).drop_nulls().to_pandas()
            clusters = {"groups": own["UserID"].factorize()[0], "use_correction": False}
            fit = smf.ols("y ~ 0 + C(x)", own).fit(cov_type="cluster", cov_kwds=clusters)
            expected = [*fit.params, *fit.bse * (people / (people - 1)) ** 0.5]
            assert [*found[side], *found[f"{side}_se"]] == approx(expected)


def test_gss_regressions_equal_svyglm(db, tmp_path, reference):
    if not has_survey_package():
        pytest.skip("needs R with its survey package")
    found = published.gss_beside_r(db, tmp_path, reference)
    assert set(found["family"]) == {"linear", "logistic"}
    assert [*found["people"], *found["people_se"]] == approx([*found["r_value"], *found["r_se"]])
