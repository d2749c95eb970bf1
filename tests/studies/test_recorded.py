import re

import pandas as pd
import pyreadstat
import pytest

from doxa.errors import InputError
from doxa.planning.preparation import prepare, with_model_files
from doxa.studies.config.study_file import load_study
from tests.ratings import battery
from tests.studies.dialogues import conduct, trials
from tests.surveys import people, table

MODEL = '[models.r]\nrecorded = "replies.csv"'


@pytest.fixture
def load(make, tmp_path):
    def load(text):
        (tmp_path / "replies.csv").write_text(text)
        return make(MODEL).inputs["recorded:r"].rows()

    return load


def test_a_spreadsheets_spelling_gives_the_same_replies(load):
    clean = load("unit,question,option,probability\n101,vote,Lee,0.25\n101,vote,Moss,0.75\n")
    assert clean == [("101", "vote", "Lee", 0.25), ("101", "vote", "Moss", 0.75)]
    assert (
        load("Unit;Question;Option;Probability\n101,0;Vote.;LEE;0,25\n\n101;vote;2;0,75\n") == clean
    )


def test_replies_are_read_anew_when_their_codes_change_meaning(make, tmp_path):
    (tmp_path / "replies.csv").write_text("unit,question,option,probability\n101,vote,1,0.9\n")
    before, path = with_model_files(make(MODEL)), tmp_path / "study.toml"
    path.write_text(path.read_text().replace('1 = "Lee", 2 = "Moss"', '2 = "Lee", 1 = "Moss"'))
    after = with_model_files(prepare(load_study(path), path))
    assert before.prepared.source("r") != after.prepared.source("r")


def test_replies_that_name_no_arm_are_not_passed_off_as_each_arms(make, tmp_path):
    (tmp_path / "replies.csv").write_text("unit,question,text\n101,vote,Lee\n")
    assert not make(MODEL).prepared.cautions
    assert "name no arm" in make(MODEL + "\n[arms.a]\n[arms.b]").prepared.cautions[0]


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ("101,vote,Lea,0.5", 'data row 1: option "Lea" is none of Lee, Moss'),
        ("101,vote,Lee,0.5\n101,vote,Moss,50", 'data row 2: probability "50" is not a number'),
        ("101,vote,Lee,0.9\n101,vote,Moss,0.9", "add up to more than 1"),
        ("101,vote,Lee,0.1\n101,vote,Lee,0.1", 'data row 2: unit "101" is answered twice'),
        ("101,turnout,Lee,0.5", "has no row whose question is vote"),
        ("7,vote,Lee,0.5", "has no unit that the data has"),
    ],
)
def test_a_bad_row_is_named(load, rows, said):
    with pytest.raises(InputError, match=r"models\.r\.recorded: replies\.csv") as raised:
        load(f"unit,question,option,probability\n{rows}\n")
    assert said in str(raised.value)


@pytest.fixture
def scored(make, tmp_path):
    """The answers that a table gives, by unit and question, and the study's cautions."""

    def scored(text, more="", **design):
        (tmp_path / "replies.csv").write_text(text)
        bundle = make(f"{MODEL}\n{more}", **{"rows": 4} | design)
        return answers_of(bundle), bundle.prepared.cautions

    return scored


def answers_of(bundle):
    recording, found = bundle.recordings["r"], {}
    for trial in trials(bundle.task):
        _, (answer,) = conduct(
            bundle.task, trial, lambda ask: recording._reply(ask.request), bundle.traits("r")
        )
        found[trial.unit["_unit"], answer.question] = answer
    return dict(sorted(found.items()))


def said(answers, question="vote"):
    return [a.answer or a.value or a.status for (_, q), a in answers.items() if q == question]


def test_a_wide_table_of_codes_with_gaps(scored):
    text = "ID,Vote,age,notes\n101,2.0,35,x\n１０２,lee,NA,x\n103,#REF!,41,x\n999,1,50,x\n"
    answers, cautions = scored(text, ask=["vote", "age"], persona=["region"])
    assert said(answers) == ["Moss", "Lee", "missing", "missing"]
    assert said(answers, "age") == [35, "missing", 41, "missing"]
    assert answers["101", "vote"].read_by == "code"
    assert not cautions


def test_a_gap_is_not_asked_for(make, tmp_path):
    (tmp_path / "replies.csv").write_text("unit,question,text\n101,vote,Lee\n")
    bundle = make(MODEL, rows=2)
    absent = next(trial for trial in trials(bundle.task) if trial.unit["_unit"] == "102")
    asked, (answer,) = conduct(bundle.task, absent, traits=bundle.traits("r"))
    assert (asked, answer.status) == ([], "missing")


def test_in_a_long_table_an_empty_reply_is_the_models_and_an_unknown_code_is_unread(scored):
    rows = "101,vote,1\n102,vote,\n103,vote,7\n104,vote,NA\n"
    assert said(scored(f"unit,question,text\n{rows}")[0]) == [
        "Lee",
        "empty",
        "off_target",
        "missing",
    ]
    assert said(scored(f"unit,question,code\n{rows}")[0])[:2] == ["Lee", "missing"]


def variable(tmp_path, keys, cells, header="id,x", data="1,2,2,1", **design):
    """The answers to one question `x`, from the model's cells for units 1, 2 and so on."""
    (tmp_path / "people.csv").write_text(
        "id,x\n" + "".join(f"{n},{cell}\n" for n, cell in enumerate(data.split(","), 1))
    )
    middle = "x," * ("question" in header)
    rows = "".join(f"{n},{middle}{cell}\n" for n, cell in enumerate(cells.split(","), 1))
    (tmp_path / "replies.csv").write_text(f"{header}\n{rows}")
    (path := tmp_path / "x.toml").write_text(
        table("data", path="people.csv", id="id")
        + table("variables.x", **keys)
        + table("design", ask=["x"], **design)
        + MODEL
    )
    bundle = prepare(load_study(path), path)
    return said(answers_of(bundle), "x"), bundle.prepared.cautions


LONG = "unit,question,text"
CHILDREN = {"values": {1: "0", 2: "1", 3: "2"}}
BACKWARDS = {"values": {2: "low", 1: "high"}}


@pytest.mark.parametrize(
    ("keys", "cells", "header", "expected"),
    [
        (BACKWARDS, "1,2,1,2", LONG, ["high", "low", "high", "low"]),
        (
            BACKWARDS | {"missing": [9], "recode": {3: 1}},
            "3,9,.,2",
            "id,x",
            ["high", "missing", "missing", "low"],
        ),
        (
            {"range": [0, 100], "missing": [-9], "recode": {97: 100}},
            "97,-9,5,500",
            "id,x",
            [100, "missing", 5, "off_target"],
        ),
        (
            {"bands": {"young": [1, 1], "old": [2, 9]}},
            "1,7,old,10",
            "id,x",
            ["young", "old", "old", "off_target"],
        ),
        (CHILDREN, "1,2,3,1", LONG, ["0", "1", "2", "0"]),  # 3 can only be a code
        (CHILDREN, "1,2,0,1", "id,x", ["1", "2", "0", "1"]),  # 0 can only be a label
    ],
)
def test_codes_mean_what_they_mean_in_the_survey(tmp_path, keys, cells, header, expected):
    assert variable(tmp_path, keys, cells, header) == (expected, ())


def test_cells_that_could_be_codes_or_labels_are_not_read_silently(tmp_path):
    for header, expected in ((LONG, ["1", "2", "2", "1"]), ("id,x", ["0", "1", "1", "0"])):
        answers, (caution,) = variable(tmp_path, CHILDREN, "1,2,2,1", header)
        assert answers == expected
        assert f'"1" for x is read as "{expected[0]}"' in caution


def test_a_number_that_marks_an_option_is_no_code(tmp_path):
    prompt = "{% for o in options %}{{ loop.index }}. {{ o }} {% endfor %}"
    for design in ({"prompt": prompt}, {"labels": "numbers"}):
        answers, (caution,) = variable(tmp_path, BACKWARDS, "1,1,2,2", LONG, **design)
        assert answers == ["low", "low", "high", "high"]
        assert "in what order" in caution


def test_codes_go_by_the_value_labels_of_the_survey_file(tmp_path):
    people = pd.DataFrame({"id": [1, 2], "x": [5, 3]})
    labels = {"x": {3: "3. agree", 5: "5. disagree"}}
    pyreadstat.write_sav(people, str(tmp_path / "people.sav"), variable_value_labels=labels)
    (tmp_path / "replies.csv").write_text("id,x\n1,3\n2,5\n")
    (path := tmp_path / "x.toml").write_text(
        table("data", path="people.sav", id="id") + "[variables.x]\n[design]\nask = 'x'\n" + MODEL
    )
    assert said(answers_of(prepare(load_study(path), path)), "x") == ["agree", "disagree"]


def test_a_wide_table_of_probabilities_comes_before_peoples_own_column(scored):
    answers, _ = scored("id,vote,p_moss,P_Lee\n101,1,0.75,0.25\n102,1,,\n103,1,0.3,NA\n104,1,,1\n")
    assert answers["101", "vote"].probabilities == [0.25, 0.75]
    assert said(answers) == ["Moss", "missing", "missing", "Lee"]


def test_peoples_own_answers_are_never_taken_for_the_models(make):
    with pytest.raises(InputError, match="but people's own"):
        make('[models.r]\nrecorded = "study.csv"')
    bundle = make('[models.r]\nrecorded = "study.csv"\ncolumns = { vote = "party" }', rows=4)
    assert said(answers_of(bundle)) == [["Lee", "Moss"][party - 1] for party in people(4)["party"]]


def test_a_copy_of_peoples_own_answers_is_pointed_out(scored):
    (caution,) = scored(people(40).write_csv(), rows=40)[1]
    assert "people's own" in caution


SETUPS = "id,vote,set up\n101,1,small's\n101,2,large\n"


def test_one_of_several_models_is_picked_by_its_name_or_a_condition(scored):
    assert said(scored("id,vote,model\n101,1,q\n101,2,R\n")[0])[0] == "Moss"
    with pytest.raises(InputError, match=r"where = .model = 'a'"):
        scored("id,vote,model\n101,1,a\n101,2,b\n")
    with pytest.raises(InputError, match="answered twice") as raised:
        scored(SETUPS)
    advised = re.search(r'where = ".*"', str(raised.value))[0]
    assert said(scored(SETUPS, advised)[0])[0] == "Lee"


@pytest.mark.parametrize(
    ("text", "more", "message"),
    [
        ("id,votes\n101,1\n", "", 'nor one for vote. Did you mean "votes"'),
        ("person,vote\n101,1\n", "", 'no column "unit"'),
        ("id,vote\n101,\n", "", "has no reply to vote"),
        ("id,v\n101,1\n", "columns = { vot = 'v' }", 'Did you mean "vote"'),
        (SETUPS, "where = 'vote = 3'", "no row of replies.csv meets"),
        ("unit,question,reply,answer\n101,vote,A,1\n", "", "Say which holds"),
        ("unit,question,status,answer,truth\n101,vote,ok,Lee,Lee\n", "", "Export the view"),
        (f"{LONG},shown\n101,vote,A,Lee|Lee\n", "", 'data row 1: shown "Lee|Lee" does not list'),
    ],
)
def test_a_table_that_cannot_be_scored_says_why(scored, text, more, message):
    with pytest.raises(InputError) as raised:
        scored(text, more)
    assert message in str(raised.value)


def test_letters_go_by_the_order_shown(scored):
    answers, cautions = scored(
        f"{LONG},shown,prompt\n"
        '101,vote,A,"[""Moss"",""Lee""]",\n102,vote,A,1|2,\n'
        '103,vote,A,,"Who?\nA) Moss\nB) Lee"\n104,vote,Lee,,\n'
    )
    assert said(answers) == ["Moss", "Lee", "Moss", "Lee"]
    assert [answer.shown for answer in answers.values()] == [[2, 1], [1, 2], [2, 1], None]
    assert not cautions


def test_letters_with_no_order_are_not_scored_silently(scored):
    text = f"{LONG}\n101,vote,Lee\n102,vote,Answer: B\n"
    answers, (caution,) = scored(text)
    assert said(answers)[1] == "Moss"
    assert "order (Lee, Moss)" in caution
    assert not scored(text, counterbalance=False)[1]
    with pytest.raises(InputError, match=r"data row 1: .* an order of the options that Doxa drew"):
        scored(f"{LONG},trial,step,try\n101,vote,B,0,answer,1\n")


def test_an_export_gives_each_trial_the_reply_that_decided_it(scored):
    prompt = '"[{""role"":""user"",""content"":""Who?\\nA. Moss\\nB. Lee""}]"'
    rows = [
        # As Doxa 0.1.0 wrote it, with no `shown`. Try 3 is from before a retry with a higher cap.
        (101, "answer", 1, "09:00", "Well", "length", ""),
        (101, "answer", 3, "09:02", "B", "stop", ""),
        (101, "answer", 2, "10:00", "'- A", "stop", ""),
        (101, "why", 1, "10:01", "B", "stop", ""),
        (101, "check", 1, "10:02", "", "", "It was asked what it serves"),
        (102, "answer", 1, "09:00", "Hm", "stop", ""),
        (102, "answer", 2, "09:01", "", "", "The server is down"),
        (103, "life", 1, "09:00", "<think>Let me", "length", ""),
        (104, "answer", 1, "09:00", "", "", "The server is down"),
        (104, "answer", 1, "09:01", "Hm", "stop", ""),
        (104, "reader", 1, "09:02", "Lee", "stop", ""),
    ]
    lines = [f"{row[0]},vote,{prompt},{','.join(map(str, row))}\n" for row in rows]
    header = "unit,question,prompt,trial,step,try,sent_at,text,finish,error\n"
    answers, cautions = scored(header + "".join(lines))
    assert said(answers) == ["Moss", "missing", "truncated", "off_target"]
    assert not cautions


def test_rows_of_different_models_keep_their_names(load):
    rows = load(f"{LONG},model\n101,vote,Lee,old\n102,vote,Lee,new\n")
    assert [row[-1] for row in rows] == ["old", "new"]


def test_other_peoples_results_are_scored_as_they_come(tmp_path, reference):
    twins, spec = reference / "twins/2k", "JSON Persona - GPT4.1-mini"
    column, labels = "False Cons. self _1", dict(enumerate("vwxyz", 1))
    (path := tmp_path / "twins.toml").write_text(
        table("data", path=str(twins / "human.csv"), id="TWIN_ID")
        + table("variables.policy", column=column, values=labels)
        + table("design", ask="policy")
        + table("models.r", recorded=str(twins / "twins.csv.gz"), where=f"spec = '{spec}'")
    )
    given = pd.read_csv(twins / "twins.csv.gz").query("spec == @spec").set_index("TWIN_ID")[column]
    answers = answers_of(prepare(load_study(path), path))
    read = {int(unit): a.answer for (unit, _), a in answers.items() if a.status != "missing"}
    assert read == given.map(labels).to_dict()
    assert (len(read), len(answers)) == (1000, 2058)


def test_a_wide_table_of_ratings_has_gaps_item_by_item(tmp_path):
    cells = battery.load(battery.write_study(tmp_path, "")).units["_unit"]
    first, second, *_ = battery.ITEMS
    (tmp_path / "replies.csv").write_text(f'unit;{first};{second}\n"{cells[0]}";12,5;\n')
    path = battery.write_study(tmp_path, MODEL)
    bundle = prepare(load_study(path), path)
    trial = next(trial for trial in trials(bundle.task) if trial.unit["_unit"] == cells[0])
    reply = bundle.recordings["r"]._reply
    _, answers = conduct(bundle.task, trial, lambda ask: reply(ask.request), bundle.traits("r"))
    assert {a.question: a.value for a in answers if a.status != "missing"} == {first: 12.5}
    assert len(answers) == len(battery.ITEMS)
