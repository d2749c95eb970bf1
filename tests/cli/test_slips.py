"""The slips that a newcomer makes, and what each message tells them to do."""

from pathlib import Path

import pytest

from doxa.errors import InputError
from doxa.planning.preparation import prepare
from doxa.studies.config.study_file import load_study
from tests.surveys import table, write_study

STUDY = """
[data]
path = "s.csv"
[variables.age]
[variables.vote]
[design]
persona = ["age"]
ask = ["vote"]
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("added", "advice"),
    [
        ('gguf = "demo"', "It belongs under a [models.NAME] line."),
        ("sample = 20", "It belongs under [data]."),
        ('[models.m]\ngguf = "demo"\nbudget = 5', "It belongs at the top of the file"),
        ('[models.m]\ngguf = "demo"\nrpm = 5', "Choose from: temperature"),
        ('[models.gpt-4.1]\napi = "openai"', "A name with a dot in it needs quotes"),
        ('groups = ["race"]', "add that table"),
    ],
)
def test_a_line_added_at_the_end(added, advice):
    Path("s.toml").write_text(STUDY + added)
    with pytest.raises(InputError) as raised:
        load_study(Path("s.toml"))
    assert advice in str(raised.value)


def test_a_study_named_without_its_ending():
    Path("vote.toml").write_text(STUDY)
    with pytest.raises(InputError, match=r'Did you mean "vote\.toml"'):
        load_study(Path("vote"))


@pytest.mark.parametrize("content", [b"age,vote\n30,1\n", b"\x92\x00"])
def test_the_data_in_place_of_the_study(content):
    Path("s.dta").write_bytes(content)
    with pytest.raises(InputError, match=r"`doxa init s\.dta` writes one"):
        load_study(Path("s.dta"))


def test_options_that_a_hosted_model_cannot_part():
    model = table("models.m", api="openai", model="m")
    design = {"style": "first_person", "answer": "probabilities"}
    path = write_study(Path(), model, persona=["age"], ask=["vote", "party"], groups=[], **design)
    with pytest.raises(InputError, match=r'variables\.party, for models\.m: .*"a Red" begin alike'):
        prepare(load_study(path), path)
