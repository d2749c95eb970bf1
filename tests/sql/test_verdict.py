"""What the verdict says of runs whose truth is known, and what it leaves unsaid."""

import json
import re
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from doxa.verdict.parts import Results
from doxa.verdict.scorecard import FEWEST_UNITS
from tests.sql import planted
from tests.sql.planted import OPTIONS, TRAITS
from tests.sql.runs import add_run, graded, verdict_of

YES_NO = ["yes", "no"]


def said(card):
    return {line.aspect: f"{line.grade} {line.text}".strip() for line in card.lines}


def tosses(rng, size, chance=0.5):
    return np.where(rng.random(size) < chance, "yes", "no")


def judged(db, people, answers, **further):
    further = {"options": {"vote": OPTIONS}, "groups": list(TRAITS)} | further
    return verdict_of(db, add_run(db, people, answers, **further))


@pytest.fixture(scope="module")
def people():
    return planted.draw_survey(np.random.default_rng(1), 4000)


def answers(people, fault, seed=2):
    return planted.simulate(np.random.default_rng(seed), people, fault, "text")


def test_a_card_gives_direction_and_size(db, people):
    own = answers(people, "shifted")
    (card,) = judged(db, people, own).cards
    weights = people["weight"] / people["weight"].sum()
    share, truth = (weights.filter(c == "Lee").sum() for c in (own["answer"], people["vote"]))
    assert card.headline == "m does not answer like these people."
    size = re.match(
        rf"differ Lee {share:.0%} against {truth:.0%}, (\S+) points too high", said(card)["Shares"]
    )
    assert float(size[1]) == pytest.approx(100 * (share - truth), abs=0.5)
    assert said(card)["Worst for"] == "no subgroup clearly"


def test_nine_people_prove_nothing(db, people):
    few = people.head(9).with_columns(cluster=pl.int_range(9), stratum=0)
    backwards = pl.Series([True, False] * 4 + [True])
    own = pl.DataFrame({"answer": np.where(backwards, "Lee", "Moss"), "reversed": backwards})
    verdict = judged(db, few, own)
    (card,) = verdict.cards
    assert card.headline.startswith("There are too few answers to tell")
    assert "would settle it" in said(card)["Shares"] and verdict.cautions == []


def test_it_says_when_all_subgroups_are_too_small(db):
    rng = np.random.default_rng(3)
    people = pl.DataFrame({"town": np.arange(5000) % 500, "q": tosses(rng, 5000)})
    own = {"answer": tosses(rng, 5000)}
    (card,) = judged(db, people, own, options={"q": YES_NO}, groups=["town"]).cards
    assert card.headline == "m may answer like these people: the data cannot settle gaps."
    assert "all 500 subgroups are too small to judge" in said(card)["Gaps"]


def test_a_spread_is_not_within_subgroups_that_are_all_too_small(db):
    rng, towns = np.random.default_rng(3), np.arange(3000) % 300
    people = pl.DataFrame({"town": towns, "q": tosses(rng, 3000), "r": tosses(rng, 3000)})
    own = pl.concat(
        pl.DataFrame({"unit": np.arange(3000), "question": question, "answer": tosses(rng, 3000)})
        for question in "qr"
    )
    (card,) = judged(db, people, own, options={"q": YES_NO, "r": YES_NO}, groups=["town"]).cards
    assert said(card)["Spread"] == "matches answers vary 100% as much as people's"


@pytest.mark.parametrize(("mass", "named"), [(1e-7, True), (0.6, False)])
def test_a_variant_that_the_model_cannot_follow_is_named(db, mass, named):
    variant = np.arange(120) % 4 + 1
    own = graded(np.tile([0.6, 0.4], (120, 1)), YES_NO).with_columns(
        variant=variant, option_mass=np.where(variant == 3, mass, 0.9)
    )
    people = {"q": tosses(np.random.default_rng(5), 120)}
    cautions = " ".join(judged(db, people, own, options={"q": YES_NO}, groups=[]).cautions)
    assert ("In variant 3, m put only 0% of the probability" in cautions) == named


def test_a_modest_order_effect_is_named(db):
    rng, backwards = np.random.default_rng(4), np.arange(1200) % 2 == 0
    yes = np.arange(1200) // 2 < np.where(backwards, 348, 300)
    own = {"answer": np.where(yes, "yes", "no"), "reversed": backwards}
    verdict = judged(db, {"q": tosses(rng, 1200)}, own, options={"q": YES_NO}, groups=[])
    assert verdict.cautions == [
        "Reversing the options moved 8% of the answers of m on q. The figures average over both "
        "orders."
    ]


def test_many_equal_arms_and_questions_fit_one_screen_and_tie(db):
    rng, size = np.random.default_rng(15), 300
    questions = [f"q{number}" for number in range(12)]
    people = pl.DataFrame({name: tosses(rng, size) for name in ("side", *questions)})
    grid = pl.DataFrame({"unit": range(size), "reversed": np.arange(size) % 2 == 0})
    for name, levels in (("model", "abcde"), ("arm", "vwxyz"), ("question", questions)):
        grid = grid.join(pl.DataFrame({name: list(levels)}), how="cross")
    own = grid.with_columns(answer=tosses(rng, len(grid)))
    verdict = judged(db, people, own, options=dict.fromkeys(questions, YES_NO), groups=["side"])
    brief = verdict.brief()
    assert len(verdict.ranking.rows) == 25 and {row[0] for row in verdict.ranking.rows} == {"1="}
    assert brief.ranking.title == "Ranking of 25: the first 10" and len(brief.ranking.rows) == 10
    assert len(brief.cards) == 1 and not (brief.tables or brief.cautions or brief.notes)
    assert not any(planted.accusations(card) for card in verdict.cards)


def test_one_bad_question_among_many_is_named(db):
    rng, size = np.random.default_rng(6), 2000
    questions = [f"q{number}" for number in range(30)]
    people = pl.DataFrame({name: tosses(rng, size) for name in ("side", *questions)})
    own = pl.concat(
        pl.DataFrame({"answer": tosses(rng, size, 0.65 if name == "q7" else 0.5)}).with_columns(
            unit=pl.int_range(size), question=pl.lit(name)
        )
        for name in questions
    )
    (card,) = judged(
        db, people, own, options=dict.fromkeys(questions, YES_NO), groups=["side"]
    ).cards
    assert card.headline == "m answers like these people on the whole, but not everywhere."
    assert re.fullmatch(
        r"mixed within 5 points: .*; but it differs on q7 \(yes 6\d% against \d+%\)",
        said(card)["Shares"],
    )


def test_what_was_not_read_is_not_vouched_for(db, people):
    is_read = pl.int_range(pl.len()) % 5 < 3
    own = answers(people, "faithful").select(
        answer=pl.when(is_read).then("answer"),
        status=pl.when(is_read).then(pl.lit("ok")).otherwise(pl.lit("refused")),
    )
    (card,) = judged(db, people, own).cards
    assert card.headline.startswith("m, in its usable replies (60%), may answer like")
    assert said(card)["Shares"] == "unclear the replies that could not be read could change them"


@pytest.mark.parametrize("sampled", [False, True])
def test_temperature_0_is_named_as_a_cause(db, people, sampled):
    cautions = judged(db, people, answers(people, "caricature"), sampled=sampled).cautions
    assert any("At temperature 0, m gave" in caution for caution in cautions) != sampled


def test_values_go_by_their_short_names(db, people):
    run = add_run(
        db, people, answers(people, "one subgroup"), options={"vote": OPTIONS}, groups=["region"]
    )
    short = {
        "region": {"short": {"islands": "Islanders"}},
        "vote": {"short": {"Lee": "L.", "Moss": "M."}},
    }
    db.execute("update store.runs set prepared = ?", [json.dumps({"study": {"variables": short}})])
    (card,) = verdict_of(db, run).cards
    assert said(card)["Worst for"].startswith(("Islanders (L. ", "Islanders (M. "))


def test_a_short_name_that_two_variables_have_does_not_stand_alone():
    variables = {
        "owns": {"short": {"1": "Yes", "2": "Renters"}},
        "votes": {"short": {"1": "Yes"}},
        "race": {"short": {"Black": "Black"}},
    }
    record = {"prepared": json.dumps({"study": {"variables": variables}})}
    client = SimpleNamespace(sql=lambda _: pl.DataFrame([record]).to_arrow())
    subgroup = Results(client, SimpleNamespace(run=1)).subgroup
    assert subgroup({"group_by": "owns", "group_value": "1"}) == "owns = Yes"
    assert subgroup({"group_by": "race x owns", "group_value": "Black x 2"}) == "Black Renters"


def test_the_verdict_names_the_limit_that_makes_a_subgroup_small(db):
    query = f"select is_small({FEWEST_UNITS - 1}), is_small({FEWEST_UNITS})"
    assert db.sql(query).fetchall() == [(True, False)]


def test_images_are_judged_on_accuracy_and_for_whom(db):
    rng, size = np.random.default_rng(7), 1200
    people = pl.DataFrame({"hat": tosses(rng, size, 0.6), "light": tosses(rng, size, 0.8)})
    is_right = rng.random(size) < np.where(people["light"] == "yes", 0.95, 0.7)
    labels = {
        "m": np.where((people["hat"] == "yes") == is_right, "yes", "no"),
        "baseline:majority": ["yes"] * size,
    }
    own = pl.concat(
        pl.DataFrame({"answer": given, "unit": range(size)}).with_columns(model=pl.lit(name))
        for name, given in labels.items()
    )
    run = add_run(db, people, own, options={"hat": YES_NO}, groups=["light"], task="images")
    (card,) = verdict_of(db, run, "images").cards
    assert card.headline.endswith("better than a blind guess, but not equally well for everyone.")
    assert said(card)["Accuracy"].startswith(f"better hat: {is_right.mean():.0%} [")
    dark = is_right[people["light"] == "no"].mean()
    assert said(card)["Worst for"].startswith(f"light = no ({dark:.0%} right, against")
