import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from doxa.cli.init import init
from doxa.cli.variables import variables
from doxa.daemon.preparation import prepare
from doxa.errors import InputError
from doxa.studies import toml_text
from doxa.studies.presets import PRESETS
from doxa.studies.study_file import load_study
from tests.data.files import SAVERS, respondents, write_columns, write_gallup, write_images


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def drafted(data, *arguments, **options):
    """What `doxa plan` makes of the study that `doxa init` writes."""
    path = Path("study.toml")
    init(Path(data), *arguments, output=path, **options)
    return prepare(load_study(path), path)


def test_a_study_is_written_from_the_files_labels(doxa):
    SAVERS["survey.sav"](Path("survey.sav"), respondents())
    said = doxa("init", "survey.sav", "--persona", "AGE, region", "--ask", "vote", "--id", "id")
    assert '9 "Refused" taken as missing' in said.stdout
    study = tomllib.loads(Path("survey.toml").read_text("utf-8"))
    assert study["data"]["path"] == "survey.sav"
    assert study["variables"]["vote"]["values"] == {"1": "Left", "2": "Right"}
    assert [study["variables"][name]["missing"] for name in ("age", "vote")] == [[99], [9]]
    assert '9 "Refused"' in doxa("plan", "survey.toml").stdout


def test_the_models_section_works_once_its_marks_are_removed():
    SAVERS["plain.csv"](Path("s.csv"), respondents())
    init(Path("s.csv"))
    text = Path("s.toml").read_text("utf-8")
    for start in ("[models", "gguf", "api", "model ="):
        text = text.replace(f"\n# {start}", f"\n{start}")
    Path("s.toml").write_text(text, "utf-8")
    assert list(load_study(Path("s.toml")).models) == ["local", "hosted"]


def test_no_file_is_overwritten():
    SAVERS["plain.csv"](Path("s.csv"), respondents())
    Path("s.toml").write_text("mine")
    with pytest.raises(InputError, match="exists already"):
        init(Path("s.csv"))
    assert Path("s.toml").read_text() == "mine"


def test_any_column_name_and_text_make_a_valid_study():
    columns = {'_Q1 "a" {} #': ['x"\\', "{{ y }}"] * 4, "Q1 a": ["é = 1", "b"] * 4}
    bundle = drafted(write_columns(Path("s.csv"), **columns))
    found = {measure.column: set(measure.options) for measure in bundle.prepared.measures.values()}
    assert found == {name: set(cells) for name, cells in columns.items()}


@given(st.text())
def test_text_survives_toml(text):
    line = f"{toml_text.key(text)} = {toml_text.string(text)} {toml_text.comment(text)}"
    assert tomllib.loads(line) == {text: text}


def test_a_study_in_another_folder_finds_its_data():
    SAVERS["plain.csv"](Path("s.csv"), respondents())
    Path("studies").mkdir()
    init(Path("s.csv"), output=Path("studies/s.toml"))
    assert load_study(Path("studies/s.toml")).data.path == "../s.csv"


def test_variables_are_found_by_name_label_or_value(capsys):
    SAVERS["survey.sav"](Path("s.sav"), respondents())
    variables(Path("s.sav"), ["LEFT"])
    shown = capsys.readouterr().out
    assert 'likely missing: 9 "Refused"' in shown
    assert "1 of 6 columns" in shown
    variables(Path("s.sav"), ["regoin"])
    assert 'Did you mean "region"?' in capsys.readouterr().out


def test_help_names_every_preset(doxa):
    shown = "".join(doxa("init", "--help").stdout.split())
    assert [name for name in PRESETS if name not in shown] == []


def test_subgroups_and_the_sample_design_can_be_named(reference):
    design = {"weight": "WTSSALL", "strata": "vstrat", "cluster": "vpsu"}
    columns = {"persona": ["age"], "ask": ["happy"], "groups": ["Race,age"]}
    study = drafted(reference / "gss/GSS2018.dta", **columns, **design).prepared.study
    assert (study.design.persona, study.design.groups) == (("age",), (("race",), ("age",)))
    assert (study.data.weight, study.data.strata, study.data.cluster) == (
        "wtssall",
        "vstrat",
        "vpsu",
    )


def test_the_gss_counts_keep_their_top_codes_and_lose_their_other_codes(reference):
    names = ["age", "numwomen", "numorg", "chldidel", "sei10educ"]
    rows = drafted(reference / "gss/GSS2018.dta", persona=names, ask=["happy"]).inputs["rows"]
    # "89 or older", "989 or higher", 9997 "10000 or more", "seven+", and a percentage.
    assert rows.select(names).max().row(0) == (89, 989, 10_000, 7, 99.8)
    assert 99.0 in rows["sei10educ"]


def test_a_space_after_a_comma_is_explained(doxa):
    assert "no space after a comma" in doxa("init", "s.csv", "--ask", "a,", "b", code=2).stderr


def test_a_preset_on_another_file_says_what_that_lacks(capsys):
    SAVERS["plain.csv"](Path("s.csv"), respondents())
    init(Path("s.csv"), "anes-thermometers")
    assert "s.csv lacks the preset's columns VCF0101, " in capsys.readouterr().out
    write_images(Path("faces"), ["26_1_2_20170116.jpg"])
    init(Path("faces"), "utkface")
    assert "lacks" not in capsys.readouterr().out


def test_an_unknown_preset():
    with pytest.raises(InputError, match=r"Choose from: .*gss-profile"):
        init(Path(), "gss-profil")


def test_the_gallup_preset_has_the_papers_sixteen_features():
    arms = drafted(write_gallup(Path("g.dta")), "gallup-profile").prepared.study.arms
    assert (len(arms["low2high"].persona), len(arms["low2high"].ask)) == (7, 9)
    assert (len(arms["high2low"].persona), len(arms["high2low"].ask)) == (9, 7)
    assert len(arms) == 2 + 5


def test_both_gss_files_give_the_same_people(reference):
    stata = drafted(reference / "gss/GSS2018.dta", "gss-profile").inputs["rows"]
    Path("study.toml").unlink()
    text = drafted(reference / "gss/gss_2016_2018_extract.csv", "gss-profile").inputs["rows"]
    # Clusters are numbered, and income is cut, over each file's own rows.
    columns = [c for c in stata.columns if c not in ("_stratum", "_cluster", "income_level")]
    assert text.filter(year=2018).select(columns).equals(stata.select(columns))


@pytest.mark.parametrize(
    "name",
    [
        "formats/GSS2018_cp1252_subset.dta",
        "formats/better_sample_survey_masked.csv",
        "formats/gss_studentware.sav",
        "formats/nes1992_example.dta",
        "gss/GSS2018.dta",
        "gss/gss_2016_2018_extract.csv",
    ],
)
def test_real_files_give_a_study_with_no_option(reference, name):
    assert len(drafted(reference / name).task.trials) > 0
