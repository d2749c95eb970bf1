"""The time and memory that the thermometer preset's whole grid takes against a loopback server."""

import argparse
import tempfile
import time
from contextlib import suppress

import psutil

from benchmarks.local_runs import reference_data
from tests.harness import Doxa
from tests.hosted.server import Subprocess
from tests.ratings.battery import flat_table, hosted, load, write_thermometers

OVERALL = "from fidelity where model = 'hosted' and known = 0 and examples = 0"


def follow(doxa, command):
    """When the last trial was done, and the daemon's peak bytes before and after that."""
    dispatched, peaks = None, [0, 0]
    while command.poll() is None:
        time.sleep(0.5)
        with suppress(OSError, psutil.Error):  # the daemon is not up yet
            resident = psutil.Process(doxa.daemon_pid()).memory_info().rss
            peaks[bool(dispatched)] = max(peaks[bool(dispatched)], resident)
            if not dispatched and any(not s.asked[0].left for s in doxa.client.statuses()):
                dispatched = time.perf_counter()
    return dispatched or time.perf_counter(), *peaks


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    grid = {"known": range(11), "examples": [0, 2, 4, 6], "repeats": parser.parse_args().repeats}
    reference = reference_data()
    with tempfile.TemporaryDirectory() as folder, Doxa(folder) as doxa:
        task = load(write_thermometers(doxa.folder, reference, **grid))
        with Subprocess(text=flat_table(task, 50)) as server:
            study = write_thermometers(doxa.folder, reference, **grid, more=hosted(server.url))
            start = time.perf_counter()
            command = doxa.spawn("run", study)
            dispatched, dispatching, settling = follow(doxa, command)
            seconds = time.perf_counter() - start
            assert command.returncode == 0, command.communicate()
        calls = doxa.value("select count(*) from calls")
        errors = doxa.sql(f"{OVERALL} and group_by in ('all', 'race') order by cells desc")
        size = (doxa.home.folder / "results.duckdb").stat().st_size
    print(f"{calls:,} prompts: {seconds:.0f} s from `doxa run` to its verdict")
    print(f"asking: {dispatched - start:.0f} s, daemon at most {dispatching / 1e6:,.0f} MB")
    print(f"metrics: {start + seconds - dispatched:.0f} s, daemon at most {settling / 1e6:,.0f} MB")
    print(f"database: {size / 1e6:,.0f} MB")
    print("error of answering 50:", *(f"{e['group_value']} {e['error']:.3f}" for e in errors))


if __name__ == "__main__":
    main()
