"""How often forecasts' intervals hold people's real shares, with each question left out in turn,
and GPT-4's distances from Pew's published results. Needs DOXA_REFERENCE_DATA."""

import argparse
import tempfile
from pathlib import Path

import polars as pl

from benchmarks.local_runs import reference_data
from benchmarks.real_verdicts import twins
from doxa.sql.database import connect
from tests.harness import Doxa
from tests.sql.held_out import held_out, holds
from tests.studies.toplines import toplines

CELL = ["model", "question", "group_by", "group_value"]
SYNTHETIC_SAMPLE = 1000
"""For stated shares, which have no sample. Any size could be drawn from them."""


def coverage(db, folds=None):
    """A row for each model, kind of question, and everyone or the subgroups."""
    found = held_out(db, 1, folds)
    sampled = db.sql("from distributions where run = 1 and not is_baseline").pl()
    found = found.join(
        sampled.select(*CELL, "position", "predicted_low", "predicted_high"), [*CELL, "position"]
    )
    share = pl.col("predicted")
    reach = 1.96 * (share * (1 - share) / SYNTHETIC_SAMPLE).clip(0).sqrt()
    found = found.with_columns(
        naive_low=pl.coalesce("predicted_low", share - reach),
        naive_high=pl.coalesce("predicted_high", share + reach),
        # What a reader is led to use: the calibrated interval, wherever there is one.
        offered_low=pl.coalesce("calibrated_low", "low"),
        offered_high=pl.coalesce("calibrated_high", "high"),
    )
    span, is_share = pl.col("span"), pl.col("position").max() > 0
    cells = found.drop_nulls("level").group_by(CELL).agg(
        kind=pl.when(is_share).then(pl.lit("shares")).otherwise(pl.lit("means")),
        level=pl.col("level").first(),
        raw=holds(),
        raw_half=(pl.col("half_width") / span).first(),
        corrected=pl.col("calibrated").is_not_null().first(),
        calibrated=holds("offered_low", "offered_high"),
        calibrated_half=(pl.coalesce("calibrated_half_width", "half_width") / span).first(),
        naive=holds("naive_low", "naive_high"),
        naive_half=((pl.col("naive_high") - pl.col("naive_low")) / 2 / span).max(),
    )  # fmt: skip
    whom = pl.when(group_by="all").then(pl.lit("everyone")).otherwise(pl.lit("subgroups"))
    figures = cells.columns[cells.columns.index("level") :]
    return (
        cells.group_by("model", "kind", whom=whom)
        .agg(pl.col("question").n_unique(), (pl.col(figures).mean() * 100).round(1))
        .sort("kind", "model", "whom")
    )


def by_task(db, reference):
    """Twin-2K-500 asks batteries of like items, which leaving out one item alone would flatter."""
    tasks = dict(pl.read_csv(reference / "twins/2k/items.csv").select("column", "task").rows())
    wordings = db.sql(
        """select unnest(json_keys(prepared, '$.measures')),
            unnest(json_extract_string(prepared, '$.measures.*.column'))
        from run_records where run = 1"""
    ).fetchall()
    return {name: tasks[column] or column for name, column in wordings if column in tasks}


def main():
    studies = {"toplines": toplines, "twins": twins}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", nargs="*", choices=studies, default=list(studies))
    parser.add_argument("--keep", type=Path, help="leave each study and its home in this folder")
    arguments = parser.parse_args()
    reference = reference_data()
    pl.Config(tbl_rows=-1, tbl_cols=-1, tbl_width_chars=200, tbl_formatting="ASCII_MARKDOWN")
    pl.Config(tbl_hide_column_data_types=True, tbl_hide_dataframe_shape=True)
    for name in arguments.studies:
        with tempfile.TemporaryDirectory() as temporary:
            folder = (arguments.keep or Path(temporary)) / name
            folder.mkdir(parents=True, exist_ok=True)
            with Doxa(folder) as doxa:
                text = studies[name](folder, reference)
                text = text.replace("[design]\n", "[design]\nbaselines = []\n")
                verdict = doxa("run", doxa.write(text)).stdout
            print(f"== {name}, a study file of {len(text.splitlines())} lines\n{verdict}")
            with connect(doxa.home.database) as db:
                db.execute("set memory_limit = '4GB'")
                print(f"Each question left out in turn, in % and points:\n{coverage(db)}")
                if name == "twins":
                    print(f"Each task left out in turn:\n{coverage(db, by_task(db, reference))}")


if __name__ == "__main__":
    main()
