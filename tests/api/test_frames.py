"""A study as a dict, its tables as DataFrames, and `doxa.plan`."""

import copy
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import doxa as library
from doxa.planning.given_study import given_study
from doxa.planning.preparation import prepare
from doxa.studies.config.study_file import load_study
from tests.hosted.server import Server
from tests.report.studies import SCRIPT
from tests.surveys import hosted, people, write_study

MODELS = {"m": {"api": "openai", "model": "m", "price": {"input": 1, "output": 1}}}
ANSWERS = {"vote": ["Lee", "Moss", "Lee", "Moss"]}


@pytest.fixture(autouse=True)
def folder(doxa, monkeypatch):
    monkeypatch.chdir(doxa.folder)
    return doxa.folder


def study(x=None, **keys):
    variables = {"x": x or {}, "vote": {"question": "Who?"}}
    design = {"persona": ["x"], "ask": ["vote"]}
    return {"variables": variables, "design": design, "models": MODELS} | keys


def prepared(keys, data=None):
    with given_study(keys, data) as (path, document):
        return prepare(load_study(path, document), path)


def seen(keys, data):
    bundle = prepared(keys, data)
    return bundle.inputs["rows"]["x"].to_list(), bundle.prepared.measures["x"].options


@pytest.mark.parametrize(
    "cells",
    [
        [1.0, np.nan, 2.5, 1e-7],
        pd.array([1, pd.NA, 2, 2**53 + 1], "Int64"),
        pd.array([1.5, None, 2, 3], "double[pyarrow]"),
        pd.arrays.SparseArray([1, np.nan, 2, 3]),
        np.array([0.1, 0.2, 0.3, np.nan], np.float32),
        ["a", None, np.nan, "b"],
        pd.array(["a", pd.NA, 3, pd.NaT], object),
        [True, False, True, True],
        pd.array([True, None, False, True], "boolean"),
        pd.to_datetime(["2020-01-31", None, "2021-02-01", "2020-01-31"]),
        pd.Categorical(["10-19", "3-9", None, "3-9"]),
        pd.cut([1, 5, 12, 20], [0, 2, 10, 20]),
    ],
    ids=lambda cells: str(pd.Series(cells).dtype),
)
def test_a_pandas_frame_reads_as_its_file_does(cells):
    frame = pd.DataFrame({"x": cells} | ANSWERS)
    frame.to_csv("people.csv", index=False)
    assert prepared(study(), frame).identity == prepared(study(), "people.csv").identity


@pytest.mark.parametrize(
    "cells",
    [
        [1.0, float("nan"), None, 2.5],
        [True, None, False, True],
        pl.Series([*"baab"], dtype=pl.Categorical),
    ],
)
def test_a_polars_frame_reads_as_its_file_does(cells):
    frame = pl.DataFrame({"x": cells} | ANSWERS)
    frame.write_parquet("people.parquet")
    from_file = prepared(study(), Path("people.parquet")).identity
    assert (
        prepared(study(), frame).identity == prepared(study(), frame.lazy()).identity == from_file
    )


def test_categories_keep_their_order():
    order, cells = ("low", "mid", "high", "top"), ["high", "low", None, "mid"]
    for frame in (
        pd.DataFrame({"x": pd.Categorical(cells, order)} | ANSWERS),
        pl.DataFrame({"x": pl.Series(cells, dtype=pl.Enum(order))} | ANSWERS),
    ):
        assert seen(study(), frame) == (cells, order)
    bands = pd.DataFrame({"x": pd.cut([5, 1, 99, 1], [0, 2, 10])} | ANSWERS)
    assert seen(study(), bands) == (["(2, 10]", "(0, 2]", None, "(0, 2]"], ("(0, 2]", "(2, 10]"))


def test_an_index_and_odd_names_are_columns():
    frame = pd.DataFrame({0: [1, 2, 3, 4], ("a", "b"): [*"uvvu"]} | ANSWERS)
    frame.index = pd.Index([7, 5, 9, 8], name="case")
    bundle = prepared(study({"column": 0}, data={"id": "case", "where": "a_b = 'u'"}), frame)
    assert bundle.inputs["rows"].select("_unit", "x").rows() == [("7", 1), ("8", 4)]


def test_a_dict_may_hold_what_python_users_have_at_hand():
    frame = pd.DataFrame({"x": [1, 2, 9, 1], "yes": [True, False, True, True]} | ANSWERS)
    keys = study(
        {
            "values": {np.int64(1): np.str_("one"), 2.0: "two"},
            "missing": np.array([9]),
            "says": None,
        },
        seed=np.int32(4),
        budget=np.float32(0.1),
        design={"persona": ("x",), "ask": frame.columns[2:], "examples": range(2)},
        data={"path": frame},
    )
    assert seen(keys, None) == (["one", "two", None, "one"], ("one", "two"))
    made = prepared(keys).prepared.study
    assert (made.seed, made.budget, made.design.examples) == (4, 0.1, (0, 1))
    flags = study({"column": "yes", "values": {True: "y", False: "n"}})
    before = copy.deepcopy(flags)
    assert seen(flags, frame)[0] == [*"ynyy"] and flags == before


def test_any_table_may_be_a_frame():
    frame = pl.DataFrame({"id": [1, 2, 3, 4], "said": ["Lee"] * 4} | ANSWERS)
    more = pl.DataFrame({"id": [4, 3, 2, 1], "x": [*"bbaa"]})
    margins = pd.DataFrame({"variable": "x", "value": ["a", "b"], "share": [0.75, 0.25]})
    keys = study(
        data={"id": "id", "join": [more], "margins": margins},
        models={"old": {"recorded": frame, "columns": {"vote": "said"}}},
    )
    bundle = prepared(keys, frame)
    assert bundle.inputs["rows"]["_weight"].to_list() == pytest.approx([1.5, 1.5, 0.5, 0.5])
    assert bundle.inputs["recorded:old"]["text"].to_list() == ["Lee"] * 4
    poll = pl.DataFrame({"question": "Ban it?", "option": ["Yes", "No"], "count": [410, 590]})
    assert library.plan({"data": {"shares": poll}, "models": MODELS}).requests > 0


FRAME = pd.DataFrame({"x": [1, 2, 3, 4]} | ANSWERS)
ENDLESS = {}
ENDLESS["data"] = ENDLESS


@pytest.mark.parametrize(
    ("keys", "data", "message"),
    [
        (
            study({"colum": "x"}),
            FRAME,
            '^variables.x.colum: there is no such key. Did you mean "column"',
        ),
        (study({"column": "vot"}), FRAME, r'^variables.x.column: the DataFrame has no .*"vote"\?$'),
        (study({"values": {"a", "b"}}), FRAME, "^variables.x.values: .* not a set"),
        (study({"missing": [None]}), FRAME, "^variables.x.missing: .* not None"),
        (study({"values": FRAME["vote"]}), FRAME, "^variables.x.values: a Series"),
        (study({"values": {1: "a", "1": "b"}}), FRAME, "^variables.x.values: a key is given twice"),
        (study(budget=FRAME), FRAME, "^budget: this cannot be a DataFrame"),
        (study(), FRAME[:0], "the DataFrame has a header but no rows"),
        (study(), pl.DataFrame(), "the DataFrame has no columns"),
        (study(), FRAME.to_numpy(), "^data is a Polars or pandas DataFrame"),
        (study(), None, "^data: this is required"),
        (FRAME, study(), "^A study is a dict"),
        (ENDLESS, None, "nested too deeply"),
    ],
)
def test_a_fault_is_named_by_its_key(keys, data, message):
    with pytest.raises(library.InputError, match=message):
        library.plan(keys, data)


def test_a_plan_has_its_figures_and_starts_nothing(doxa):
    frame = pd.DataFrame({"x": [SCRIPT, "b\x1b[2J", "b\x1b[2J", SCRIPT]} | ANSWERS)
    plan = library.plan(study(), frame)
    assert plan.requests == plan.new_requests == plan.models["requests"].item() >= 4
    assert 0 < plan.cost.low <= plan.cost.high == plan.models["cost_high"].item()
    assert "Who?" in plan.prompt and "Data: the DataFrame" in repr(plan)
    assert "\x1b" not in repr(plan) and SCRIPT not in plan._repr_html_()
    assert library.plan(study(models={"m": {"api": "openai", "model": "m"}}), frame).cost is None
    assert not doxa.home.database.exists()


def test_a_frame_reuses_a_files_replies_and_a_dict_has_a_history(doxa, folder):
    frame = people(12).to_pandas()
    with Server() as server:
        model = hosted(server, price={"input": 1, "output": 1})
        path = write_study(folder, model, rows=12, answer="text")
        keys = tomllib.loads(path.read_text())
        assert library.run(path).number == library.run(path, frame).number == 1
        assert library.plan(keys, frame).new_requests == 0
        named = [library.run(keys | {"name": name}, data=frame).number for name in "aab"]
        assert named == [2, 2, 3]
        # An edit is the same study, and another name is another.
        edited = library.run(keys | {"name": "a", "data": {"id": ["id", "age"]}}, frame)
        assert sum("vote for" in asked.prompt for asked in server.answered) == 12
        lineages = doxa.sql("select lineage from stored_runs() order by run")
        assert [row["lineage"] for row in lineages] == [1, 2, 3, 2]
        keys["models"]["m"] |= {"model": "dear", "price": {"input": 1e5, "output": 1e5}}
        with pytest.raises(library.InputError, match="yes=True"):
            library.run(keys, frame)
    assert "We read 12 rows from the DataFrame" in library.report(edited).read_text()
