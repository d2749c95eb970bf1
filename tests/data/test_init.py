import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from doxa.adapters import clip
from doxa.cli.init import init
from doxa.cli.plan import plan
from doxa.cli.variables import variables
from doxa.errors import InputError
from doxa.planning.preparation import prepare
from doxa.studies.config import toml_text
from doxa.studies.config.study_file import load_study
from doxa.studies.data.placeholders import placeholders, refuse_placeholders
from doxa.studies.presets import PRESETS
from tests.data.files import (
    SAVERS,
    qualtrics,
    respondents,
    write_columns,
    write_gallup,
    write_images,
)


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


@pytest.mark.parametrize(
    "status",
    [
        ["0", "1", "2", "", "0", "8"],
        ["IP Address", "Survey Preview", "Survey Test", "", "Imported", "Spam"],
    ],
)
def test_qualtrics_previews_are_no_respondents(status, capsys):
    columns = [("ResponseId", "Response ID", list("abcdef")), ("Status", "Response Type", status)]
    columns += [("sex", "Sex", ["man", "woman"] * 3), ("Q1", "Do you vote?", ["yes", "no"] * 3)]
    drafted(qualtrics(Path("s.csv"), *columns), persona=["sex"], ask=["Q1"])
    assert "previews, tests or spam, by Status: 3 rows" in capsys.readouterr().out
    plan(Path("study.toml"))
    assert "3 rows kept" in capsys.readouterr().out


def test_weights_that_were_not_named_are_pointed_out(capsys):
    write_columns(Path("s.csv"), sex=["man", "woman"] * 3, vote=["a", "b"] * 3, wgt=[1, 2] * 3)
    init(Path("s.csv"))
    assert "The study is unweighted" in capsys.readouterr().out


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
    for value in (text, [text], {text: text}):
        assert tomllib.loads(toml_text.line(text, value, text)) == {text: value}


@pytest.mark.parametrize("has_clip", [True, False])
def test_a_preset_keeps_its_comments_and_takes_any_column_name(monkeypatch, has_clip):
    monkeypatch.setattr(clip, "is_installed", lambda: has_clip)
    name = 'a "b" \\1 \x1b #'
    path = write_columns(Path("s.csv"), **{name: ["20_0_0_1.jpg"], "other": [1]})
    init(path, "utkface", encoding="utf-8", output=Path("my faces.toml"))
    text = Path("my faces.toml").read_text("utf-8")
    study = tomllib.loads(text)
    assert study["name"] == "my faces"
    assert [study["data"][key] for key in ("image", "id", "encoding")] == [name, name, "utf-8"]
    assert ("fallback" in study["design"], '# fallback = "clip"' in text) == (
        has_clip,
        not has_clip,
    )
    assert "reask = 4  # five tries in all\n" in text
    assert "# mmproj" in text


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


PRIVATE = {
    "IPAddress": ["10.100.100.101", "10.100.100.102"],
    "Q7": ["ann@example.org", "bob@example.org"],
    "Q8": ["2001:db8::7334", "2001:db8::7335"],
    "Q9": ["12 Elm Street", "Hauptstraße 5"],
    "Q10": ["47.3769 8.5417", "46.9480 7.4474"],
    "RecipientFirstName": ["Annika", "Bartek"],
    "Please tell us your last name, for the prize draw": ["Okafor", "Larsen"],
    "LocationLatitude": ["47.3769", "46.9481"],
    "workerId": ["AXKQW", "BZRTP"],
    "Nachname": ["Huber", "Meier"],
}


def test_nothing_that_identifies_a_person_is_picked_or_printed(capsys):
    columns = {name: cells * 4 for name, cells in PRIVATE.items()}
    columns["Q11"] = [f"Person {letter}" for letter in "abcdefgh"]
    path = write_columns(Path("s.csv"), **columns, sex=["f", "m"] * 4, car=["Yes", "No"] * 4)
    design = drafted(path).prepared.study.design
    assert (design.persona, design.ask) == (("sex",), ("car",))
    init(path, persona=list(columns), ask=["car"], output=Path("named.toml"))
    shown = (
        capsys.readouterr().out + Path("study.toml").read_text() + Path("named.toml").read_text()
    )
    assert [cell for cells in columns.values() for cell in cells if cell in shown] == []
    assert "range" not in shown


@pytest.mark.parametrize(
    "records",
    [
        ["Submission id", "Status", "Reviewed at", "Completion code", "Total approvals"],
        ["redcap_event_name", "redcap_repeat_instrument", "intake_complete"],
        ["start", "today", "deviceid", "_validation_status", "ReviewState", "FormVersion"],
        ["Collector ID", "Custom Data 1", "DistributionChannel", "UserLanguage", "Timestamp"],
    ],
)
def test_a_platforms_own_columns_are_not_picked(records):
    columns = {
        name: ["a", "b"] * 3 for name in (*records, "What is your gender?", "Student status")
    }
    design = drafted(write_columns(Path("s.csv"), **columns)).prepared.study.design
    assert (design.persona, design.ask) == (("What_is_your_gender",), ("Student_status",))


def test_marks_for_withheld_data_and_slips_go_under_missing():
    ages = [*range(20, 50), "CONSENT_REVOKED", "forty"]
    jobs = [*["Yes", "No"] * 15, "CONSENT_REVOKED", "DATA_EXPIRED"]
    path = write_columns(Path("s.csv"), Age=ages, **{"At work, or not?": jobs})
    variables = drafted(path, persona=["Age"], ask=["At work, or not?"]).prepared.study.variables
    assert [variable.missing for variable in variables.values()] == [
        ("CONSENT_REVOKED", "forty"),
        ("CONSENT_REVOKED", "DATA_EXPIRED"),
    ]


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"id": [1, 2], "email": ["a@b.org", "c@d.org"]}, {}, 'in place of "COLUMN"'),
        ({"a": [1, 2], "b": ["", ""]}, {"persona": ["a"], "ask": ["b"]}, "no row has an answer"),
    ],
)
def test_a_study_is_written_even_where_it_cannot_be_finished(columns, options, message):
    with pytest.raises(InputError, match=message):
        drafted(write_columns(Path("s.csv"), **columns), **options)
    assert "# FILL IN" in Path("study.toml").read_text()


def to_fill_in(*edits, more=""):
    path, text = Path("edited.toml"), Path("study.toml").read_text()
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    path.write_text(text + more)
    prepared = prepare(load_study(path), path).prepared
    return [line.partition(":")[0] for line in placeholders(prepared.study, prepared.measures)]


def test_placeholders_are_refused_until_each_is_filled_in():
    path = write_columns(Path("s.csv"), Q1=[1, 2] * 3, Q23=[2, 3, 3] * 2)
    prepared = drafted(path, persona=["Q1"], ask=["Q23"]).prepared
    with pytest.raises(InputError, match=r'(?s)"Q23\?" is only .* options 2, 3 are only codes'):
        refuse_placeholders(prepared.study, prepared.measures)
    persona = ('says = "Q1: {}."', 'says = "I have {} cars."')
    question = ('question = "Q23?"', 'question = "Do you cycle?"')
    values = ('2 = "2", 3 = "3"', '2 = "Yes", 3 = "No"')
    assert to_fill_in(question, values) == ["variables.Q1.says", "variables.Q1.values"]
    assert to_fill_in(persona, question) == ["variables.Q23.values"]
    assert to_fill_in(persona, values) == ["variables.Q23.question"]
    assert to_fill_in(persona, question, values) == []
    for own in ("How many bicycles have you?", "Rate it from 2 to 3."):
        assert to_fill_in(persona, (question[0], f'question = "{own}"')) == []
    hosted = '[models.m]\napi = "openai"\nmodel = "NAME"'
    assert to_fill_in(persona, question, values, more=hosted) == ["models.m.model"]


def test_plan_lists_the_placeholders_and_run_refuses_them(doxa):
    write_columns(Path("s.csv"), sex=["f", "m"] * 3, Q23=[2, 3, 3] * 2)
    init(Path("s.csv"))
    with Path("s.toml").open("a") as study:
        study.write('[models.local]\ngguf = "absent.gguf"\n')
    planned = " ".join(doxa("plan", "s.toml").stdout.split())
    assert "read as UTF-8 text, with commas" in planned
    refused = " ".join(doxa("run", "s.toml", code=2).stderr.split())
    for said in (planned, refused):
        assert 'variables.Q23.question: "Q23?" is only the column\'s name' in said


def test_no_wording_is_needed_where_no_model_sees_it():
    drafted(write_columns(Path("s.csv"), Q1=[1, 2], Q23=[2, 3]), persona=["Q1"], ask=["Q23"])
    write_columns(Path("r.csv"), unit=[1, 2], question=["Q23"] * 2, text=[2, 3])
    assert to_fill_in(more='[models.m]\nrecorded = "r.csv"') == []
    assert to_fill_in(("[design]", '[design]\nprompt = "In class {{ Q1 }}, 2 or 3?"')) == []


def test_a_numeric_export_needs_words_for_its_codes():
    age, boxes = ("Q1", "How old are you?", [1, 2] * 2), ("Q2", "How?", [1, "1,2", 2, 1])
    bundle = drafted(qualtrics(Path("s.csv"), age, boxes), persona=["Q1"], ask=["Q2"])
    assert bundle.prepared.measures["Q2"].options == ("1", "2")
    assert bundle.inputs["rows"]["Q2"].to_list() == ["1", "1; 2", "2", "1"]
    assert to_fill_in() == ["variables.Q2.values", "variables.Q1.values"]


def test_an_ordered_factor_is_a_scale_and_a_postcode_reaches_the_prompt(capsys):
    data = Path(__file__).with_name("r") / "people.rds"
    trust = drafted(data, persona=["zip"], ask=["trust"]).prepared.measures["trust"]
    assert (trust.options, trust.ordered) == (("low", "middling", "high"), True)
    Path("study.toml").write_text(
        Path("study.toml").read_text().replace("sample = 200", "where = 'id = 1'")
    )
    plan(Path("study.toml"))
    assert "Zip: 02124." in capsys.readouterr().out


def test_a_preset_finds_a_label_files_own_column_of_images(capsys):
    names = [f"2{n}_0_0_2020{n}.jpg" for n in range(3)]
    path = write_columns(Path("s.csv"), filename=names, database=["utk"] * 3)
    init(path, "utkface")
    assert "None of its images is in" in capsys.readouterr().out
    write_images(Path("faces"), names)
    assert drafted(path, "utkface").inputs["rows"]["_unit"].to_list() == names
    init(write_columns(Path("t.csv"), a=[1], b=[2]), "cacd")
    assert "lacks the preset's columns file" in capsys.readouterr().out


@pytest.mark.parametrize("value", ['"a\\u001b"', "true", '[1.5, "a", { b = [] }]', "2020-01-02"])
def test_a_faulty_value_is_quoted_as_the_study_spells_it(value):
    init(write_columns(Path("s.csv"), sex=["f", "m"] * 3, car=["Yes", "No"] * 3))
    text = Path("s.toml").read_text().replace("[design]", f"[design]\nsystem = [{value}]")
    Path("s.toml").write_text(text)
    with pytest.raises(InputError) as raised:
        load_study(Path("s.toml"))
    assert str(raised.value).endswith(f"(it is [{value}]).")


def test_an_api_key_in_a_list_of_models_is_not_printed():
    init(write_columns(Path("s.csv"), sex=["f", "m"] * 3, car=["Yes", "No"] * 3))
    with Path("s.toml").open("a") as study:
        study.write('[[models]]\napi = "openai"\nkey = "made-up"\n')
    with pytest.raises(InputError, match=r"models: it should be a table\.$"):
        load_study(Path("s.toml"))
