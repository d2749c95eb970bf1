"""Many small runs on one daemon, hosted and local: its memory, open files and idle CPU."""

import argparse
import statistics
import tempfile
import time
from itertools import count
from pathlib import Path

import psutil

from doxa.planning.launch import launch
from tests.gguf.toys import toy
from tests.harness import Doxa
from tests.hosted.server import Subprocess
from tests.surveys import hosted, table, write_study

IDLE_SECONDS = 60
PERIODS = 5


def soak(doxa, server, daemon, minutes, pause):
    """Memory in MB, open files and threads, after each run."""
    local = table("models.local", gguf=str(toy(doxa.folder)), threads=1, max_tokens=4)
    end = time.monotonic() + 60 * minutes
    for number in count(1):
        models = hosted(server) + (local if number % 4 == 0 else "")
        keys = {"top": f"seed = {number}\n", "groups": ["party"], "baselines": ["majority"]}
        study = write_study(doxa.folder, models, rows=50, **keys)
        run = launch(doxa.client, study, fresh=False, confirm=None)
        assert doxa.wait(run=run).status == "complete"
        assert doxa.sql(f"from metrics where run = {run}")
        time.sleep(pause)
        yield daemon.memory_info().rss / 1e6, daemon.num_fds(), daemon.num_threads()
        if time.monotonic() > end:
            return


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--pause", type=float, default=1, help="seconds between runs")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Subprocess() as server, Doxa(folder) as doxa:
        with Path(folder, "log").open("w") as log:
            daemon = psutil.Process(doxa.spawn("daemon", stderr=log).pid)
        while not doxa.home.socket.exists():
            time.sleep(0.1)
        samples = list(soak(doxa, server, daemon, args.minutes, args.pause))
        before = sum(daemon.cpu_times()[:2])
        time.sleep(IDLE_SECONDS)
        idle = (sum(daemon.cpu_times()[:2]) - before) / IDLE_SECONDS
        workers = len(daemon.children())
    print(f"{len(samples)} runs in {args.minutes:g} minutes. Medians over each fifth of them:")
    for period in range(PERIODS):
        part = samples[period * len(samples) // PERIODS : (period + 1) * len(samples) // PERIODS]
        memory, files, threads = map(statistics.median, zip(*part, strict=True))
        print(f"  {memory:.0f} MB, {files:g} open files, {threads:g} threads")
    print(f"Idle: {idle:.2%} of a core, {workers} child processes")


if __name__ == "__main__":
    main()
