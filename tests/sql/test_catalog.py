import os
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from doxa.sql.catalog import views
from doxa.sql.database import connect
from doxa.sql.results import settle
from tests.sql.runs import add_run, graded, metrics, rows

LOG_LOSS = """-- One row per series and unit: the log loss.
--
-- Lower is better: log_loss
create macro log_scores(run_number) as table
select series, unit, 'log_loss' as metric, -ln(predicted) as score, false as share
from predictions(run_number)
where option > 0 and observed = 1;
"""
SUREST = """-- One row per series, subgroup and unit: the highest probability given to anyone.
create macro surest(cases) as table
select
    series, subgroup, unit, stratum, cluster, 'surest' as metric, 0.0 as lowest, 1.0 as highest,
    max(predicted) over (partition by series, subgroup) as value,
    0.0 as influence
from query_table(cases)
where option = 1;
"""
BINS = """-- One row per series: how many tenths of confidence it uses.
--
-- Stored in: metrics
-- Only if: truth = 'answer'
create macro a_count_of_bins(run_number) as table
select
    model, condition, question, 'all' as group_by, 'all' as group_value, 'bins' as metric,
    count(*) as value
from store.calibration
where run = run_number
group by all;
"""
SETTLE = """
import sys
from pathlib import Path
from doxa.errors import DoxaError
from doxa.sql.database import connect
from doxa.sql.results import settle
try:
    with connect(Path(sys.argv[1])) as db:
        settle(db, 1)
except DoxaError as error:
    print(error)
"""
SURE = np.linspace(0.6, 0.9, 40)


@pytest.fixture
def path(tmp_path):
    answers = pl.concat(
        graded(np.column_stack([yes, 1 - yes]), ["yes", "no"], model=model)
        for model, yes in (("m", SURE), ("baseline:random", SURE * 0 + 0.5))
    )
    with connect(path := tmp_path / "results.duckdb") as db:
        add_run(db, {"q": ["yes"] * 40}, answers, options={"q": ["yes", "no"]}, settled=False)
    return path


def settle_with_package(path, files, module="more_metrics"):
    """In a process for which a package with these files is installed. Returns its error."""
    site = path.parent / "site"
    files = {f"more_metrics/{name}": text for name, text in {"__init__.py": "", **files}.items()}
    files["more_metrics-1.dist-info/METADATA"] = "Name: more-metrics\nVersion: 1\n"
    files["more_metrics-1.dist-info/entry_points.txt"] = f"[doxa.metrics]\nmore = {module}\n"
    for name, text in files.items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_text(text)
    env = {**os.environ, "PYTHONPATH": os.pathsep.join([str(site), *sys.path])}
    return subprocess.check_output([sys.executable, "-c", SETTLE, path], env=env, text=True)


def test_a_package_adds_a_metric_with_one_file_and_may_be_uninstalled(path):
    files = {
        "scores/log_scores.sql": LOG_LOSS,
        "statistics/surest.sql": SUREST,
        "families/a_count_of_bins.sql": BINS,
    }
    assert not settle_with_package(path, files)
    with connect(path, read_only=True) as db:
        found = rows(db, "comparisons", 1).filter(metric="log_loss")
        own = metrics(db, 1, model="m")
    assert found.select("value", "other_value", "outcome").rows() == [
        (pytest.approx(-np.log(SURE).mean()), pytest.approx(np.log(2)), "better")
    ]
    assert (own["surest"], own["bins"]) == (pytest.approx(0.9), 4)
    with connect(path) as db:  # This process lacks the package.
        assert metrics(db, 1, model="m") == own
        assert not db.sql("from duckdb_functions() where function_name = 'log_scores'").fetchall()
        for view in views():
            db.sql(f"from {view}").fetchall()
        settle(db, 1)
        assert own.keys() - metrics(db, 1, model="m").keys() == {"log_loss", "surest", "bins"}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("log_scores", "select 1", "log_scores.sql: no line begins `create macro log_scores("),
        ("log_scores", LOG_LOSS.replace("from", "form"), "log_scores.sql: Parser Error"),
        (
            "log_scores",
            LOG_LOSS.replace("predictions", "nothing_such"),
            "log_scores.sql: Catalog Error",
        ),
        ("log_scores", LOG_LOSS.replace("predictions", "scores"), "read each other"),
        ("series", LOG_LOSS.replace("log_scores", "series"), 'the name "series" is taken'),
    ],
    ids=["no macro", "syntax", "unknown source", "circle", "taken"],
)
def test_a_packages_bad_file_is_named_and_changes_nothing(path, name, text, message):
    assert message in settle_with_package(path, {f"scores/{name}.sql": text})
    with connect(path, read_only=True) as db:
        assert len(rows(db, "answers", 1)) == 80


def test_a_package_that_cannot_be_loaded_is_named(path):
    assert '"more" (gone) cannot be loaded' in settle_with_package(path, {}, module="gone")
