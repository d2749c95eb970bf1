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


def measure(folder, answers, prose):
    # Recorded replies are read as a model's are, and make a large run quickly.
    ids = people(answers)["id"]
    texts = [REPLIES[n % 2] for n in range(answers)]
    if prose:
        texts = [f"{REPLIES[n % 4]} Ask me again in {n} days." for n in range(answers)]
    pl.DataFrame({"unit": ids, "question": "vote", "text": texts}).write_parquet(
        folder / "r.parquet"
    )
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
            seconds = time.time() - began
            assert f"{answers:,} of {answers:,}" in command.stdout.read(), command.stderr.read()
        used = sum(daemon.cpu_times()[:4])  # its ended children's too
    memory = ", ".join(f"{name} {size:.0f} MB" for name, size in peaks.items())
    print(f"{answers:>9,} answers: {seconds:.1f} s, {used:.1f} s of CPU; {memory}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--answers", type=int, nargs="+", default=[100_000, 400_000])
    parser.add_argument("--prose", action="store_true", help="no two replies alike")
    arguments = parser.parse_args()
    for answers in arguments.answers:
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder), answers, arguments.prose)


if __name__ == "__main__":
    main()
