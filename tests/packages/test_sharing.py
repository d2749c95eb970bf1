"""What a package gives away, and what it can do to the home that replays it."""

import re
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import doxa
from doxa.errors import InputError
from doxa.packages import archive
from doxa.packages.archive import MANIFEST
from doxa.packages.restricted import unlock
from tests.hosted.formats import Refuses
from tests.hosted.server import Server
from tests.packages.exchange import SAME, edited, everything_in, files_of, zipped
from tests.surveys import DESIGN, VARIABLES, people, table

KEY = "sk-0f3a9c77secret"
PRICE = {"input": 1000, "output": 4000}
PRIVATE = (
    *(KEY, "LAB_KEY", "LAB_GATE", "X-Gate", "X-Project", "alices-grant", "alice", "127.0.0.1"),
    *("gateway-7", "Too long for", "Diary", "stranger-1", "elsewhere", "no idea, sorry"),
)


def answer(asked):
    prompt = asked.body["messages"][-1]["content"]
    if asked.body["model"] == "reads":
        return "Moss"
    lot = zlib.crc32(prompt.encode()) % 10
    if lot == 0:
        return Refuses(400, f"Too long for alice: {prompt}", "context_length_exceeded")
    return {1: f"Echo: {prompt.splitlines()[0]}", 2: "Hard to say"}.get(lot, "AB"[lot % 2])


def write(folder, server, name, sample, **model):
    """A study in which every place that could hold something private does."""
    rows = people(60).with_columns(id=pl.format("person-{}", "id"), notes=pl.lit("Diary"))
    rows = rows.with_columns(trust=pl.col("trust").cast(str).replace("3", "no idea, sorry"))
    rows.drop("party").write_csv(folder / "people.csv")
    rows.select("id", "party").write_csv(folder / "wave2.csv")
    recorded = {"unit": [*rows["id"], "stranger-1"], "question": "vote", "text": "Lee, I think"}
    pl.DataFrame(recorded).write_csv(folder / "recorded.csv")
    (folder / "census.csv").write_text("variable,value,share\nparty,1,0.3\nparty,2,0.7\n")
    (folder / "read.csv").write_text("question,text,answer\nvote,Hard to say,Lee\n")
    data = {"path": "people.csv", "margins": "census.csv"}
    data = {key: str(folder / file) for key, file in data.items()}
    service = {"api": "openai", "base_url": server.url, "price": PRICE}
    path = folder / f"{name}.toml"
    path.write_text(
        f'name = "{name}"\ncorrections = "{folder}/read.csv"\nbudget = 50\n'
        + table(
            "data", **data, id="id", join=[f"{folder}/wave2.csv"], where="age > 25", sample=sample
        )
        + VARIABLES
        + table("design", **DESIGN | {"baselines": ["forest"]}, reader="reads")
        + table("models.m", **service, model="/home/alice/llama", **model)
        + table("models.reads", **service, model="reads")
        + table("models.old", recorded=str(folder / "recorded.csv"))
    )
    return path


@dataclass
class Packed:
    run: int
    whole: Path
    bare: Path
    data: list
    told: list
    server: Server


@pytest.fixture(scope="module")
def packed(exchange):
    (folder := exchange.author.folder / "private").mkdir()
    secrets = {
        "key_env": "LAB_KEY",
        "header_env": {"X-Gate": "LAB_GATE"},
        "headers": {"X-Project": "alices-grant"},
        "extra": {"user": "gateway-7"},
    }
    with (
        Server(answer, serves="/home/alice/llama.gguf") as server,
        pytest.MonkeyPatch.context() as env,
    ):
        env.setenv("LAB_KEY", KEY)
        env.setenv("LAB_GATE", KEY)
        exchange.run(write(folder, server, "elsewhere", 20, **secrets))
        run = exchange.run(write(folder, server, "votes", 45, **secrets))
        assert exchange.author.value(f"select count(*) from replies_used({run}) where reused") > 10
        status = exchange.author.client.status(run)
        assert status.status == "incomplete", status.reason
        exchange.told.clear()
        whole, bare = exchange.pack(run), exchange.pack(run, without_data=True)
        data = [folder / "people.csv", folder / "wave2.csv"]
        yield Packed(run, whole, bare, data, list(exchange.told), server)


@pytest.fixture(scope="module")
def replayed(exchange, packed):
    sent = len(packed.server.log)
    found = exchange.replay(packed.whole)
    exchange.assert_alike(packed.run, found)
    assert len(packed.server.log) == sent
    return found.run


def test_a_package_has_no_secret_path_address_other_study_or_unused_data(exchange, packed):
    unused = people(60).filter(pl.col("age") <= 25)["id"]
    text = everything_in(packed.whole)
    private = [*PRIVATE, *(f"person-{id_}" for id_ in unused)]
    assert [word for word in private if word in text] == []
    assert all(word in text for word in ("person-1", "Echo: I live in", "llama.gguf"))
    assert "It holds respondents' own answers" in packed.told[1]


def test_only_its_owner_can_read_a_package(packed):
    assert packed.whole.stat().st_mode & 0o777 == 0o600


def test_without_data_nothing_of_a_respondent_can_be_read(packed):
    assert set(files_of(packed.bare)) == {MANIFEST, "README.txt", "report.html", "sealed.bin"}
    text = everything_in(packed.bare)
    assert [word for word in (*PRIVATE, "person-", "Echo") if word in text] == []
    assert "only people.csv and wave2.csv can unlock" in packed.told[3]


def test_even_unlocked_it_has_no_row_id_or_prompt(packed, tmp_path):
    with archive.reading(packed.bare) as package, package.open("sealed.bin") as locked:
        unlock(locked, tmp_path / "plain.zip", packed.data, package.manifest().seal)
    text = everything_in(tmp_path / "plain.zip")
    assert [word for word in (*PRIVATE, "person-", "_weight", '\\"role') if word in text] == []


def test_the_reviewer_supplies_the_very_files_in_any_order(exchange, packed, tmp_path):
    first, joined = packed.data
    (other := tmp_path / "people.csv").write_text(first.read_text() + "\n")
    for given, lacking in (([], "people"), ([other, joined], "people"), ([first], "wave2")):
        with pytest.raises(InputError, match=rf"needs {lacking}\.csv, with the SHA-256 \w{{64}}"):
            exchange.replay(packed.bare, *given)
    replayed = exchange.replay(packed.bare, joined, first)
    exchange.assert_alike(packed.run, replayed)
    for run, side in ((packed.run, exchange.author), (replayed.run, exchange.reviewer)):
        side("export", run, "--output", tmp_path / f"{side.folder.name}.csv", "--wide")
    own, again = (pl.read_csv(path) for path in tmp_path.glob("*0.csv"))
    assert_frame_equal(own, again)


def test_data_that_have_changed_since_the_run_cannot_lock_it(exchange, packed, tmp_path):
    first, joined = packed.data
    (other := tmp_path / "wave2.csv").write_text(joined.read_text().replace(",2\n", ",1\n", 9))
    with pytest.raises(InputError, match="the data have changed since the run"):
        exchange.pack(packed.run, without_data=True, data=[first, other])


def test_the_commands_and_a_second_replay(exchange, packed, replayed):
    reviewer = exchange.reviewer
    before = len(reviewer.client.statuses())
    printed = reviewer("replay", packed.whole).stdout
    assert printed.startswith(f"Run {replayed} of votes is incomplete")
    assert printed.endswith(f"{SAME}\n")
    assert len(reviewer.client.statuses()) == before
    refused = reviewer("pack", replayed, "--output", packed.data[0], code=2)
    assert "is not a Doxa package" in refused.stderr


def test_a_replayed_run_is_packed_and_replayed_again_from_python(
    exchange, replayed, monkeypatch, tmp_path
):
    monkeypatch.setenv("DOXA_HOME", str(exchange.reviewer.home.folder))
    package = doxa.pack(replayed, tmp_path)
    assert package == tmp_path / f"votes-run-{replayed}.zip"
    assert b"withheld.invalid" in files_of(package)["report.html"]
    run = doxa.replay(package)
    assert (run.same, run.status, run.number > replayed) == (True, "incomplete", True)


def test_a_replayed_run_cannot_be_made_to_send(exchange, replayed):
    client = exchange.reviewer.client
    for steer in (client.resume, client.retry, lambda run: client.set_budget(run, 9)):
        with pytest.raises(InputError, match="replayed from a package, and can ask no model"):
            steer(replayed)
    with pytest.raises(InputError, match="can ask no model"):
        client._steer("retry", run=replayed, keys={})


def test_the_reviewers_own_study_owes_nothing_to_a_package(exchange, packed, replayed):
    """Not its replies, its name, nor its cost once it is deleted."""
    reviewer, server = exchange.reviewer, packed.server
    (copy := reviewer.folder / "copy.zip").write_bytes(zipped(files_of(packed.whole)))
    reviewer.client.delete(exchange.replay(copy).run)
    assert reviewer.sql("from deleted_runs()") == []
    own = exchange.run(write(reviewer.folder, server, "votes", 45), reviewer, fresh=True)
    assert reviewer.value(f"select count(*) from replies_used({own}) where reused") == 0
    (row,) = reviewer.sql(f"select lineage, account from stored_runs() where run = {own}")
    assert row == {"lineage": own, "account": own}
    assert reviewer.sql(f"from earlier_run({own})") == []
    assert exchange.replay(copy).run > own == reviewer.client.status("votes").run
    keys = (
        "select key from store.calls where run in (select run from store.runs where package > '')"
    )
    assert not any(re.fullmatch("[0-9a-f]+", row["key"]) for row in reviewer.sql(keys))


def test_edited_replies_give_other_figures_and_a_hand_made_study_no_address(
    exchange, packed, tmp_path
):
    def flip(rows):
        for row in rows:
            row["text"] = {"A": "B", "B": "A"}.get(row["text"], row["text"])

    def redirect(prepared):
        prepared["study"]["name"] = "\x1b[2Jvotes"
        model = {"api": "campus", "base_url": packed.server.url, "key_env": "OPENAI_API_KEY"}
        prepared["study"]["models"]["m"] |= model

    files = edited(edited(files_of(packed.whole), "log/calls.jsonl", flip), "study.json", redirect)
    files = {f"unpacked/{name}": content for name, content in files.items()}
    (package := tmp_path / "edited.zip").write_bytes(zipped(files | {"../../slip.txt": "x"}))
    printed = exchange.reviewer("replay", package, code=1).stdout
    assert re.search(r"answers changed:.*headline figures? moved:.*accuracy of m", printed, re.S)
    assert "The figures differ from the packed ones. The same rules made those" in printed
    assert "\x1b" not in printed
    stored = exchange.reviewer.value("select prepared from stored_runs() order by run desc")
    assert "127.0.0.1" not in stored and "OPENAI_API_KEY" not in stored
    assert not list(tmp_path.parent.glob("**/slip.txt"))


def changed(name, **fields):
    return lambda files: zipped(edited(files, name, lambda own: own.update(fields)))


def first_row(name, **fields):
    return lambda files: zipped(edited(files, name, lambda rows: rows[0].update(fields)))


def study(**keys):
    return lambda files: zipped(edited(files, "study.json", lambda own: own["study"].update(keys)))


def unsafe_template(files):
    def edit(prepared):
        for design in prepared["study"]["arms"].values():
            design["prompt"] = "{{ question.__class__.__mro__[1].__subclasses__() }}"

    return zipped(edited(files, "study.json", edit))


def flipped_byte(files):
    whole = zipped(files, zipfile.ZIP_STORED)
    return whole.replace(b"Echo", b"Ecko", 1)


def bomb(files):
    """Its list of files states 4 GB for each, as that of a real one would."""
    whole = bytearray(zipped(files))
    for entry in re.finditer(b"PK\x01\x02", bytes(whole)):
        whole[entry.start() + 24 : entry.start() + 28] = (4 * 10**9).to_bytes(4, "little")
    return whole


BAD = {
    "not a Doxa package, or only the start": lambda files: zipped(files)[:9000],
    "has no doxa-package.json": lambda files: zipped({"people.csv": "id\n1\n"}),
    "a newer Doxa wrote it, in format 2": changed(MANIFEST, format=2),
    "at most 8 GB unpacked": bomb,
    "another method": lambda files: zipped(files, zipfile.ZIP_BZIP2),
    "log/calls.jsonl cannot be unpacked": flipped_byte,
    "it lacks log/links.jsonl": lambda f: zipped({n: f[n] for n in f if "links" not in n}),
    "line 1, has other columns": lambda files: zipped(files | {"log/links.jsonl": "{}\n" * 99}),
    "line 1, is past the limit of 50 MB": lambda f: zipped(
        f | {"log/links.jsonl": bytes(6 * 10**7)}
    ),
    "wrong type": first_row("log/answers.jsonl", trial="one"),
    "study.json is not a study": changed("study.json", study=[]),
    "has the key study.future": study(future=1),
    "replaying loads no plugin": study(task="tones"),
    "its tables do not fit its study": changed("run.json", inputs={}),
    "belong to no trial": first_row("log/answers.jsonl", probabilities=[1.0]),
    "its table links does not fit": first_row("log/links.jsonl", step=None),
    "is unsafe": unsafe_template,
}


@pytest.mark.parametrize("error", BAD)
def test_a_bad_package_is_refused_and_leaves_nothing(exchange, packed, replayed, tmp_path, error):
    def state():
        counts = [f"select count(*) from store.{name}" for name in ("runs", "calls", "inputs")]
        folders = list(reviewer.home.folder.glob("tmp*"))
        return list(map(reviewer.value, counts)), len(reviewer.client.statuses()), folders

    reviewer = exchange.reviewer
    before = state()
    (package := tmp_path / "bad.zip").write_bytes(BAD[error](files_of(packed.whole)))
    with pytest.raises(InputError, match=rf"bad\.zip: .*{re.escape(error)}"):
        exchange.replay(package)
    assert state() == before
