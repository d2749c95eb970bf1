import shutil

import numpy as np
import polars as pl
import pytest

from doxa.sql import catalog, database
from tests.sql.runs import add_run, graded, rows

LOG_LOSS = """-- One row per series and unit: the log loss.
--
-- Lower is better: log_loss
create macro log_scores(run_number) as table
select series, unit, 'log_loss' as metric, -ln(predicted) as score, false as share
from predictions(run_number)
where option > 0 and observed = 1;
"""


@pytest.fixture
def views(tmp_path, monkeypatch):
    monkeypatch.setattr(catalog, "VIEWS", shutil.copytree(catalog.VIEWS, tmp_path / "views"))
    caches = catalog.definitions, database._wanted
    [cache.cache_clear() for cache in caches]
    yield catalog.VIEWS
    [cache.cache_clear() for cache in caches]


def test_a_metric_is_one_new_file(views):
    (views / "scores" / "log_scores.sql").write_text(LOG_LOSS)
    sure = np.linspace(0.6, 0.9, 40)
    answers = pl.concat(
        graded(np.column_stack([yes, 1 - yes]), ["yes", "no"], model=model)
        for model, yes in (("m", sure), ("baseline:random", sure * 0 + 0.5))
    )
    with database.connect(None) as db:
        run = add_run(db, {"q": ["yes"] * 40}, answers, options={"q": ["yes", "no"]})
        found = rows(db, "comparisons", run).filter(metric="log_loss")
    assert found.select("value", "other_value", "outcome").rows() == [
        (pytest.approx(-np.log(sure).mean()), pytest.approx(np.log(2)), "better")
    ]
