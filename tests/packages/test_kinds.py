"""Each kind of study gives the same figures in another home, with no model or file of its own."""

import shutil
import tarfile
import zlib
from contextlib import closing

import orjson
import polars as pl
import pyarrow as pa
import pytest

from doxa.daemon.runs.threads import Threads
from doxa.errors import InputError
from doxa.planning.launch import launch
from doxa.sql import packing, records
from doxa.sql.database import connect
from tests.daemon import test_combined as combined
from tests.daemon.test_rescore import RELEASE
from tests.data.files import write_images
from tests.gguf.toys import toy
from tests.harness import Doxa
from tests.hosted.server import Server
from tests.packages.exchange import Exchange, everything_in, files_of
from tests.ratings import battery
from tests.surveys import hosted, table, write_study


@pytest.fixture
def folder(exchange, request):
    (made := exchange.author.folder / f"study-{zlib.crc32(request.node.name.encode())}").mkdir()
    return made


def by_lot(*replies):
    return lambda asked: replies[zlib.crc32(repr(asked.body["messages"]).encode()) % len(replies)]


def questionnaire(folder, server, asking, design):
    server.answer = combined.answer
    combined.people().write_csv(folder / "people.csv")
    used = {"party", "age", *asking["ask"], *design.get("treatments", ())}
    text = 'vary = "standard"\n' + table("data", path="people.csv", weight="weight")
    text += "".join(
        table(f"variables.{k}", **v) for k, v in combined.VARIABLES.items() if k in used
    )
    text += table("design", persona=["party", "age"], variants=3, baselines=[], **asking, **design)
    return text + combined.SCALE + hosted(server)


def experiment(folder, server):
    return questionnaire(folder, server, *combined.STUDIES["a questionnaire in an experiment"][:2])


def conversation(folder, server):
    name = "a conversation to a precision, with a forecast"
    return questionnaire(folder, server, *combined.STUDIES[name][:2])


def ratings(folder, server):
    server.answer = by_lot(*(f"Cats,{n}\nDogs,50\nBats,{n // 2}" for n in (10, 40, 90)))
    design = "known = [0, 1]\nexamples = [0, 2]"
    return battery.write_study(folder, design, 'weight = "w"').read_text() + hosted(server)


def images(folder, server):
    server.answer = by_lot("cat", "dog", "a blur")
    names = [f"{n}_{('cat', 'dog')[n % 2]}.jpg" for n in range(24)]
    write_images(folder / "people", names)
    (folder / "people" / names[3]).write_text("no picture")
    data = table("data", path="people", image="file", pattern=r"\d+_(?P<pet>\w+)\.jpg")
    pet = table("variables.pet", values=["cat", "dog"], question="Which pet?")
    return 'task = "images"\n' + data + pet + table("design", ask=["pet"]) + hosted(server)


def toplines(folder, server):
    server.answer = by_lot("A", "B")
    rows = [
        (question, "party", party, option, 20 + 7 * n * (party == "Red") + len(question))
        for question in ("tax", "roads", "schools")
        for party in ("Blue", "Red")
        for n, option in enumerate(("Yes", "No"))
    ]
    columns = ["question", "group_by", "group_value", "option", "count"]
    pl.DataFrame(rows, columns, orient="row").write_csv(folder / "shares.csv")
    design = table("design", answer="probabilities")
    return table("data", shares=str(folder / "shares.csv")) + design + hosted(server)


def stimuli(folder, server):
    server.answer = by_lot("A", "B")
    combined.people(40).write_csv(folder / "people.csv")
    write_images(folder, ["poster.jpg"])
    (folder / "gain.txt").write_text("You would gain.")
    shows = {"control": "", "gain": {"file": "gain.txt", "image": str(folder / "poster.jpg")}}
    return (
        table("data", path="people.csv")
        + table("variables.frame", shows=shows)
        + "".join(table(f"variables.{key}", **combined.VARIABLES[key]) for key in ("party", "vote"))
        + table("design", persona=["party"], ask=["vote"], treatments=["frame"], baselines=[])
        + hosted(server)
    )


def local(folder, _server):
    model = table("models.toy", gguf=str(toy(folder)))
    return write_study(folder, model, rows=12, name="people", answer="probabilities").read_text()


@pytest.mark.parametrize(
    ("study", "data"),
    [
        (experiment, "people.csv"),
        (conversation, None),
        (ratings, "people.csv"),
        (images, None),
        (images, "people"),
        (toplines, None),
        (stimuli, "people.csv"),
        (local, None),
    ],
)
def test_the_figures_are_the_same(exchange, folder, study, data):
    with Server() as server:
        (path := folder / "study.toml").write_text(study(folder, server))
        run = exchange.run(path)
    package = exchange.pack(run, without_data=bool(data))
    assert str(folder.parent) not in everything_in(package)
    assert any(name.endswith("poster.jpg") for name in files_of(package)) == (study is stimuli)
    supplied = [shutil.move(folder / data, folder.with_suffix(f".{data}"))] if data else []
    shutil.rmtree(folder)
    replayed = exchange.replay(package, *supplied)
    exchange.assert_alike(run, replayed)
    if not data:
        prompts = (
            "select model, trial, step, try, prompt, text from calls where run = {} order by all"
        )
        own = exchange.author.sql(prompts.format(run))
        assert exchange.reviewer.sql(prompts.format(replayed.run)) == own


def test_a_paused_fresh_run_is_replayed_as_far_as_it_got(exchange, folder):
    author = exchange.author
    with Server(by_lot("A", "B"), latency=0.05) as server:
        exchange.run(write_study(folder, hosted(server), rows=10))
        path = write_study(folder, hosted(server, concurrency=4), rows=2000, precision=0.05)
        run = launch(author.client, path, fresh=True, confirm=None)
        author.wait(lambda status: status.asked[0].done > 100, run)
        with pytest.raises(InputError, match="Pause it first"):
            exchange.pack(run)
        author.client.pause(run)
        assert author.wait(run=run).status == "paused"
    package = exchange.pack(run)
    assert author.sql(f"from earlier_run({run})") and "Drift" not in everything_in(package)
    replayed = exchange.replay(package)
    exchange.assert_alike(run, replayed)
    status = exchange.reviewer.client.status(replayed.run)
    assert status.status == "cancelled"
    assert status.asked[0].left == author.client.status(run).asked[0].left > 0


def test_a_run_of_an_older_release_says_what_todays_rules_change(exchange, folder):
    with tarfile.open(RELEASE) as archive:
        archive.extractall(folder, filter="data")
    with Doxa(folder) as old:
        package = Exchange(old, None).pack(1)
    assert not exchange.replay(package).same
    *_, headlines, views, end = exchange.told
    assert headlines == "No headline figure moved." and "scorecard" in views
    assert end.endswith("differ from the packed ones. Those were made by the rules of Doxa 0.1.0.")


def test_turns_stay_whole_where_another_run_holds_their_start(monkeypatch):
    turns = [{"role": "user", "content": f"Frage {n}: größer"} for n in range(12)]
    prompts = [orjson.dumps(turns[: n + 1]).decode() for n in range(12)]
    threads = Threads()
    whose = {"model": "m", "trial": 0, "arm": "main", "unit": "1", "step": "s", "try": 1}
    calls = [
        whose | {"run": 1 + bool(n % 3), "key": str(n), "sent_at": n} | threads.columns(0, prompt)
        for n, prompt in enumerate(prompts)
    ]
    monkeypatch.setattr(packing, "PAGE_ROWS", 3)
    with closing(connect(None)) as db:
        records.append(db, "calls", calls)
        packed = pa.concat_tables(packing._pages(db, 2, "calls"))
        packing.store_log(db, 3, {"calls": packed.to_reader()})
        replayed = db.sql("select prompt from calls where run = 3 order by sent_at").fetchall()
    assert replayed == [(prompt,) for n, prompt in enumerate(prompts) if n % 3]
