"""The statements of `doxa rescore`: reading a run page by page, and replacing what has changed."""

from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa
from duckdb import DuckDBPyConnection as Connection

from doxa.sql import catalog

PAGE_ANSWERS = 10_000
"""With their replies, so many take some tens of MB. Each page costs a scan of `calls`."""
NOISE = 1e-9
"""A figure that moves by less was only summed in another order."""


class TrialRange(NamedTuple):
    """One page of a model's trials."""

    run: int
    model: str
    first: int
    last: int


class Headline(NamedTuple):
    """Names one figure on which the verdict rests."""

    model: str
    levels: str | None
    """Those of the factors that the run varies."""
    question: str
    metric: str


class StoredFigures(NamedTuple):
    headlines: dict[Headline, float | None]
    fingerprints: dict[str, str | None]
    """By view, a hash of all the run's rows."""

    def moved(self, after: "StoredFigures") -> list[Headline]:
        """The headlines that are otherwise there, the furthest first."""

        def distance(name: Headline) -> float:
            old, new = self.headlines.get(name), after.headlines.get(name)
            if old is None or new is None:
                return 0 if old is new else float("inf")
            return abs(new - old)

        moved = [name for name in self.headlines | after.headlines if distance(name) > NOISE]
        return sorted(moved, key=distance, reverse=True)

    def other_views(self, after: "StoredFigures") -> list[str]:
        """Those whose rows are otherwise there."""
        marks = after.fingerprints.items()
        return [view for view, mark in marks if mark != self.fingerprints.get(view)]


_ON_PAGE = "run = $run and model = $model and trial between $first and $last"


def pages(db: Connection, run: int) -> list[TrialRange]:
    found = db.execute(
        f"""with sizes as (
            select model, trial, count(*) as answers
            from store.answers
            semi join (from store.models where baseline is null) using (run, model)
            where run = $run group by all
        ),
        paged as (
            select *, sum(answers) over earlier // {PAGE_ANSWERS} as page
            from sizes window earlier as (partition by model order by trial)
        )
        select model, min(trial), max(trial) from paged group by model, page order by all""",
        {"run": run},
    )
    return [TrialRange(run, model, first, last) for model, first, last in found.fetchall()]


def read_page(
    db: Connection, page: TrialRange, columns: Sequence[str]
) -> tuple[pa.Table, pa.Table]:
    """The answers of its trials that did not fail, and the replies that its trials used."""
    answers = db.sql(
        f"""select trial, unit, {", ".join(columns)} from store.answers where {_ON_PAGE}
        qualify not bool_or(status = 'failed') over (partition by trial)""",
        params=page._asdict(),
    ).to_arrow_table()
    # A reader that gave no reply has a link and no call. Its trial was handed an empty reply.
    replies = db.sql(
        f"""with used as materialized (select rowid as place, * from store.links where {_ON_PAGE}),
        replies as (from store.calls semi join used using (key) where error is null)
        select used.trial, used.step, used.try, coalesce(text, '') as text, probabilities,
            coalesce(finish, 'stop') as finish, served_model
        from used left join replies using (key) order by place""",
        params=page._asdict(),
    ).to_arrow_table()
    return answers, replies


def update_answers(db: Connection, page: TrialRange, answers: pa.Table) -> None:
    """Links stay as they are, so that later rules still find a try which today's do not need."""
    columns = [name for name in answers.column_names if name not in ("trial", "unit", "question")]
    db.register("reread", answers)
    db.execute(
        f"""update store.answers set {", ".join(f"{name} = reread.{name}" for name in columns)}
        from reread
        where run = $run and model = $model and answers.trial between $first and $last
            and answers.trial = reread.trial and answers.question = reread.question""",
        page._asdict(),
    )
    db.unregister("reread")


def forget_scoring(db: Connection, run: int) -> None:
    """Its baselines, and that it was ever settled, so that no figure is taken over."""
    db.execute(
        f"""delete from store.answers where run = {run:d} and model in (
            select model from store.models where run = {run:d} and baseline is not null
        );
        delete from store.models where run = {run:d} and baseline is not null;
        delete from store.setbacks where run = {run:d};
        delete from store.settlements where run = {run:d}"""
    )


def figures(db: Connection, run: int) -> StoredFigures:
    headlines = db.execute(
        """with asked as (
            select arm, if(pooled, 'all', question) as question, headline as metric
            from store.arms join store.runs using (run) where run = $run
        ),
        varied as (
            from factors where run = $run qualify max(rank) over (partition by factor) > 1
        ),
        named as (
            select condition, string_agg(factor || ' ' || level, ', ' order by position) as name
            from varied group by condition
        )
        select model, name, question, metric, value
        from metrics semi join asked using (arm, question, metric) left join named using (condition)
        where run = $run and group_by = 'all' order by all""",
        {"run": run},
    ).fetchall()
    stored = {definition.table for definition in catalog.declared().values()}
    return StoredFigures(
        {Headline(*names): value for *names, value in headlines},
        {view: _fingerprint(db, run, view) for view in sorted(catalog.views()) if view in stored},
    )


def _fingerprint(db: Connection, run: int, view: str) -> str | None:
    """The same in any home, under any number of the run and with any DuckDB."""
    # A sum's last digits depend on its order, and asinh rounds a large one as coarsely as it needs.
    # The shift keeps a figure such as 0, which that could tip either way, off the rounding's edge.
    columns = [
        f'round(asinh("{name}") + pi() * 1e-8, 6) + 0' if kind == "DOUBLE" else f'"{name}"'
        for name, kind, *_ in db.execute(f"describe {view}").fetchall()
        if name != "run"
    ]
    text = f"cast(row({', '.join(columns)}) as varchar)"
    query = f"select cast(sum(md5_number_lower({text})) as varchar) from {view} where run = {run:d}"
    fingerprint: str | None = db.execute(query).fetchall()[0][0]
    return fingerprint
