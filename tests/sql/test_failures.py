import numpy as np
import polars as pl
from pytest import approx

from tests.sql.runs import add_run, graded, rows
from tests.sql.simulation import flagged_groups


def test_groups_of_unequal_size_are_not_flagged_for_their_noise(db):
    rng = np.random.default_rng(2)
    assert not any(flagged_groups(db, rng) for _ in range(5))


def test_the_group_that_the_model_gets_wrong_is_flagged(db):
    assert flagged_groups(db, np.random.default_rng(3), harm=3) == ["2"]


def test_subgroups_are_ranked_on_what_noise_does_not_explain(db):
    """A fifth of each group says yes, but for a few among whom it is half, and one with none."""
    sizes = {"fits": 500, "overstated": 200, "few": 10, "unanimous": 30}
    group = np.repeat(list(sizes), list(sizes.values()))
    says_yes = np.where(group == "few", np.arange(740) % 2, np.arange(740) % 5) == 0
    people = {"q": np.where(says_yes & (group != "unanimous"), "yes", "no"), "g": group}
    yes = np.select([group == "overstated", group == "unanimous"], [0.6, 0.15], 0.2)
    answers = [
        graded(np.column_stack([p, 1 - p]), ["yes", "no"], model=name)
        for name, p in (("m", yes), ("baseline:majority", yes * 0 + 0.3))
    ]
    run = add_run(db, people, pl.concat(answers), options={"q": ["yes", "no"]}, groups=["g", "q"])
    assert rows(db, "failures", run, group_by="q").is_empty()
    assert rows(db, "gaps", run)["group_by"].unique().to_list() == ["g"]
    found = rows(db, "failures", run, group_by="g").sort("rank", nulls_last=True)
    assert found.select("group_value", "rank", "flagged", "small").rows() == [
        ("overstated", 1, True, False),
        ("unanimous", 2, False, False),
        ("fits", 3, False, False),
        ("few", None, False, True),
    ]
    noise = 0.2 * 0.8 / 200
    worst = found.select("excess_mse", "baseline", "baseline_excess_mse").row(0)
    assert worst == approx((0.4**2 - noise, "baseline:majority", 0.1**2 - noise), abs=1e-5)


def test_images_are_ranked_on_each_units_error(db):
    """Errors in the second group cancel in its mean."""
    rng = np.random.default_rng(4)
    group, age = np.arange(400) % 4, rng.uniform(20, 70, 400)
    value = age + rng.normal(0, np.where(group == 1, 12, 4))
    people = {"age": age, "g": group}
    run = add_run(db, people, {"value": value}, options={"age": None}, groups=["g"], task="images")
    found = rows(db, "failures", run, group_by="g").filter("flagged")
    expected = np.mean((value - age)[group == 1] ** 2)
    assert found.select("group_value", "excess_mse").rows() == [("1", approx(expected))]
