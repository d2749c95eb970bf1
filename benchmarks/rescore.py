"""Rescoring a run whose every answer changes: its time, and the memory of the daemon and child."""

import argparse
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import duckdb
import polars as pl
import psutil

from tests.harness import Doxa
from tests.surveys import people, table, write_study

REPLIES = ["Lee", "Moss.", "I voted for Lee, as my party did.", "Probably Moss, I would say."]


def measure(folder, answers):
    # Recorded replies are read as a model's are, and make a large run quickly.
    ids = people(answers)["id"]
    texts = [f"{REPLIES[n % len(REPLIES)]} Ask me again in {n} days." for n in range(answers)]
    pl.DataFrame({"unit": ids, "question": "vote", "text": texts}).write_parquet(folder / "r.parquet")
    model = table("models.m", recorded="r.parquet")
    study = write_study(folder, model, rows=answers, baselines=["majority"], groups=["region"])
    with Doxa(folder) as doxa:
        doxa("run", study)
        doxa("stop")
        with duckdb.connect(doxa.home.database) as db:
            db.execute("update store.answers set status = 'empty', answer = null where model = 'm'")
        doxa.client.set_budget(1, None)  # starts the daemon
        daemon, began, peaks = psutil.Process(doxa.daemon_pid()), time.time(), {}
        with doxa.spawn("rescore") as command:
            while command.poll() is None:
                with suppress(psutil.NoSuchProcess):
                    for process in (daemon, *daemon.children()):
                        name = "daemon" if process is daemon else "child"
                        peaks[name] = max(peaks.get(name, 0), process.memory_info().rss / 1e6)
                time.sleep(0.05)
            seconds, said = time.time() - began, command.stdout.read().splitlines()
            assert command.returncode == 0, command.stderr.read()
    memory = ", ".join(f"{name} {size:.0f} MB" for name, size in peaks.items())
    print(f"{answers:>9,} answers: {seconds:.1f} s; {memory}. {said[1]}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--answers", type=int, nargs="+", default=[100_000, 400_000])
    for answers in parser.parse_args().answers:
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder), answers)


if __name__ == "__main__":
    main()
