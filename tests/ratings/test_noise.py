import numpy as np
import polars as pl
import pytest

from doxa.studies.tasks.ratings.noise import Noise
from tests.ratings.battery import ITEMS, load, people, write_study
from tests.ratings.simulation import BIAS, simulate

EVERY_CELL = np.arange(18)


@pytest.fixture(scope="module")
def simulated(tmp_path_factory, reference):
    return simulate(tmp_path_factory.mktemp("simulation"), reference, copies=8)


def test_the_noise_floor_is_a_perfect_models_error(simulated):
    perfect = simulated.filter(model="perfect")
    assert len(perfect) == 6
    assert perfect["noise_floor"].to_list() == pytest.approx(perfect["error"].to_list(), rel=0.05)


@pytest.mark.parametrize(("model", "known"), [("wrong", 0), ("wrong", 10), ("deaf", 0)])
def test_a_model_equally_wrong_for_everyone_has_one_excess_in_every_group(simulated, model, known):
    groups = simulated.filter(model=model, known=known)
    assert groups["error"].max() > 1.15 * groups["error"].min()
    standard_errors = (groups["excess_high"] - groups["excess_low"]) / 4
    assert ((groups["excess_mse"] - BIAS**2).abs() < 3 * standard_errors).all()
    assert standard_errors.max() < 15


def test_variances_are_those_of_weighted_means_given_the_shown_ones(tmp_path):
    rng = np.random.default_rng(1)
    rows = pl.concat([people()] * 60)
    covariance = np.array([[100, 60, 0, 0], [60, 100, 0, 0], [0, 0, 25, 0], [0, 0, 0, 0]])
    spread = np.where(rows["sex"] == "male", 2, 1)[:, None]
    ratings = spread * rng.multivariate_normal([0] * 4, covariance, len(rows))
    rows = rows.with_columns(pl.DataFrame(ratings, ITEMS))
    cells = load(write_study(tmp_path, data='weight = "w"', rows=rows, scale="[-500, 500]")).cells
    w = pl.col("w")
    scale = rows.group_by("region", "sex", "age", maintain_order=True).agg(
        (w**2).sum() / w.sum() ** 2 * pl.when(pl.col("sex").first() == "male").then(4).otherwise(1)
    )["w"]
    noise = Noise(cells)
    for shown, expected in [((), [100, 100, 25, 0]), ((0, 3), [0, 64, 25, 0])]:
        assert noise.variances(EVERY_CELL, frozenset(shown)) == pytest.approx(
            np.outer(scale, expected), rel=0.12, abs=1e-9
        )
