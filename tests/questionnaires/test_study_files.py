"""Batteries, patterns, ticks, joined files and retests, as a study file declares them."""

import polars as pl
import pytest

from doxa.errors import InputError
from doxa.planning.preparation import prepare
from doxa.studies.config.study_file import load_study
from doxa.studies.data.loading import load_survey
from doxa.studies.data.retests import later
from doxa.studies.init.drafting import Choices, draft_study
from tests.questionnaires.studies import SCALE, VARIABLES, people, prepared, write
from tests.studies.dialogues import conduct, trials
from tests.surveys import table

TICKS = ["TV; Papers, or magazines", "Radio", None, "TV; Radio"]


def lists(tmp_path, **keys):
    design = prepared(tmp_path, **keys).prepared.study.arms["main"]
    return " ".join(design.persona), " ".join(design.ask)


@pytest.mark.parametrize(
    ("persona", "ask", "wanted"),
    [
        ("all others", "t2", ("age party warmth news", "t2")),
        (["age", "trust"], "all others", ("age t1 t2 t3", "party warmth news")),
        (["all others", "!w*", "!party"], "news", ("age t1 t2 t3", "news")),
        (["party", "*a*"], ["T*", "!t3"], ("party age warmth", "t1 t2")),
    ],
)
def test_lists(tmp_path, persona, ask, wanted):
    assert lists(tmp_path, persona=persona, ask=ask) == wanted


def test_a_pattern_passes_over_columns_that_have_other_uses(tmp_path):
    variables = table("variables.trust", columns="t*", retest="{column}_again")
    variables += table("variables.news", several=True, values=[1, 2, 3])
    variables += table("variables.rest", columns="*")
    found = lists(tmp_path, variables=variables, persona="rest", data={"weight": "weight"})
    assert found == ("age party warmth", "t1 t2 t3")


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"ask": "x*"}, 'design.ask: no variable fits "x\\*"'),
        ({"persona": "all others", "ask": "all others"}, "only one of persona and ask"),
        ({"variables": VARIABLES.replace("On relying on {item},", "")}, "says needs {item}"),
        ({"variables": VARIABLES.replace("t3 =", "t9 =")}, 'trust.columns: .* no column "t9"'),
        ({"variables": VARIABLES + table("variables.t1")}, "name of another variable"),
        ({"variables": VARIABLES.replace(', 3 = "Papers, or magazines"', "")}, "no list of its"),
        ({"variables": VARIABLES + SCALE, "ask": ["t1", "t2"]}, 'scales.faith: .* Add "t3"'),
        ({"variables": VARIABLES.replace("ordered = true", "") + SCALE}, "set ordered = true"),
        ({"variables": VARIABLES + table("scales.age", items="trust")}, "name is taken"),
        ({"variables": VARIABLES + 'retest = "news"', "ask": "news"}, "column of the first"),
        ({"data": {"retest": "age > 50"}}, "agree with themselves"),
        ({"question_order": "listed"}, "needs an arm that sets together"),
    ],
)
def test_faults_are_named(tmp_path, keys, words):
    with pytest.raises(InputError, match=words):
        prepared(tmp_path, **keys)


def test_items_with_no_words_are_refused(tmp_path):
    block = table("variables.more", columns="t*_again", question="Do you trust")
    with pytest.raises(InputError, match='no label for "t1_again"'):
        prepared(tmp_path, variables=VARIABLES + block)


@pytest.mark.parametrize(
    "cells",
    [
        {"news": ["1,3", "2", None, "2;1"]},
        {"news": ["1 3", "2", "NA", "1|2"]},
        {"news": ["TV,Papers, or magazines", "radio", None, "TV;Radio"]},
        {"n1": [1, 0, None, 1], "n2": [0, 1, None, 1], "n3": [1, 0, None, 0]},
        {
            "n1": ["TV", None, None, "TV"],
            "n2": [None, "x", None, "x"],
            "n3": ["1", "NA", "NA", "NA"],
        },
        {
            "n1": ["Yes", "No", "-9", "Yes"],
            "n2": ["No", "Yes", "No", "Yes"],
            "n3": ["Yes", *["No"] * 3],
        },
    ],
)
def test_ticks_are_the_same_however_they_were_saved(tmp_path, cells):
    boxes = 'missing = [-9]\ncolumns = { n1 = "TV", n2 = "Radio", n3 = "Papers, or magazines" }'
    by_box = VARIABLES.replace(
        'values = { 1 = "TV", 2 = "Radio", 3 = "Papers, or magazines" }', boxes
    )
    variables = VARIABLES if "news" in cells else by_box
    rows = people(4).drop("news").hstack(pl.DataFrame(cells))
    rows.write_csv(tmp_path / "twin.csv")
    twin = table("models.twin", recorded="twin.csv")
    bundle = prepared(tmp_path, twin, rows=rows, variables=variables, ask="news")
    task = bundle.task
    assert task.units["news"].to_list() == TICKS
    assert task.units["news: Radio"].to_list() == ["not ticked", "ticked", None, "ticked"]
    # A recording in the same layout is read in the same way.
    for trial in trials(task):
        reply = lambda ask: bundle.recordings["twin"]._reply(ask.request)  # noqa: E731
        _, answers = conduct(task, trial, reply, bundle.traits("twin"))
        assert [a.answer for a in answers] == [trial.unit[a.question] for a in answers]


def test_other_codes_for_a_tick_must_be_named(tmp_path):
    block = table("variables.b", several=True, columns={"party": "Blue", "t1": "Low"})
    with pytest.raises(InputError, match=r"as in ticked = \[1\]"):
        prepared(tmp_path, variables=VARIABLES + block)
    units = prepared(tmp_path, variables=VARIABLES + block + "ticked = [1]", ask="b").task.units
    assert (units["b: Blue"] == "ticked").to_list() == (units["party"] == "Blue").to_list()


def test_joined_files_give_the_same_survey(tmp_path):
    rows = people(30)
    rows.select("id", "age", "party", t1="t1_again").reverse().write_csv(tmp_path / "more.csv")
    block = VARIABLES.replace(
        "[variables.trust]", "[variables.again]\ncolumn = 'more.t1'\n[variables.trust]"
    )
    joined = prepared(
        tmp_path, rows=rows.drop("age", "party"), data={"join": "more.csv"}, variables=block
    )
    assert joined.inputs["rows"].drop("again").equals(prepared(tmp_path, rows=rows).inputs["rows"])
    assert joined.inputs["rows"]["again"].to_list() == rows["t1_again"].to_list()
    pl.concat([rows, rows]).write_csv(tmp_path / "more.csv")
    with pytest.raises(InputError, match=r"data\.join|several rows for the id"):
        prepared(tmp_path, data={"join": "more.csv"})


def test_a_near_copy_in_the_persona_is_named(tmp_path):
    def leaks(rows=200, **keys):
        more = VARIABLES + table("variables.copy", **keys)
        return prepared(
            tmp_path, rows=rows, variables=more, persona=["age", "copy"]
        ).prepared.cautions

    values = {"values": {1: "disagree", 2: "unsure", 3: "agree"}, "ordered": True}
    (said,) = leaks(column="t1_again", question="Can you rely on courts ?", **values)
    assert "copy is worded like t1" in said
    (said,) = leaks(
        people(200).with_columns(t1_again=4 - pl.col("t1")), column="t1_again", **values
    )
    assert "copy is answered like t1" in said
    assert not leaks(column="t1_again", question="Can you rely on doctors?", **values)
    assert not leaks(column="t1_again", question="Can you rely on courts?", topic="trust", **values)


def drafted(tmp_path, choices):
    text = draft_study(tmp_path / "export.csv", tmp_path / "s.toml", choices, None, None).text
    (tmp_path / "s.toml").write_text(text)
    return text, prepare(load_study(tmp_path / "s.toml"), tmp_path / "s.toml").task


def test_init_writes_one_block_for_a_battery_and_for_boxes(tmp_path):
    rows, words = people(60), {1: "Not at all", 2: "Somewhat", 3: "A lot"}
    bodies = {"t1": "The courts", "t2": "The police", "t3": "The press"}
    items = {
        f"How much do you trust these? [{b}]": pl.col(t).replace_strict(words)
        for t, b in bodies.items()
    }
    boxes = {
        f"pets_{n}": pl.when(pl.col(f"t{n}_again") > 1).then(pl.lit(pet))
        for n, pet in enumerate(["Cat", "Dog", "Fish"], 1)
    }
    rows.select("age", **items, **boxes, news="news").write_csv(tmp_path / "export.csv")
    text, task = drafted(tmp_path, Choices())
    assert text.count("[variables.") == 2
    asked = [task.measures[name].question for name in task.design.ask]
    assert asked == [f"How much do you trust these? {body}" for body in bodies.values()]
    _, task = drafted(tmp_path, Choices(ask=["pets_*,news"], persona=["age"]))
    assert [task.measures[name].options for name in task.design.ask] == [
        ("Cat", "Dog", "Fish"),
        ("1", "2", "3"),
    ]


def test_two_ticks_are_never_a_decimal(tmp_path):
    block = table("variables.two", several=True, values=list(range(1, 13)))
    path = write(tmp_path, variables=block, persona=[], ask="two")
    (tmp_path / "people.csv").write_text("id;w;two\n1;0,5;1,10\n2;1,5;2,10\n3;1,2;3,4\n")
    assert prepare(load_study(path), path).task.units["two"].to_list() == ["1; 10", "2; 10", "3; 4"]
    (tmp_path / "people.csv").write_text("id,two\n1,2.1\n2,3.4\n")
    with pytest.raises(InputError, match=r"holds 2\.1 on row 1"):
        prepare(load_study(path), path)


@pytest.mark.parametrize("in_rows", [False, True])
def test_later_ticks_are_read_as_the_first_are(tmp_path, in_rows):
    """In a file with decimal commas, "2,10" could pass for 2.1."""
    first, again = ["2,10", "1", "3"], ["2,10", "2,10", "1"]
    columns = {"id": [1, 2, 3], "age": ["20,5", "30,25", "40,75"], "wave": 1, "news": first}
    rows = pl.DataFrame(columns | {"again": again})
    if in_rows:
        rows = pl.concat(
            [rows, rows.with_columns(news="again", wave=pl.lit(2, rows["wave"].dtype))]
        )
    rows.write_csv(tmp_path / "panel.csv", separator=";")
    data = {"where": "wave = 1", "retest": "wave = 2"} if in_rows else {}
    retest = {} if in_rows else {"retest": "again"}
    (path := tmp_path / "study.toml").write_text(
        table("data", path="panel.csv", id="id", **data)
        + table("variables.age", range=[0, 99])
        + table("variables.news", several=True, values=list(range(1, 11)), **retest)
        + table("design", persona="age", ask="news", answer="text")
    )
    survey = load_survey(load_study(path), tmp_path)
    assert survey.rows[later("news")].to_list() == ["2; 10", "2; 10", "1"]
