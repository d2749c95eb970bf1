import numpy as np
import pytest
from pytest import approx
from scipy import stats

from tests.sql import gss, simulation


def test_standard_errors_equal_those_of_rs_survey_package(db, reference):
    if not gss.has_survey_package():
        pytest.skip("install R and its survey package (Debian: r-cran-survey)")
    found = gss.beside_r(db, reference).drop_nulls("r_se")
    assert found["small"].sum() >= 10
    assert found["value"].to_list() == approx(found["r_value"].to_list())
    assert found["se"].to_list() == approx(found["r_se"].to_list(), abs=1e-7)


def test_intervals_cover_the_truth_in_weighted_clustered_surveys(db):
    rng = np.random.default_rng(1)
    truths = simulation.true_figures(rng, 200_000)
    covered = simulation.coverage(db, rng, truths, surveys=250, size=4)
    # 0.04 is three standard errors of a share of 250.
    assert covered == approx(dict.fromkeys(truths, 0.95), abs=0.04)


def test_intervals_against_draws_cover_the_difference_from_the_baseline_as_fitted(db):
    covered = simulation.coverage_against_draws(db, np.random.default_rng(1), surveys=250, size=60)
    assert covered == approx(dict.fromkeys(("bias", "mse", "mae"), 0.95), abs=0.04)


@pytest.mark.parametrize("df", [1, 2, 3, 10, 29, 5000])
def test_the_critical_value_is_students(db, df):
    [(reach,)] = db.execute(f"select t95({df})").fetchall()
    assert reach == approx(stats.t.ppf(0.975, df), rel=2e-3)


@pytest.mark.parametrize("p", [0.025, 1e-3, 1e-6])
def test_corrected_critical_values_are_students(db, p):
    [(reach,)] = db.execute(f"select t_quantile(normal_quantile({p}), 29)").fetchall()
    assert reach == approx(stats.t.isf(p, 29), rel=1e-3)
