import pytest

from doxa.daemon.preparation import prepare, with_model_files
from doxa.errors import InputError
from doxa.studies.study_file import load_study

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
