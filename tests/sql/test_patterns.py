import numpy as np
import polars as pl
from pytest import approx
from scipy.stats.contingency import association, crosstab

from tests.sql.runs import add_run, graded, rows


def cramers_v(frame, a, b):
    return association(crosstab(frame[a].to_list(), frame[b].to_list()).count)


def test_the_models_and_peoples_tables_equal_scipys_on_the_same_units(db):
    rng, size = np.random.default_rng(1), 300
    party = rng.integers(3, size=size)

    def near(chance):
        return np.where(rng.random(size) < chance, party, rng.integers(3, size=size))

    people = pl.DataFrame(
        {"party": party.astype(str), "vote": near(0.5).astype(str), "children": near(0.3)}
    ).with_columns(pl.when(pl.int_range(size) % 7 > 0).then("children"))
    # No person votes 3, and none has 0.2 or 9 children.
    said = pl.DataFrame({"vote": (near(0.9) + 1).astype(str), "children": near(0.8)})
    numbers = said["children"].replace_strict({0: 0.2, 1: 0.8, 2: 9.0})
    status = np.where(np.arange(size) % 5 == 0, "refused", "ok")
    answers = [
        pl.DataFrame({"question": "vote", "answer": said["vote"], "status": status}),
        pl.DataFrame({"question": "children", "value": numbers, "status": "ok"}),
    ]
    answers = pl.concat((part.with_row_index("unit") for part in answers), how="diagonal")
    options = {"party": list("012"), "vote": list("0123"), "children": None}
    run = add_run(db, people, answers, options=options, persona=["party"])
    usable = {"party": True, "vote": status == "ok", "children": np.arange(size) % 7 > 0}
    found = rows(db, "patterns", run)
    assert found.select("question", "variable", "in_persona").sort(pl.all()).rows() == [
        ("children", "party", True),
        ("children", "vote", False),
        ("vote", "children", False),
        ("vote", "party", True),
    ]
    for row in found.to_dicts():
        a, b = row["question"], row["variable"]
        kept = usable[a] & usable[b]
        sides = said.with_columns(people["party"]).filter(kept), people.filter(kept)
        expected = [*(cramers_v(side, a, b) for side in sides), kept.sum()]
        assert [row["predicted"], row["truth"], row["n"]] == approx(expected)


def test_probabilities_are_drawn_from_and_each_question_apart(db):
    rng, labels = np.random.default_rng(2), list("abc")
    party = rng.integers(2, size=20_000)
    chances = np.array([[0.6, 0.3, 0.1], [0.2, 0.3, 0.5]])[party]
    people = {name: np.array(labels)[rng.multinomial(1, chances).argmax(axis=1)] for name in "pq"}
    answers = pl.concat(graded(chances, labels, question=name) for name in "pq")
    options = {"p": labels, "q": labels, "party": ["0", "1"]}
    people["party"] = party.astype(str)
    run = add_run(db, people, answers, options=options, persona=["party"])
    # Top answers would have a V of 1 with the party, and one lot for both questions nearly so.
    assert rows(db, "patterns", run)["difference"].to_list() == approx([0] * 4, abs=0.03)


def test_many_questions_are_paired_with_their_neighbours(db):
    rng, names = np.random.default_rng(3), [f"q{number}" for number in range(23)]
    people = {name: rng.choice(["a", "b"], 10) for name in names}
    answers = pl.DataFrame(people).with_row_index("unit")
    answers = answers.unpivot(index="unit", variable_name="question", value_name="answer")
    run = add_run(db, people, answers, options={name: ["a", "b"] for name in names})
    assert rows(db, "patterns", run, question="q0")["variable"].to_list() == names[1:21]
