"""Forecasts of answered questions, each made as if nobody had answered it."""

import polars as pl


def held_out(db, run, folds=None):
    """The rows that `forecasts` would have, beside the `truth` that was withheld.

    `folds` maps each question to the set that is withheld with it. By default that is itself.
    Each set is given a condition of its own, in which its questions have no truth, so they take no
    part in their own interval or calibration.
    """
    db.execute(f"create or replace temp table all_cases as from forecast_cases({run})")
    db.execute("delete from all_cases where truth is null")
    questions = db.sql("select distinct question from all_cases").pl()["question"]
    db.register(
        "folds", pl.DataFrame({"question": questions, "fold": questions.replace(folds or {})})
    )
    parts = []
    for (model,) in db.sql("select distinct model from all_cases order by all").fetchall():
        db.execute(
            """create or replace temp table withheld as
            select c.* replace (f.fold as condition, if(own.fold = f.fold, null, truth) as truth)
            from all_cases as c join folds as own using (question),
                (select distinct fold from folds) as f
            where model = ? and condition = 0""",
            [model],
        )
        parts.append(
            db.sql(
                """select f.*, c.truth, c.span, c.small from conformal_forecasts('withheld') as f
                join all_cases as c using (model, question, group_by, group_value, position)
                where c.condition = 0"""
            ).pl()
        )
    return pl.concat(parts)


def holds(low="low", high="high"):
    """Whether an interval holds all the options of one question in one subgroup."""
    return pl.col("truth").is_between(pl.col(low) - 1e-12, pl.col(high) + 1e-12).all()
