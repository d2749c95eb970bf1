"""Runs written straight into the store, from frames."""

from pkgutil import resolve_name
from types import SimpleNamespace

import numpy as np
import polars as pl

from doxa.planning.tables import factor_tables
from doxa.sql.results import settle
from doxa.studies.config.task_type import task_type
from doxa.studies.design.trials import Condition
from doxa.verdict import Results


def insert(db, table, frame, **constants):
    db.register("frame", frame.with_columns(**{k: pl.lit(v) for k, v in constants.items()}))
    db.execute(f"insert into store.{table} by name from frame")
    db.unregister("frame")


def with_defaults(frame, **defaults):
    return frame.with_columns(**{k: v for k, v in defaults.items() if k not in frame.columns})


def add_run(db, people, answers, *, options, groups=(), task="predict", ordered=(), **further):
    """Store a run and settle it.

    `people` has a column for each key of `options` (None for a number) and of `groups`, and may
    have those of `store.units`. `answers` has `unit` and any columns of `store.answers`.
    `further` may give `strata` (default: those of `people`), `persona`, the rows of `waves`,
    `factors` (default: the task's; `answers` has a column for each), the `ranges` of numbers,
    `tolerance`, `sampled` and `settled=False`.
    """
    [(run,)] = db.execute("select nextval('store.run_numbers')").fetchall()
    db.execute(
        "insert into store.runs (run, study, task, identity, epoch, status, created_at, cap_raises,"
        f" shortcut_threshold, prepared) values ({run}, 'study {run}', '{task}', '', 0, 'complete',"
        " '2027-01-01', 0, 0.6, '{}')"
    )
    db.execute(f"insert into store.versions select {run}, [], '', null, null")
    kind = task_type(task)
    db.execute(
        f"update store.runs set truth = ?, pooled = ?, counts_fallback = ? where run = {run}",
        [kind.truth, kind.pooled, kind.counts_fallback],
    )
    answers = _add_conditions(db, run, pl.DataFrame(answers), further.get("factors", kind.factors))
    _add_people(db, run, pl.DataFrame(people), options, groups, ordered, further.get("strata"))
    _add_answers(db, run, answers, options, further.get("persona", []))
    if "variant" in answers.columns:
        _add_variants(db, run, answers, options, further.get("variant_levels", {}))
    for name, ends in further.get("ranges", {}).items():
        update = "update store.variables set lowest = ?, highest = ? where run = ? and variable = ?"
        db.execute(update, [*ends, run, name])
    for table, column in (("runs", "tolerance"), ("models", "sampled")):
        if column in further:
            db.execute(f"update store.{table} set {column} = {further[column]} where run = {run}")
    if "waves" in further:
        insert(db, "waves", further["waves"], run=run)
    if further.get("settled", True):
        settle(db, run)
    return run


def verdict_of(db, run, task="predict"):
    """What the task concludes of a run, without what the daemon knows of its state."""
    client = SimpleNamespace(sql=lambda text: db.sql(text).to_arrow_table())
    results = Results(client, SimpleNamespace(run=run, task=task))
    return resolve_name(results.task.verdict)(results)


def _add_people(db, run, people, options, groups, ordered, strata):
    row = pl.int_range(pl.len())
    people = with_defaults(
        people, unit=row, weight=1.0, stratum=0, cluster=row, size=1, labelled=pl.lit(None)
    ).with_columns(pl.col("unit").cast(pl.String))
    units = people.select("unit", "weight", "stratum", "cluster", "size", "labelled")
    insert(db, "units", units, run=run)
    if strata is None:
        strata = people.group_by("stratum").agg(clusters=pl.col("cluster").n_unique())
    insert(db, "strata", strata, run=run)
    for position, (name, labels) in enumerate(options.items()):
        variable = pl.DataFrame({"options": [labels], "ordered": name in ordered})
        insert(db, "variables", variable, run=run, variable=name, label=name, position=position)
        said = people.select("unit", pl.col(name).alias("label" if labels else "value"))
        insert(db, "truths", said.drop_nulls(), run=run, variable=name)
    everyone = people.select("unit", group_value=pl.lit("all"))
    insert(db, "members", everyone, run=run, group_by="all", position=0)
    for name in groups:
        members = people.select("unit", group_value=pl.col(name).cast(pl.String)).drop_nulls()
        insert(db, "members", members, run=run, group_by=name, position=0)
        insert(db, "groupings", pl.DataFrame({"variables": [[name]]}), run=run, group_by=name)


def _add_conditions(db, run, answers, factors):
    """Returns the answers, with the number of their condition."""
    names = ["arm", *(factor.name for factor in factors)]
    answers = with_defaults(answers, arm=pl.lit("main"), known=0, examples=0)
    distinct = answers.select(names).unique(maintain_order=True)
    conditions = [Condition(*numbered) for numbered in enumerate(distinct.rows(named=True))]
    for table, frame in factor_tables(factors, conditions).items():
        insert(db, table, frame, run=run)
    answers = answers.join(distinct.with_row_index("condition"), on=names, maintain_order="left")
    return answers.drop({*names, "known", "examples"} - {"arm"})


def _add_answers(db, run, answers, options, persona):
    question, numbers = next(iter(options)), [name for name in options if not options[name]]
    answers = with_defaults(
        answers,
        unit=pl.int_range(pl.len()),
        question=pl.lit(question),
        model=pl.lit("m"),
        repeat=1,
        status=pl.lit("ok"),
    )
    answers = with_defaults(answers, trial=pl.int_range(pl.len()).over("model"))
    insert(db, "answers", answers.drop("arm"), run=run)
    models = answers.group_by("model", maintain_order=True).agg(planned=pl.col("trial").n_unique())
    models = models.with_columns(baseline=pl.col("model").str.extract("^baseline:(.*)"))
    insert(db, "models", models.with_row_index("position"), run=run)
    arms = answers.select("arm", "question").unique(maintain_order=True).with_row_index("position")
    arms = arms.with_columns(persona=pl.lit(persona, pl.List(pl.String)))
    is_graded = "probabilities" in answers.columns and answers["probabilities"].count() > 0
    way, of_class = ("probabilities", "brier") if is_graded else ("text", "accuracy")
    is_number = pl.col("question").is_in(numbers)
    arms = arms.with_columns(
        headline=pl.when(is_number).then(pl.lit("mae")).otherwise(pl.lit(of_class))
    )
    insert(db, "arms", arms, run=run, answer=way)


def _add_variants(db, run, answers, options, levels):
    """`levels` has, for each factor, its level in variant 1, 2 and so on."""
    crossed = answers.group_by("unit").agg(pl.col("variant").n_unique())["variant"].max() > 1
    count = answers["variant"].max()
    db.execute(f"update store.runs set variants = {count}, crossed = {crossed} where run = {run}")
    for position, (factor, own) in enumerate(levels.items()):
        rows = pl.DataFrame({"level": own}).with_row_index("variant", 1)
        rows = rows.join(pl.DataFrame({"question": list(options)}), how="cross")
        insert(db, "variant_levels", rows, run=run, factor=factor, position=position)


def graded(probabilities, labels, **columns):
    """Answers with these probabilities, one row for each of the first units."""
    return pl.DataFrame(
        {
            "unit": np.arange(len(probabilities)),
            "probabilities": pl.Series(probabilities).cast(pl.List(pl.Float64)),
            "answer": pl.Series(labels).gather(probabilities.argmax(axis=1)),
            **columns,
        }
    )


def rows(db, view, run, **where):
    """A view's rows for a run, by default for everyone."""
    frame = db.sql(f"from {view} where run = {run}").pl()
    if "group_by" in frame.columns and "group_value" in frame.columns:
        where = where if {"group_by", "group_value"} & set(where) else {**where, "group_by": "all"}
    return frame.filter(**where) if where else frame


def metrics(db, run, column="value", **where):
    """One column of the matching rows of `metrics`, by metric."""
    found = rows(db, "metrics", run, **where)
    assert found["metric"].is_unique().all()
    return dict(found.select("metric", column).iter_rows())
