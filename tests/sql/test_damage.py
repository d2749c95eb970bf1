"""Damage to the database and its log, and the refusals of Doxa 0.1.0 that cannot be trusted."""

import random
import shutil
from bisect import bisect_right
from pathlib import Path

import duckdb
import pytest

from doxa.client.connection import Client
from doxa.client.home import Home
from doxa.sql import database
from doxa.sql.copying import wipe
from doxa.sql.damage import Damaged, kept_logs
from doxa.sql.database import connect
from doxa.sql.records import find_replies, reopen_trials

COMMITS = 6


@pytest.fixture(scope="module")
def crashed(tmp_path_factory):
    """A home as a kill leaves it, and where in its log each commit ends."""
    home, ends = Home(tmp_path_factory.mktemp("crashed")), []
    connect(home.database).close()
    with duckdb.connect(home.database) as db:
        db.execute("pragma disable_checkpoint_on_shutdown")
        for run in range(COMMITS):
            db.execute(f"insert into store.inputs values ({run}, repeat('private', 50), '')")
            ends.append(log_of(home).stat().st_size)
    return home, ends


@pytest.fixture
def home(crashed, tmp_path):
    return Home(shutil.copytree(crashed[0].folder, tmp_path / "home"))


def log_of(home):
    return Path(f"{home.database}.wal")


def stored(home):
    return Client(home).sql("select count(*) from store.inputs")[0][0].as_py()


@pytest.mark.parametrize("seed", range(24))
def test_a_log_is_recovered_up_to_any_damage(crashed, home, caplog, seed):
    rng, sound = random.Random(seed), log_of(home).read_bytes()
    # Its header, an entry's length, its last 512 bytes, or anywhere.
    place = [rng.randrange(30), rng.choice(crashed[1][:-1]), len(sound) - 512, rng.randrange(2000)]
    start = place[seed % 4]
    filler = [bytes(512), rng.randbytes(9), bytes([sound[start] ^ 64])][seed % 3]
    damaged = (sound[:start] + filler + sound[start + len(filler) :])[: len(sound)]
    first = next(i for i, (a, b) in enumerate(zip(sound, damaged, strict=True)) if a != b)
    log_of(home).write_bytes(damaged)
    if seed >= 12:
        connect(home.database).close()  # as the daemon does
    assert stored(home) == stored(home) == bisect_right(crashed[1], first)
    (kept,) = kept_logs(home.database)
    assert kept.read_bytes() == damaged
    assert caplog.text.count(kept.name) == 1
    with duckdb.connect(home.database) as db:  # New commits must not land behind the damage.
        db.execute("pragma disable_checkpoint_on_shutdown")
        db.execute("insert into store.inputs values (9, '', '')")
    assert stored(home) == bisect_right(crashed[1], first) + 1


def test_a_sound_log_is_left_alone(home, caplog):
    assert (stored(home), kept_logs(home.database), caplog.text) == (COMMITS, [], "")


def test_a_wipe_removes_the_damaged_log(home):
    log_of(home).write_bytes(log_of(home).read_bytes()[:-9])
    with connect(home.database) as db:
        db.execute("delete from store.inputs")
    assert b"private" in kept_logs(home.database)[0].read_bytes()
    wipe(home.database)
    assert not any(b"private" in file.read_bytes() for file in home.folder.iterdir())


def test_a_damaged_database_gets_one_sentence_wherever_it_shows(tmp_path):
    home = Home(tmp_path)
    with connect(home.database) as db:
        db.execute("insert into store.inputs select 1, md5(range::text), '' from range(30000)")
    sound, noticed = home.database.read_bytes(), 0
    places = [8, 5000, *range(13_000, len(sound), 2**18)]
    holed = [sound[:place] + b"\1" * 64 + sound[place + 64 :] for place in places]
    for damaged in [*holed, b"", sound[:5000], sound[:-5], b"id,vote\n" * 2000]:
        home.database.write_bytes(damaged)
        try:
            assert len(Client(home).sql("from store.inputs")) == 30000
        except Damaged as error:
            assert str(error).startswith(f"{home.database} is damaged, so")
            noticed += 1
        assert home.database.read_bytes() == damaged
    assert noticed >= 8


def test_a_filters_refusal_from_the_first_version_is_asked_again(tmp_path, monkeypatch):
    (old := tmp_path / "migrations").mkdir()
    for file in database.MIGRATIONS.glob("00[1-4]*"):
        shutil.copy(file, old)
    with monkeypatch.context() as patch:
        patch.setattr(database, "MIGRATIONS", old)
        patch.setattr(database, "_upgrade", database._migrate)  # Today's views need later tables.
        with connect(tmp_path / "results.duckdb") as db:
            db.execute(
                """insert into store.calls by name
                select *, 1 as run, 'm' as model, '' as arm, '' as unit, '' as step, 1 as try,
                    now() as sent_at, '' as prompt, '' as text, 'refusal' as finish
                from (values ('filter', 0, null, 0, 0), ('model', 1, 'm', 9, 0.1))
                    as given(key, trial, served_model, input_tokens, cost);
                insert into store.links select run, model, trial, step, try, key from store.calls"""
            )
    with connect(tmp_path / "results.duckdb") as db:
        assert [reply.key for reply in find_replies(db, ["filter", "model"])] == ["model"]
        assert len(db.execute("from store.links join store.calls using (key)").fetchall()) == 2
        assert [reopen_trials(db, 1, "failed") for _ in range(2)] == [1, 0]
