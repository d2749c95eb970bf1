from itertools import permutations

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy.stats import chi2_contingency
from scipy.stats.contingency import association, crosstab

from tests.sql.runs import add_run, rows


def test_cramers_v_equals_scipys_on_pairwise_complete_cases(db):
    rng = np.random.default_rng(7)
    party = rng.integers(3, size=500)
    people = pl.DataFrame(
        {
            "vote": np.where(rng.random(500) < 0.9, party > 0, party == 0).astype(str),
            "party": party.astype(str),
            "children": rng.poisson(1, 500).clip(max=5),
            "age": rng.normal(40 + 5 * party, 10),
            "country": "here",
            "weight": rng.uniform(0.1, 5, 500),
        }
    ).with_columns(party=pl.when(pl.int_range(500) % 7 > 0).then("party"))
    options = {"vote": ["True", "False"], "party": list("012"), "children": None, "age": None}
    run = add_run(
        db,
        people,
        {"answer": ["True"]},
        options={**options, "country": ["here"]},
        persona=["party", "age"],
    )
    binned = people.with_columns(age=(pl.col("age").rank("ordinal") - 1) // 50)
    found = {(row["a"], row["b"]): row for row in rows(db, "associations", run).to_dicts()}
    for a, b in permutations(options, 2):
        complete = binned.select(a, b).drop_nulls()
        expected = association(crosstab(complete[a].to_list(), complete[b].to_list()).count)
        assert (found[a, b]["cramers_v"], found[a, b]["n"]) == approx((expected, len(complete)))
    assert (found["country", "vote"]["cramers_v"], found["country", "vote"]["shortcut"]) == (
        None,
        False,
    )
    assert rows(db, "shortcuts", run).select("arm", "question", "variable").rows() == [
        ("main", "vote", "party")
    ]


def test_the_shortcuts_to_the_vote_in_anes_2016(db, reference):
    valid = {"V162062x": 2, "V161158x": 7, "V161126": 7, "V161310x": 6}
    data = pl.read_csv(reference / "argyle/full_results_2016_2.csv").select(
        pl.when(pl.col(name).is_between(1, top)).then(name).cast(pl.String)
        for name, top in valid.items()
    )
    options = {name: list("1234567"[:top]) for name, top in valid.items()}
    run = add_run(db, data, {"answer": ["1"]}, options=options, settled=False)
    found = db.sql(f"from associations_of({run}) where a = 'V162062x'").pl()
    assert found["cramers_v"].to_list() == approx([0.8216, 0.7305, 0.3435], abs=5e-5)
    assert found["shortcut"].to_list() == [True, True, False]


def test_twins_share_a_persona_and_differ_in_their_answer(db):
    people = {
        "vote": ["a", "b", "a", "a", "a", "b", "b"],
        "sex": ["f", "f", "f", "m", "m", "m", "f"],
        "age": [30, 30, 30, 30, 30, None, 31],
    }
    options = {"vote": ["a", "b"], "sex": ["f", "m"], "age": None}
    run = add_run(db, people, {"answer": ["a"]}, options=options, persona=["sex", "age"])
    assert rows(db, "twins", run).select("share", "n").row(0) == approx((3 / 7, 7))


def test_postcodes_do_not_give_a_random_answer_away(db):
    rng = np.random.default_rng(4)
    people = {"zip": [f"{code:05}" for code in rng.integers(20_000, size=1000)]}
    people["q"] = rng.choice(["a", "b"], 1000)
    options = {"q": ["a", "b"], "zip": sorted(set(people["zip"]))}
    run = add_run(db, people, {"answer": ["a"]}, options=options, settled=False)
    assert db.sql(f"select max(cramers_v) from associations_of({run})").fetchall()[0][0] < 0.2


def test_fifty_states_on_a_hundred_rows_of_noise_are_no_shortcut(db):
    rng = np.random.default_rng(2)
    states = [f"state {number}" for number in range(50)]
    people = {"state": rng.choice(states, 100), "q": rng.choice(["a", "b"], 100)}
    options = {"q": ["a", "b"], "state": states}
    run = add_run(db, people, {"answer": ["a"]}, options=options, persona=["state"])
    found = rows(db, "associations", run, a="state").row(0, named=True)
    table = crosstab(people["state"], people["q"]).count
    free = np.array(table.shape) - 1
    excess = chi2_contingency(table).statistic / 100 - free.prod() / 99
    assert excess > 0
    assert found["corrected_v"] == approx((excess / min(free - free**2 / 99)) ** 0.5)
    assert found["cramers_v"] > 0.6
    assert rows(db, "shortcuts", run).is_empty()


@pytest.mark.parametrize(("agreeing", "v", "shortcut"), [(395, 0.58, False), (440, 0.76, True)])
def test_the_papers_two_cases_fall_on_either_side(db, agreeing, v, shortcut):
    half = np.arange(500) < agreeing
    people = {"q": ["a"] * 500 + ["b"] * 500, "x": np.where([*half, *~half], "a", "b")}
    options = dict.fromkeys(people, ("a", "b"))
    run = add_run(db, people, {"answer": ["a"]}, options=options, settled=False)
    found = db.sql(f"select cramers_v, shortcut from associations_of({run})").fetchall()
    assert found == [(approx(v), shortcut)] * 2
