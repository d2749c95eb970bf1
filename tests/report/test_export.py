"""`doxa export`."""

import duckdb
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from doxa import exporting
from tests.hosted.server import Server
from tests.report.studies import guess, hosted, write_predict


def test_a_run_becomes_a_folder_that_is_never_replaced_unasked(reported):
    doxa, folder = reported.doxa, reported.folder / "faces-run-3"
    doxa("export")
    names = {file.stem for file in folder.iterdir()}
    assert {"answers", "calls", "metrics", "confusion"} <= names
    assert "fidelity" not in names
    answers = pl.read_csv(folder / "answers.csv", infer_schema_length=None)
    assert answers["run"].to_list() == [3] * doxa.value("select count() from answers where run = 3")
    (folder / "runs.csv").write_text("mine")
    assert "--force" in doxa("export", code=2).stderr
    assert (folder / "runs.csv").read_text() == "mine"
    doxa("export", "--all", "--view", "runs", "--output", folder / "runs.csv", "--force")
    assert pl.read_csv(folder / "runs.csv")["task"].to_list() == list(reported.runs)


@pytest.mark.parametrize("view", ["answers", "calls", "metrics"])
def test_pages_lose_and_repeat_no_row(reported, tmp_path, monkeypatch, view):
    client, files = reported.doxa.client, {}
    for size in (10**9, 60_000):
        monkeypatch.setattr(exporting, "PAGE_BYTES", size)
        for kind in ("csv", "parquet"):
            files[size, kind] = target = tmp_path / f"{size}.{kind}"
            list(exporting.write_views(client, None, {view: target}, force=False))
    assert len(list(exporting._pages(client, view, None))) > 2
    whole, paged = (sorted(files[size, "csv"].read_text().splitlines()) for size in (10**9, 60_000))
    assert paged == whole
    expected = pl.DataFrame(client.sql(f"from {view}")).drop("probabilities", strict=False)
    found = pl.read_parquet(files[60_000, "parquet"]).drop("probabilities", strict=False)
    assert_frame_equal(found, expected, check_row_order=False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--view", "metric"], 'Did you mean "metrics"'),
        (["9"], "no run or study"),
        (["--output", "all.csv"], "can hold one table. Add --wide"),
        (["--output", "x.XLSX"], "It writes .csv, .parquet, .dta, .sav or .duckdb"),
        (["--output", "x.sav", "--view", "answers"], "one run and no view"),
        (["1", "--format", "duckdb"], "every run"),
        (["--output", "home/results.duckdb", "--force"], "own database"),
    ],
)
def test_a_request_that_makes_no_sense_is_refused(reported, arguments, message):
    assert message in reported.doxa("export", *arguments, code=2).stderr


def test_the_database_is_copied_during_a_run(doxa):
    with Server(guess, latency=0.3) as server:
        study = write_predict(doxa.folder, hosted(server.url, more="concurrency = 2"))
        doxa("run", study, "--detach")
        doxa.wait(lambda status: status.asked[0].done > 0)
        doxa("export", "--output", "copy.duckdb")
        assert doxa.client.status(1).status == "running"
        doxa.client.cancel(1)
    with duckdb.connect(doxa.folder / "copy.duckdb", read_only=True) as copy:
        assert copy.sql("select status from runs").fetchall() == [("running",)]
        assert copy.sql("from store.links anti join store.calls using (key)").fetchall() == []
        assert copy.sql("from answers where model = 'fake'").fetchall()
