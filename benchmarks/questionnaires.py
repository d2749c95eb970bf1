"""Whole questionnaires: the twins' alphas, each way's bill, and a local model's time."""

import argparse
import tempfile
import time
import tomllib
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import psutil

from benchmarks.local_runs import reference_data
from tests.harness import Doxa
from tests.hosted.server import Server
from tests.questionnaires.studies import answering
from tests.surveys import hosted, table

WAYS = {"separate": {}, "one_reply": {"together": "one_reply"}}
WAYS["conversation"] = {"together": "conversation"}
OPTIONS = ["Strongly disagree", "Disagree", "Neither", "Agree", "Strongly agree"]
WHO = [
    "teachers", "doctors", "farmers", "bankers", "soldiers", "judges", "priests", "artists",
    "builders", "nurses",
]  # fmt: skip
WHAT = [
    "are paid too little", "work hard", "can be trusted", "have too much say", "are well trained",
    "care about others", "deserve more respect", "are hard to find", "retire early",
    "pay enough tax", "should be allowed to strike", "understand people like me",
]  # fmt: skip


def write_study(folder, people, model, **design):
    """120 attitude items, of which 100 are the persona and 20 are asked."""
    items = {f"c{n}": f"{WHO[n % 10]} {WHAT[n // 10]}" for n in range(120)}
    answers = np.random.default_rng(0).integers(1, 6, (people, len(items)))
    pl.DataFrame(answers, list(items), orient="row").write_csv(folder / "people.csv")
    shared = {
        "question": "Do you agree that {item}?",
        "values": dict(enumerate(OPTIONS, 1)),
        "ordered": True,
    }
    earlier, asked = (dict(part) for part in np.split(np.array(list(items.items())), [100]))
    (path := folder / "study.toml").write_text(
        table("data", path="people.csv")
        + table("variables.earlier", columns=earlier, **shared)
        + table("variables.asked", columns=asked, **shared)
        + table("design", persona="earlier", ask="asked", groups=["c0"], baselines=[], **design)
        + model
    )
    return path


def cpu_seconds(doxa):
    daemon = psutil.Process(doxa.daemon_pid())
    return sum(sum(p.cpu_times()[:4]) for p in (daemon, *daemon.children(recursive=True)))


def tokens(people):
    """The mock service bills a token for four characters."""
    billed = {}
    for way, design in WAYS.items():
        server = Server(answer=lambda asked: answering(asked.messages[-1][1], lambda _: "Agree"))
        with tempfile.TemporaryDirectory() as folder, Doxa(folder) as doxa, server:
            doxa("run", write_study(doxa.folder, people, hosted(server), **design))
            billed[way] = sum(asked.billed[0] for asked in server.log) / people
            stored = doxa.value("select sum(len(prompt)) from store.calls") / people
            read = doxa.value("select avg((status = 'ok')::int) from answers")
        print(
            f"{way:>12}: {billed[way]:,.0f} input tokens a person "
            f"({billed[way] / billed['separate']:.1%} of separate), {stored:,.0f} characters of "
            f"prompts stored, {read:.0%} read",
            flush=True,
        )


def local(people):
    for way, design in WAYS.items():
        with tempfile.TemporaryDirectory() as folder, Doxa(folder) as doxa:
            model = table("models.m", gguf="demo", threads=1)
            began = time.time()
            doxa("run", write_study(doxa.folder, people, model, **design))
            seconds, used = time.time() - began, cpu_seconds(doxa)
            (sent,) = doxa.sql(
                """select sum(input_tokens - cached_tokens) as fed, sum(output_tokens) as written
                from calls"""
            )
            read = doxa.value("select avg((status = 'ok')::int) from answers")
        print(
            f"{way:>12}: {seconds:.0f} s, {used:.0f} s of CPU; {sent['fed'] / people:,.0f} tokens "
            f"evaluated and {sent['written'] / people:,.0f} written a person, {read:.0%} read",
            flush=True,
        )


def twins(_, ask="all others"):
    source = reference_data() / "twins" / "2k"
    text = Path(__file__).with_name("twins.toml").read_text().replace("all others", ask)
    expected = {
        row["spec"]: row
        for row in pl.read_csv(source / "recomputed_policy_scale.csv").rows(named=True)
    }
    with tempfile.TemporaryDirectory() as folder, Doxa(folder) as doxa:
        for name in ("human.csv", "personas.csv", "twins.csv.gz"):
            (doxa.folder / name).symlink_to(source / name)
        began = time.time()
        print(doxa("run", doxa.write(text)).stdout)
        answers = doxa.value(
            "select count(*) from answers where not is_baseline and status <> 'missing'"
        )
        print(
            f"{len(text.splitlines())} lines, {answers:,} answers: {time.time() - began:.0f} s, "
            f"{cpu_seconds(doxa):.0f} s of the daemon's CPU"
        )
        for row in doxa.sql("from scales order by alpha"):
            own = expected[tomllib.loads(text)["models"][row["model"]]["where"].split("'")[1]]
            pairs = {"alpha": "alpha", "r": "r_with_human", "sd_ratio": "sd_ratio"}
            said = ", ".join(f"{k} {row[k]:.6f} ({own[v]:.6f})" for k, v in pairs.items())
            print(f"{row['model']:>20}: {said}, people {row['people_alpha']:.4f}, n {row['n']}")


if __name__ == "__main__":
    parts = {"tokens": tokens, "local": local, "twins": twins}
    parts["policy"] = partial(twins, ask="policy")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["tokens", "local"], help=", ".join(parts))
    parser.add_argument("--people", type=int, default=2)
    arguments = parser.parse_args()
    for part in arguments.parts:
        parts[part](arguments.people)
