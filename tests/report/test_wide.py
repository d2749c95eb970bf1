"""A row for each respondent. Stata's files are read back by pandas, and SPSS's also by R."""

import re
import shutil
import subprocess
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.io.stata import StataMissingValue, StataReader

import doxa as library
from doxa.errors import InputError
from doxa.planning.preparation import prepare
from doxa.planning.tables import create_run
from doxa.sql import records
from doxa.sql.database import connect
from doxa.studies.config.study_file import load_study
from doxa.wide import labelled, table
from doxa.wide.column import NO_ANSWER, Column
from doxa.wide.files import as_frame, save
from doxa.wide.names import fitted_label, fitted_options, free_name, in_bytes
from tests.experiments.studies import FRAME, RATING, prepared
from tests.questionnaires import studies as questionnaires
from tests.studies.dialogues import trials
from tests.surveys import table as keys

MODELS = keys("models.m", api="openai", model="m") + keys(
    'models."gpt-4.1"', api="openai", model="n"
)
SIZE = 60
PEOPLE = {
    "case": np.arange(SIZE) + 123_456_789_000,
    "w": np.linspace(0.5, 2, SIZE),
    "party": np.resize([5, -1, 7], SIZE),
    "vote": np.resize([-91, 2, 2, 2, 9], SIZE),
    "y": np.arange(SIZE) - 30,
    "frame": np.resize(["control", "gain", "loss", "gain"], SIZE),
    "person": np.arange(SIZE) // 2,
}
VARIABLES = {
    "party": {"values": {"7": "=Red()", "5": "Blue", "-1": "東京" * 50}},
    "vote": {"values": {"2": "Moss", "-91": "Lee"}, "question": "Who?", "label": "Vote " * 40},
    "y": RATING,
}


@pytest.fixture(scope="module")
def db():
    with connect(None) as connection:
        yield connection


def exported(db, bundle, statuses=("ok",)):
    """The table of a run whose models answer by lot, and that run's view `answers`."""
    task, run, lots = bundle.task, records.next_run(db), np.random.default_rng(0)
    create_run(db, run, 0, bundle)
    inputs = bundle.packed().inputs.items()
    records.append(db, "inputs", [{"run": run, "name": n, "parquet": p} for n, p in inputs])
    rows = []
    for model in bundle.prepared.study.studied:
        for trial in trials(task):
            for question in task.questions(trial):
                row = {"run": run, "model": model, "trial": trial.number, "repeat": trial.repeat}
                row |= {"condition": trial.condition.number, "unit": trial.unit["_unit"]}
                row |= {"question": question, "variant": task.variant(trial)}
                row |= {"status": str(lots.choice(statuses))}
                row |= dict.fromkeys(("answer", "value", "probabilities"))
                if row["status"] == "ok" and (options := task.measures[question].options):
                    row["probabilities"] = lots.dirichlet([1] * len(options)).tolist()
                    row["answer"] = options[np.argmax(row["probabilities"])]
                elif row["status"] == "ok":
                    row["value"] = float(lots.integers(-200, 50))
                rows.append(row)
    records.append(db, "answers", rows)
    client = SimpleNamespace(sql=lambda text: db.sql(text).to_arrow_table())
    made = table.wide_table(client, SimpleNamespace(run=run, study="é" * 99, status="complete"))
    return made, client.sql(f"from answers where run = {run}").to_pylist(maps_as_pydicts="strict")


def by_id(made):
    return {str(row["id"]): row for row in as_frame(made).iter_rows(named=True)}


@pytest.fixture(scope="module")
def mixed(db, tmp_path_factory):
    """Two models, arms and repeats, with every kind of unusable reply."""
    folder, arms = tmp_path_factory.mktemp("wide"), '[arms.full]\n[arms.bare]\nask = ["vote"]\n'
    design = {"persona": ["party"], "ask": ["vote", "y"], "repeats": 2}
    data = {"id": "case", "weight": "w"}
    bundle = prepared(folder, PEOPLE, VARIABLES, data=data, rest=arms + MODELS, **design)
    made, answers = exported(db, bundle, ["ok"] * 6 + list(NO_ANSWER))
    for answer in answers:
        model = answer["model"].replace("-", "_").replace(".", "_")
        answer["column"] = "{question}_{0}_{arm}_r{repeat}".format(model, **answer)
    return SimpleNamespace(table=made, answers=answers, folder=folder)


def test_a_frame_has_each_answer_with_its_code_label_and_status(mixed):
    rows = by_id(mixed.table)
    assert list(rows) == [str(case) for case in PEOPLE["case"]]
    assert [row["party"] for row in rows.values()] == PEOPLE["party"].tolist()
    for answer in mixed.answers:
        row, name = rows[answer["unit"]], answer["column"]
        assert (row[f"{name}_status"], row["weight"]) == (answer["status"], answer["weight"])
        if answer["question"] == "y":
            assert (row[name], row["y"]) == (answer["value"], answer["true_value"])
            continue
        assert (row[f"{name}_label"], row["vote_label"]) == (answer["answer"], answer["truth"])
        assert row[name] == {"Lee": -91, "Moss": 2, None: None}[answer["answer"]]
        shares = answer["probabilities"] or {"Lee": None, "Moss": None}
        assert {"Lee": row[f"{name}_pm91"], "Moss": row[f"{name}_p2"]} == shares
    # Whoever did not say how they voted was not asked.
    assert rows[str(PEOPLE["case"][4])]["vote_m_full_r1_status"] is None


def test_stata_has_labelled_missing_values(mixed):
    save(mixed.table, path := mixed.folder / "x.DTA")
    assert path.stat().st_mode & 0o777 == 0o600
    with StataReader(path) as reader:
        rows = reader.read(convert_categoricals=False, convert_missing=True).set_index("id")
        titles, sets = reader.variable_labels(), reader.value_labels()
        labels = {name: sets.get(own) for name, own in zip(titles, reader._lbllist, strict=True)}
    assert titles["vote_gpt_4_1_bare_r2"].startswith("gpt-4.1, arm bare, repeat 2, Vote Vote")
    assert max(map(len, titles.values())) <= 80
    assert labels["party"] == {7: "=Red()", 5: "Blue", -1: "東京" * 50}
    for answer in mixed.answers:
        cell, own = rows.loc[int(answer["unit"]), answer["column"]], labels[answer["column"]]
        if answer["status"] != "ok":
            place = list(NO_ANSWER).index(answer["status"])
            assert isinstance(cell, StataMissingValue) and cell.string == f".{'abcdef'[place]}"
            assert own[2_147_483_622 + place] == NO_ANSWER[answer["status"]]
        elif answer["question"] == "vote":
            assert own[cell] == answer["answer"]
        else:
            assert cell == answer["value"]
    plain = pd.read_stata(path)
    assert set(plain["vote_m_full_r1"].dropna()) == {"Lee", "Moss"}


def test_spss_has_missing_codes_below_every_real_one(mixed):
    save(mixed.table, path := mixed.folder / "x.sav")
    coded, meta = pyreadstat.read_sav(path, user_missing=True)
    coded, plain = coded.set_index("id"), pyreadstat.read_sav(path)[0].set_index("id")
    assert in_bytes(meta.variable_value_labels["party"][-1]) <= 120
    for answer in mixed.answers:
        place = int(answer["unit"]), answer["column"]
        said = meta.variable_value_labels[answer["column"]].get(coded.loc[place], coded.loc[place])
        assert said == (NO_ANSWER.get(answer["status"]) or answer["answer"] or answer["value"])
        assert np.isnan(plain.loc[place]) == (answer["status"] != "ok")


def test_r_reads_the_spss_file(mixed, tmp_path):
    rscript = shutil.which("Rscript")
    if not rscript or subprocess.run([rscript, "-e", "library(foreign)"]).returncode:
        pytest.skip("needs R with the package foreign")
    save(mixed.table, tmp_path / "x.sav")
    script = """d <- foreign::read.spss("x.sav", to.data.frame = TRUE, use.value.labels = FALSE)
        write.csv(d, "r.csv", na = "", row.names = FALSE)"""
    subprocess.run([rscript, "-e", script], cwd=tmp_path, check=True)
    read = pl.read_csv(tmp_path / "r.csv", infer_schema_length=None)
    expected = as_frame(mixed.table).select(read.columns)
    assert read.width == len(mixed.table.columns)
    np.testing.assert_allclose(read.to_numpy(), expected.to_numpy(), rtol=1e-13)


def test_csv_and_parquet_hold_the_frame_and_no_formula(mixed):
    frame = as_frame(mixed.table)
    for ending in ("csv", "parquet"):
        assert save(mixed.table, mixed.folder / f"x.{ending}") == frame.shape
    assert pl.read_parquet(mixed.folder / "x.parquet").rows() == frame.rows()
    cells = pl.read_csv(mixed.folder / "x.csv")
    assert cells["party_label"][2] == "'=Red()"
    assert cells.drop("party_label").rows() == frame.drop("party_label").rows()


def test_every_column_in_stata_keeps_its_name_and_its_own_labels(tmp_path):
    names = ["a" * 32, "b", "q11", *(f"c{number}" for number in range(9)), "q1"]
    codes = pl.Series([1], dtype=pl.Int32)
    columns = [Column((name,), (name,), codes, {1: f"of {name}"}) for name in names]
    save(table.WideTable("<varnames>", columns, []), tmp_path / "x.dta")
    assert pd.read_stata(tmp_path / "x.dta").iloc[0].to_dict() == {n: f"of {n}" for n in names}


def test_a_column_with_no_usable_reply_keeps_its_labels(db, tmp_path):
    bundle = prepared(tmp_path, PEOPLE, VARIABLES, persona=["party"], ask=["vote", "y"])
    made, _ = exported(db, bundle, ["refused"])
    for ending, read in (("dta", pyreadstat.read_dta), ("sav", pyreadstat.read_sav)):
        save(made, tmp_path / f"x.{ending}")
        rows, meta = read(tmp_path / f"x.{ending}")
        assert rows[["vote_m", "y_m"]].isna().all(axis=None)
        assert meta.variable_value_labels["vote_m"][-91] == "Lee"


def test_an_experiment_has_the_answer_under_the_treatment_seen_and_under_each(db, tmp_path):
    variables = VARIABLES | {"frame": FRAME}
    design = {"persona": ["party"], "ask": ["y"], "treatments": ["frame"]}
    made, answers = exported(
        db, prepared(tmp_path, PEOPLE, variables, top='vary = "standard"', **design)
    )
    rows = by_id(made)
    assert [row["frame_label"] for row in rows.values()] == PEOPLE["frame"].tolist()
    assert len(answers) == 3 * SIZE
    for answer in answers:
        row = rows[answer["unit"]]
        assert row[f"y_m_{answer['levels'].replace('=', '_')}"] == answer["value"]
        assert row["y_m"] == row[f"y_m_frame_{row['frame_label']}"]
    drawn = {(rows[answer["unit"]]["variant"], answer["variant"]) for answer in answers}
    assert len(drawn) == len({own for own, _ in drawn}) == 12


def test_crossed_variants_have_a_column_each(db, tmp_path):
    variables = VARIABLES | {"y": RATING | {"question": ["How much?", "How many?"]}}
    bundle = prepared(
        tmp_path, PEOPLE, variables, persona=["party"], ask=["y", "vote"], crossed=True
    )
    made, answers = exported(db, bundle)
    rows = by_id(made)
    for answer in answers:
        name = f"y_m_v{answer['variant']}" if answer["question"] == "y" else "vote_m_label"
        assert rows[answer["unit"]][name] == (answer["answer"] or answer["value"])


def test_a_conjoint_has_a_row_for_each_profile(db, tmp_path):
    data, design = {"cluster": "person", "choice_set": "person"}, {"profiles": ["A", "B"]}
    design |= {"persona": ["party"], "ask": ["y"], "treatments": ["frame"], "conjoint": True}
    bundle = prepared(tmp_path, PEOPLE, VARIABLES | {"frame": {}}, data=data, **design)
    made, answers = exported(db, bundle)
    rows = by_id(made)
    assert [row["choice_set"] for row in rows.values()] == PEOPLE["person"].tolist()
    assert len({(row["choice_set"], row["cluster"]) for row in rows.values()}) == SIZE // 2
    assert {a["unit"]: a["value"] for a in answers} == {id_: r["y_m"] for id_, r in rows.items()}


def test_boxes_scales_and_retests(db, tmp_path):
    variables = questionnaires.VARIABLES.replace("ordered", 'retest = "{column}_again"\nordered')
    bundle = questionnaires.prepared(
        tmp_path, questionnaires.SCALE + MODELS, variables=variables, ask=["trust", "news"]
    )
    made, answers = exported(db, bundle, ["ok"] * 9 + ["refused"])
    rows, people = by_id(made), questionnaires.people(40)
    assert [row["t1_retest"] for row in rows.values()] == people["t1_again"].to_list()
    ticks = people["news"].str.contains("2").cast(pl.Int32).to_list()
    assert [row["news_Radio"] for row in rows.values()] == ticks
    scores = [a for a in answers if (a["question"], a["model"]) == ("faith", "m")]
    assert {a["status"] for a in scores} == {"ok", "refused"}
    for a in scores:
        row = rows[a["unit"]]
        assert (row["faith"], row["faith_m"]) == (a["true_value"], a["value"])
    shown = questionnaires.prepared(tmp_path, MODELS, persona=["age", "news"])
    assert as_frame(exported(db, shown)[0])["news_Radio"].to_list() == ticks


def test_true_and_false_are_1_and_0(db, tmp_path):
    people, variables = PEOPLE | {"old": PEOPLE["y"] > 0}, VARIABLES | {"old": {}}
    made, _ = exported(db, prepared(tmp_path, people, variables, persona=["old"], ask=["y"]))
    assert as_frame(made)["old"].to_list() == people["old"].astype(int).tolist()


def test_a_new_question_is_marked(db, tmp_path):
    variables = VARIABLES | {"ban": {"new": True, "values": ["Yes", "No"], "question": "Ban it?"}}
    made, _ = exported(db, prepared(tmp_path, PEOPLE, variables, persona=["party"], ask=["ban"]))
    frame = as_frame(made)
    assert "ban" not in frame.columns and set(frame["ban_m_status"]) == {"not validated"}
    assert made.cautions == ["Not validated, since no person has answered: ban."]
    save(made, tmp_path / "x.sav")
    titles = pyreadstat.read_sav(tmp_path / "x.sav")[1].column_names_to_labels
    assert all(titles[name].startswith("NOT VALIDATED") for name in ("ban_m", "ban_m_p1"))


def test_codes_come_from_the_file_unless_they_are_ambiguous(db, tmp_path):
    codes = np.resize([10, 30, 20], SIZE)
    people = pd.DataFrame(dict.fromkeys(("own", "renamed", "merged", "weight"), codes))
    words = {name: {10: "low", 20: "mid", 30: "high", 40: "top"} for name in people}
    pyreadstat.write_sav(people, tmp_path / "s.sav", variable_value_labels=words)
    variables = {
        "own": {},
        "renamed": {"values": {"high": "H", "low": "L", "mid": "M"}},
        "merged": {"values": {"10": "low", "20": "more", "30": "more"}},
        "weight": {},
    }
    design = {"persona": ["renamed", "merged"], "ask": ["own"]}
    document = {"data": {"path": "s.sav"}, "variables": variables, "design": design}
    document["models"] = {"m": {"api": "openai", "model": "m"}}
    path = tmp_path / "s.toml"
    frame = as_frame(exported(db, prepare(load_study(path, document), path))[0])
    assert frame["own"].to_list() == frame["renamed"].to_list() == codes.tolist()
    assert frame["merged"][:3].to_list() == [1, 2, 2]
    assert "own_m_p40" in frame.columns
    assert (frame["weight"][0], frame["weight_2"][0]) == (1, 10)


def test_published_results_have_a_row_for_each_subgroup(db, tmp_path):
    rows = ["all,all,Yes,410", "all,all,No,590", "age,young,Yes,100", "age,young,No,300"]
    lines = ["question,group_by,group_value,option,count", *(f"ban?,{row}" for row in rows)]
    (tmp_path / "poll.csv").write_text("\n".join(lines))
    (path := tmp_path / "s.toml").write_text(keys("data", shares="poll.csv") + MODELS)
    frame = as_frame(exported(db, prepare(load_study(path), path))[0])
    found = frame.select("id", "age_label", "ban_p1", "ban_base").rows()
    assert found == [("all", None, 0.41, 1000), ("age-young", "young", 0.25, 400)]
    assert frame["ban_m_p1"].count() == 2


def test_limits_are_refused_and_leave_no_file(db, mixed, tmp_path, monkeypatch):
    monkeypatch.setattr(labelled.Stata, "max_columns", 10)
    with pytest.raises(InputError, match=r"past the limit of 10 for Stata"):
        save(mixed.table, tmp_path / "x.dta")

    def full_disk(_, path, **__):
        path.write_text("half")
        raise pyreadstat.ReadstatError("Unable to write data")

    monkeypatch.setattr(pyreadstat, "write_sav", full_disk)
    with pytest.raises(InputError, match="cannot be written"):
        save(mixed.table, tmp_path / "x.sav")
    assert not list(tmp_path.iterdir())
    bundle = prepared(tmp_path, PEOPLE, VARIABLES, persona=["party"], ask=["y"])
    whole = as_frame(exported(db, bundle)[0])
    monkeypatch.setattr(table, "PAGE_BYTES", 5000)
    assert as_frame(exported(db, bundle)[0]).equals(whole)
    monkeypatch.setattr(table, "MAX_CELLS", 59)
    with pytest.raises(InputError, match="--view answers"):
        exported(db, bundle)


WORDS = st.text() | st.sampled_from(["if", "ALL", "str12", "_n", "2x", "a" * 70, "A" * 70, "Größe"])


@given(st.lists(st.lists(WORDS, min_size=1, max_size=20), max_size=12))
def test_any_names_become_valid_and_distinct(columns):
    taken = set()
    names = [free_name(parts, taken, 32) for parts in columns * 2]
    assert len({name.lower() for name in names}) == len(names)
    assert all(re.fullmatch(r"[A-Za-z]\w{0,31}(?<!_)", name, re.ASCII) for name in names)
    assert not {"if", "ALL", "str12"}.intersection(names)


@given(st.lists(st.text(max_size=200), min_size=1, max_size=40))
def test_any_labels_fit_and_stay_distinct(texts):
    assert in_bytes(fitted_label(texts, 80, in_bytes)) <= 80
    labels = fitted_options(dict(enumerate("é" * 70 + text for text in texts)), 120, in_bytes)
    assert len(set(labels.values())) == len(texts)
    assert max(map(in_bytes, labels.values())) <= 120


def test_the_command_and_the_api_write_each_task(reported, tmp_path, monkeypatch):
    doxa, path = reported.doxa, tmp_path / "x.dta"
    assert "200 rows" in doxa("export", 1, "--output", path).stdout
    assert "--force" in doxa("export", 1, "--output", path, code=2).stderr
    people = pd.read_stata(path)
    assert people["id"][0] == "person-0000" and set(people["labelled"]) == {"no", "yes"}
    assert not [name for name in people if "baseline" in name]
    doxa("export", 2, "--wide", "--output", tmp_path)
    cells = pl.read_csv(tmp_path / "study-run-2.csv")
    assert sorted(cells["respondents"]) == list(range(1, 19))
    assert cells["cats_fake_examples_2_known_0"].count() == 18
    monkeypatch.setenv("DOXA_HOME", str(doxa.home.folder))
    faces = library.export("faces", tmp_path / "faces.sav")
    assert faces["image"][0] == "face-0.png"
    unread = faces.filter(hair_fake_plain_status="off_target")
    assert set(unread["hair_fake_plain_fallback_label"]) == {"fair"}
    assert unread["hair_fake_plain"].count() == 0
    with pytest.raises(InputError, match="force=True"):
        library.export("faces", tmp_path / "faces.sav")
