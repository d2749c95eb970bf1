"""A run of Doxa 0.1.0 goes on with the task's numbers, so the migration must give the same."""

import json
from types import SimpleNamespace

import duckdb
import pytest

from doxa.planning.tables import factor_tables
from doxa.sql.database import MIGRATIONS, connect
from doxa.studies.config.task_type import task_type
from doxa.studies.design.task import Task

ARMS = {
    "z": {"examples": [10, 0, 2, 0], "known": [3, 3, 1]},
    '$.a"[0]\\\n*': {"examples": [2], "known": [0]},
    "1": {"examples": [2, 9], "known": [10, 2]},
    "it's 😀/~": {"examples": [0], "known": [1]},
}


def write_old_file(path, task, answers):
    """`answers` has an arm, known and examples for each trial."""
    with duckdb.connect(path) as db:
        db.execute("create schema ledger; create table ledger.migrations (name text)")
        db.execute("create table ledger.definitions (name text, kind text, digest text)")
        for file in sorted(MIGRATIONS.glob("*.sql"))[:4]:
            db.execute(file.read_text())
            db.execute("insert into ledger.migrations values (?)", [file.name])
        db.execute(
            "insert into store.runs select 1, 's', ?, '', 0, '', null, now(), null, 0, 1, ?, 1",
            [task, json.dumps({"study": {"arms": ARMS}})],
        )
        db.executemany(
            """insert into store.answers (run, model, repeat, unit, question, status,
                trial, arm, known, examples) values (1, 'm', 1, 'u', 'q', 'ok', ?, ?, ?, ?)""",
            [(trial, *levels) for trial, levels in enumerate(answers)],
        )
        db.executemany(
            "insert into store.links values (1, 'm', 0, ?, 1, '')",
            [["answer"], ["reversed"], ["fallback"], ["reader"], ["think"]],
        )


@pytest.mark.parametrize("task", ["predict", "images", "ratings"])
def test_the_migration_numbers_conditions_as_the_task_does(tmp_path, task):
    kind, path = task_type(task), tmp_path / "results.duckdb"
    arms = {name: SimpleNamespace(**design) for name, design in ARMS.items()}
    conditions = Task.conditions.func(SimpleNamespace(factors=kind.factors, arms=arms))
    grid = [(c.arm, c.levels.get("known", 0), c.levels["examples"]) for c in conditions]
    write_old_file(path, task, grid)
    with connect(path) as db:
        for table, frame in factor_tables(kind.factors, conditions).items():
            stored = db.sql(f"select {', '.join(frame.columns)} from store.{table}").fetchall()
            assert sorted(stored) == sorted(frame.rows())
        numbers = db.sql("select trial, condition from store.answers").fetchall()
        assert numbers == [(c.number, c.number) for c in conditions]
        assert db.sql("select truth, pooled, counts_fallback from store.runs").fetchall() == [
            (kind.truth, kind.pooled, kind.counts_fallback)
        ]
        roles = db.sql("select role from store.links").pl()["role"].to_list()
    # Doxa 0.1.0 had no reader, so a step of that name was the study's own.
    assert roles == (
        ["answer"] * 5 if kind.pooled else ["answer", "reversed", "fallback", "step", "step"]
    )
