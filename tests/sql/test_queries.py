import threading

import duckdb
import pytest

from doxa.errors import InputError
from doxa.sql import memory, queries
from doxa.sql.database import connect
from doxa.sql.queries import query


@pytest.fixture(scope="module")
def cursor(tmp_path_factory):
    with connect(tmp_path_factory.mktemp("home") / "results.duckdb") as db:
        db.execute("insert into store.strata values (1, 0, 5), (1, 1, 6)")
        yield db.cursor()


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("from store.strata;", 2),
        ("select 'é; read_csv(' -- ; delete from store.strata", 1),
        ("/* é */ PIVOT store.strata on stratum using sum(clusters); -- done", 1),
        ("with s as (from store.strata) from (pivot s on stratum using count(*) group by run)", 1),
        ("describe store.strata", 3),
        ("summarize store.strata", 3),
        ("show store.strata", 3),
        ("from metrics", 0),
    ],
)
def test_reading_works(cursor, text, count):
    assert query(cursor, text).num_rows == count


@pytest.mark.parametrize(
    "text",
    [
        "",
        "-- nothing",
        "delete from store.strata",
        "select 1; delete from store.strata",
        "select 1; select 2",
        "commit; delete from store.strata",
        "pivot store.strata on stratum; commit; delete from store.strata",
        "with gone as (delete from store.strata returning *) from gone",
        "with s as (select 1) delete from store.strata",
        "explain analyze delete from store.strata",
        "create temp table t as pivot store.strata on stratum",
        "select nextval('store.run_numbers')",
        "set threads = 1",
        "set memory_limit = '9GB'",
        "attach ':memory:' as other",
        "from checkpoint()",
        "copy store.strata to '{spill}/out.csv'",
        "from '{file}.csv'",
        "from read_blob('{file}')",
        "from READ_BLOB /* why not */ ('{file}')",
        "from query('from read_blob(''{file}'')')",
    ],
)
def test_nothing_else_does(cursor, text):
    [(spill,)] = cursor.execute("select current_setting('temp_directory')").fetchall()
    with pytest.raises(InputError):
        query(cursor, text.format(spill=spill, file=spill.removesuffix(".tmp")))
    assert query(cursor, "from store.strata").num_rows == 2
    assert query(cursor, "select last_value from duckdb_sequences()").to_pylist() == [
        {"last_value": None}
    ]


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("select metrik from metrics", '"metric"'),
        ("from metric", 'Did you mean "metrics"'),
        ("selec 1", "syntax error"),
        ("select (case when range > 5e5 then 'x' end)::int from range(1000000)", "convert"),
    ],
)
def test_a_mistake_gets_duckdbs_hint(cursor, text, hint):
    with pytest.raises(InputError, match=hint):
        query(cursor, text)


HUNGRY = "select len(list(range)) as n from range(5_000_000)"


@pytest.mark.parametrize("start", ["", "from range(300_000) union all "])
def test_a_query_that_cannot_spill_is_lent_memory(tmp_path, monkeypatch, start):
    monkeypatch.setattr(memory, "USUAL_LIMIT", "20MiB")
    with connect(tmp_path / "results.duckdb") as db:
        db.execute("set memory_limit = '20MiB'")
        assert query(db, start + HUNGRY)[0][-1].as_py() == 5_000_000
        assert db.sql("select current_setting('memory_limit')").fetchall() == [("20.0 MiB",)]
        monkeypatch.setattr(memory, "HIGHEST_LIMIT", "21MiB")
        with pytest.raises(InputError, match="computer's memory"):
            query(db, start + HUNGRY)


def test_an_endless_result_is_refused(cursor, monkeypatch):
    monkeypatch.setattr(queries, "MAX_RESULT_BYTES", 10**6)
    with pytest.raises(InputError, match="limit of 1 MB"):
        query(cursor, "from range(1_000_000_000_000)")


@pytest.mark.parametrize("condition", ["range < 0", "range < 500_000"])
def test_a_query_can_be_interrupted_before_or_after_its_first_rows(cursor, condition):
    ended = threading.Event()

    def interrupt():
        while not ended.wait(0.2):
            cursor.interrupt()

    thread = threading.Thread(target=interrupt)
    thread.start()
    try:
        with pytest.raises(duckdb.InterruptException):
            query(cursor, f"from range(1_000_000_000_000) where {condition} or hash(range) = 1")
    finally:
        ended.set()
        thread.join()
    assert query(cursor, "select 1").num_rows == 1
