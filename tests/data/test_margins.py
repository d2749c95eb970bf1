import subprocess

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doxa.errors import InputError
from doxa.planning.preparation import prepare
from doxa.studies.config.study_file import load_study
from doxa.studies.data.margins import Margin
from doxa.studies.data.raking import raked
from doxa.studies.data.survey import WEIGHT
from tests.sql.gss import has_survey_package
from tests.surveys import people, table, write_study

HEADER = "variable,value,share\n"
REGION = "region,the north,0.2\nregion,the south,0.3\nregion,the west,0.5\n"
PARTY = "party,a Blue,0.65\nparty,a Red,0.35\n"
TAX = table("variables.tax", new=True, question="Raise the tax?", values=["Yes", "No"])
RAKE = """
suppressMessages(library(survey))
people <- read.csv("study.csv")
design <- svydesign(~1, weights = ~weight, data = people)
total <- sum(people$weight)
margins <- list(
    data.frame(region = 1:3, Freq = total * c(0.2, 0.3, 0.5)),
    data.frame(party = 1:2, Freq = total * c(0.65, 0.35))
)
raked <- rake(design, list(~region, ~party), margins, control = list(maxit = 100, epsilon = 1e-12))
cat(sprintf("%.12f", weights(raked)))
"""


def raked_study(folder, margins, rows=300, **data):
    (folder / "census.csv").write_text(margins)
    path = write_study(folder, rows=rows, data={"weight": "weight", "margins": "census.csv"} | data)
    return prepare(load_study(path), path)


def drawn_study(folder, margins, rest=TAX, ask=("tax",), **data):
    (folder / "census.csv").write_text(margins)
    (path := folder / "drawn.toml").write_text(
        table("data", margins="census.csv", **data)
        + "[variables.region]\n[variables.party]\n"
        + table("design", persona=["region", "party"], ask=list(ask))
        + rest
    )
    return prepare(load_study(path), path)


def shares(rows, *names):
    totals = rows.group_by(names).agg(pl.col(WEIGHT).sum() / rows[WEIGHT].sum())
    return {" x ".join(row[:-1]): row[-1] for row in totals.rows()}


@pytest.mark.skipif(not has_survey_package(), reason="needs R with the package survey")
def test_raked_weights_equal_those_of_r(tmp_path):
    weights = raked_study(tmp_path, HEADER + REGION + PARTY).inputs["rows"][WEIGHT]
    (tmp_path / "rake.R").write_text(RAKE)
    theirs = subprocess.check_output(["Rscript", "rake.R"], cwd=tmp_path, text=True)
    assert weights.to_list() == pytest.approx(list(map(float, theirs.split())), rel=1e-8)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.lists(st.integers(2, 4), min_size=1, max_size=3))
def test_raking_finds_the_one_weighting_of_its_form_that_meets_the_margins(seed, sizes):
    """Weights tilted by a factor for each value have margins, from which raking gets them back."""
    random = np.random.default_rng(seed)
    codes = {f"v{at}": random.integers(size, size=200) for at, size in enumerate(sizes)}
    rows = pl.DataFrame(codes).cast(pl.String)
    start = random.uniform(0.5, 2, 200)
    tilted = start * np.prod([random.uniform(0.3, 3, 4)[own] for own in codes.values()], axis=0)
    wanted = rows.with_columns(pl.Series(WEIGHT, tilted))
    margins = [Margin((v,), {(k,): s for k, s in shares(wanted, v).items()}) for v in codes]
    found = raked(rows.with_columns(pl.Series(WEIGHT, start)), margins)
    assert found.to_numpy() == pytest.approx(tilted * start.sum() / tilted.sum(), rel=1e-6)


@pytest.mark.parametrize(
    "margins",
    [
        HEADER + "region,1,20%\nregion,2,30%\nregion,3,50%\nparty,1,65\nparty,2,35\n",
        "Variable;Value;Share\n" + (REGION + PARTY).upper().replace(",", ";").replace(".", ","),
        "variable,value,count\nregion,1,40\nregion,2,60\nregion,3,100\nparty,1,130\nparty,2,70\n",
    ],
    ids=["codes and percentages", "capitals and decimal commas", "counts"],
)
def test_margins_are_read_as_people_write_them(tmp_path, margins):
    plain = raked_study(tmp_path, HEADER + REGION + PARTY).inputs["rows"]
    assert shares(plain, "party") == pytest.approx({"a Blue": 0.65, "a Red": 0.35})
    assert raked_study(tmp_path, margins).inputs["rows"][WEIGHT].to_list() == pytest.approx(
        plain[WEIGHT].to_list()
    )


def test_a_share_of_0_leaves_its_rows_out_and_says_so(tmp_path):
    bundle = raked_study(tmp_path, HEADER + "region,1,0\nregion,2,0.5\nregion,3,0.5\n")
    north = (people(300)["region"] == 1).sum()
    assert bundle.prepared.audit.dropped == {"have a value whose share is 0": north}


@pytest.mark.parametrize(
    ("margins", "message"),
    [
        (REGION.replace("0.5", "0.4"), "shares of region add up to 0.9, and not to 1 or 100"),
        (REGION.replace("the west", "the wets"), 'row 3: region has no value "the wets". Did you'),
        (REGION.replace("region", "regoin"), "row 1: the study has no [variables.regoin]"),
        (REGION + "region,the west,0\n", 'row 4: region = "the west" is given twice'),
        (REGION.replace("0.3", "a third"), 'row 2: the share "a third" is not a number'),
        ("region,1,0.5\nregion,2,0.5\n", 'no share is given for region = "the west"'),
        ("age,young,1\n", 'age is a number, and cannot be "young"'),
        ("region x party,1,1\n", '"1" needs a value for each of region x party'),
        (
            PARTY + "".join(f"party x vote,{p} x {v},0.25\n" for p in (1, 2) for v in (1, 2)),
            'no weights meet all the margins: party = "a ',
        ),
    ],
)
def test_bad_margins_are_named(tmp_path, margins, message):
    with pytest.raises(InputError, match=r"data\.margins: ") as error:
        raked_study(tmp_path, HEADER + margins)
    assert message in str(error.value)


def test_a_cell_that_nobody_is_in_cannot_be_reached(tmp_path):
    with pytest.raises(InputError, match=r'region = "the west" should be 50.0%, but no row has it'):
        raked_study(tmp_path, HEADER + REGION, where="region < 3")


def test_a_missing_value_is_not_raked_in_silence(tmp_path):
    rows = people(300)
    rows[0, "region"] = None
    rows.write_csv(tmp_path / "study.csv")
    with pytest.raises(InputError, match=r'missing on 1 row.*complete = \["region"\]'):
        raked_study(tmp_path, HEADER + REGION, rows=None)
    assert len(raked_study(tmp_path, HEADER + REGION, None, complete="region").task.units) == 299


def test_drawn_personas_meet_the_margins_and_are_independent(tmp_path):
    bundle = drawn_study(tmp_path, HEADER + REGION + PARTY, size=3001)
    rows = bundle.inputs["rows"]
    assert len(rows) == len(bundle.task.trials) == 3001
    assert shares(rows, "party") == pytest.approx({"a Blue": 0.65, "a Red": 0.35})
    assert shares(rows, "region", "party")["the west x a Red"] == pytest.approx(0.175, abs=0.015)
    assert rows[WEIGHT].to_numpy() == pytest.approx(1, abs=0.005)
    assert "correlation between traits" in bundle.prepared.audit.origin
    assert drawn_study(tmp_path, HEADER + REGION + PARTY, size=3001).identity == bundle.identity


def test_a_crossed_margin_keeps_its_correlation_and_a_rare_cell_its_place(tmp_path):
    cells = {"n x Blue": 0.599, "s x Red": 0.4, "s x Blue": 0.001}
    margins = HEADER + "".join(f"region x party,{cell},{share}\n" for cell, share in cells.items())
    rows = drawn_study(tmp_path, margins, size=50).inputs["rows"]
    assert shares(rows, "region", "party") == pytest.approx(cells)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"ask": ["party"]}, "variables.party: with no survey file, nobody has answered it"),
        ({"rest": TAX + "[variables.sex]"}, "variables.sex: census.csv has no margin for it"),
        ({"size": 2}, "region has 3 values, and 2 personas cannot hold them all"),
        ({"weight": "w"}, "weight describes a survey file"),
        ({"path": "a.csv", "size": 9}, "size is for margins with no path"),
    ],
)
def test_a_study_with_no_survey_says_what_it_cannot_do(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        drawn_study(tmp_path, HEADER + REGION + PARTY, **keys)
