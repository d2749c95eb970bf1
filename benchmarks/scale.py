"""A small and a large run against the loopback server: start, throughput, memory and a rerun."""

import argparse
import tempfile
import time
from pathlib import Path

import psutil

from tests.harness import Doxa
from tests.hosted.server import Subprocess
from tests.surveys import hosted, write_study

TRIALS_PER_UNIT = 10


def measure(folder, trials):
    with Subprocess(latency=0.05) as server, Doxa(folder) as doxa:
        design = {"ask": ["vote", "trust"], "repeats": 5, "groups": ["region", "party"]}
        model, rows = hosted(server, concurrency=256), trials // TRIALS_PER_UNIT
        study = write_study(folder, model, rows=rows, baselines=["majority", "forest"], **design)
        began = time.time()
        doxa("run", study, "--detach")
        daemon, memory = psutil.Process(doxa.daemon_pid()), {True: 0, False: 0}
        for (status,) in doxa.client.watch(1):
            dispatching = bool(status.models[0].left)
            memory[dispatching] = max(memory[dispatching], daemon.memory_info().rss / 1e6)
            if dispatching:
                stored = time.time()
        settling = time.time() - stored
        assert (status.status, status.models[0].done) == ("complete", trials)
        first = doxa.value("select epoch(min(sent_at)) from calls")
        doxa("stop")
        again = time.time()
        doxa("run", study)
        rerun = time.time() - again
        assert doxa.value("select count(*) from calls") == trials
    print(
        f"{trials:>9,} trials: first request {first - began:.1f} s, "
        f"{trials / (stored - first):,.0f} a second, {memory[True]:.0f} MB while dispatching; "
        f"metrics {settling:.1f} s and {memory[False]:.0f} MB; rerun {rerun:.1f} s",
        flush=True,
    )
    return trials / (stored - first)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, nargs="+", default=[100_000, 1_000_000])
    rates = []
    for trials in parser.parse_args().trials:
        with tempfile.TemporaryDirectory() as folder:
            rates.append(measure(Path(folder), trials))
    print(f"Throughput of the last run against the first: {rates[-1] / rates[0]:.0%}")


if __name__ == "__main__":
    main()
