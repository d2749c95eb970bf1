"""Seconds from `doxa run`, in a new home, to the first request about many different people."""

import argparse
import tempfile
import time
from itertools import product

import numpy as np
import polars as pl

from benchmarks.hosted_speed import cpu_seconds
from tests.harness import Doxa
from tests.hosted.server import Subprocess
from tests.surveys import hosted, people, table, write_study

OPTIONS = {"school": 5, "work": 8, "faith": 7, "state": 50, "home": 4}
PERSONAS = {
    "income": ["region", "party", "age", "income"],  # Nearly every income is another number.
    "classes": ["region", "party", "age", *OPTIONS],
}
DESIGNS = {
    "plain": {},
    "vary": {"top": 'vary = "standard"\n'},
    "precision": {"precision": 0.05},
}


def write_people(folder, rows):
    random = np.random.default_rng(1)
    classes = {name: random.integers(1, most + 1, rows) for name, most in OPTIONS.items()}
    incomes = pl.Series(10_000 + random.permutation(rows))
    people(rows).with_columns(**classes, income=incomes).write_csv(folder / "study.csv")


def variable(name):
    says = f"My {name} is {{}}."
    if name == "income":
        return table("variables.income", range=[0, 10**8], says=says)
    values = {code: f"{name} {code}" for code in range(1, OPTIONS[name] + 1)}
    return table(f"variables.{name}", values=values, says=says)


def write(folder, server, rows, persona, design):
    write_people(folder, rows)
    further = "".join(map(variable, PERSONAS[persona][3:]))
    keys = {"persona": PERSONAS[persona], "groups": ["region", "party"], **DESIGNS[design]}
    model = hosted(server)
    return write_study(folder, further + model, rows=None, data={"weight": "weight"}, **keys)


def measure(*case):
    """The seconds to the first request, and the client's and the daemon's CPU seconds by then."""
    with (
        Subprocess(latency=0.5) as server,
        tempfile.TemporaryDirectory() as folder,
        Doxa(folder) as doxa,
    ):
        study = write(doxa.folder, server, *case)
        began = time.monotonic()
        with doxa.spawn("run", study, "--yes") as client:
            while not (log := server.log()):
                assert client.poll() is None, client.stderr.read()
                time.sleep(0.05)
            used = [cpu_seconds(pid) for pid in (client.pid, doxa.daemon_pid())]
            client.kill()
    return log[0][0] - began, *used


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--respondents", type=int, default=500_000)
    parser.add_argument("--personas", nargs="+", default=list(PERSONAS), choices=PERSONAS)
    parser.add_argument("--designs", nargs="+", default=list(DESIGNS), choices=DESIGNS)
    args = parser.parse_args()
    print(f"{'persona':8} {'design':10} {'first request':>14} {'CPU: client':>12} {'daemon':>7}")
    for persona, design in product(args.personas, args.designs):
        seconds, client, daemon = measure(args.respondents, persona, design)
        print(f"{persona:8} {design:10} {seconds:14.1f} {client:12.1f} {daemon:7.1f}", flush=True)


if __name__ == "__main__":
    main()
