"""The most memory that two awkward studies take, in each process and together. For Linux."""

import argparse
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL

import numpy as np
import psutil

from tests.harness import Doxa
from tests.hosted.server import Subprocess
from tests.surveys import hosted, people, table, write_study

SAMPLE_SECONDS = 0.2


def many_options(folder, model, options=300, rows=5000):
    jobs = np.random.default_rng(1).integers(options, size=rows)
    people(rows).with_columns(job=jobs).write_csv(folder / "study.csv")
    labels = {str(code): f"occupation number {code}" for code in range(options)}
    job = table("variables.job", values=labels, question="What is your job?")
    design = {"ask": ["job"], "groups": ["region", "party"]}
    baselines = ["random", "majority", "forest"]
    return write_study(folder, job + model, rows=None, baselines=baselines, **design)


def many_conditions(folder, model, questions=12, repeats=1000, rows=16):
    random = np.random.default_rng(1)
    asked = {f"q{number}": random.integers(1, 3, rows) for number in range(questions)}
    people(rows).with_columns(**asked).write_csv(folder / "study.csv")
    variables = "".join(
        table(f"variables.{name}", values={"1": "yes", "2": "no"}, question=f"{name}?")
        for name in asked
    )
    design = {"ask": list(asked), "repeats": repeats, "groups": ["party"]}
    baselines = ["random", "majority", "forest"]
    return write_study(folder, variables + model, rows=None, baselines=baselines, **design)


STUDIES = {"options": many_options, "conditions": many_conditions}


def megabytes(*processes):
    """Their resident memory together, in which a library that they share counts once."""
    own, libraries = 0, Counter()
    for process in processes:
        with suppress(psutil.Error):  # it may just have ended
            for part in process.memory_maps():
                own += part.anonymous
                libraries[part.path] = max(libraries[part.path], part.rss - part.anonymous)
    return (own + libraries.total()) / 1e6


def largest(*processes):
    sizes = [0]
    for process in processes:
        with suppress(psutil.Error):
            sizes.append(process.memory_info().rss / 1e6)
    return max(sizes)


def measure(folder, write):
    with Subprocess(latency=0.02) as server, Doxa(folder) as doxa:
        study = write(folder, hosted(server, concurrency=256))
        doxa.client.start()
        while not doxa.home.socket.exists():
            time.sleep(SAMPLE_SECONDS)
        daemon, began, peaks = psutil.Process(doxa.daemon_pid()), time.time(), Counter()
        with doxa.spawn("run", study, stdout=DEVNULL, stderr=DEVNULL) as command:
            client = psutil.Process(command.pid)
            while command.poll() is None:
                children = daemon.children()
                sizes = {"daemon": largest(daemon), "child": largest(*children)}
                sizes["together"] = megabytes(daemon, *children) if children else sizes["daemon"]
                peaks |= Counter(sizes, command=largest(client))
                time.sleep(SAMPLE_SECONDS)
            assert command.returncode == 0, doxa.home.log.read_text()
        seconds, cpu = time.time() - began, daemon.cpu_times()
        first = doxa.value("select epoch(min(sent_at)) from calls") - began
        assert doxa.value("select count(distinct model) from metrics") == 4
    return (
        f"{peaks['together']:.0f} MB at most (daemon {peaks['daemon']:.0f}, largest child "
        f"{peaks['child']:.0f}); `doxa run` itself {peaks['command']:.0f} MB; first request "
        f"after {first:.1f} s, verdict after {seconds:.0f} s ({sum(cpu[:4]):.0f} s of CPU)"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", nargs="+", choices=STUDIES, default=list(STUDIES))
    for name in parser.parse_args().studies:
        with tempfile.TemporaryDirectory() as folder:
            print(f"Many {name}: {measure(Path(folder), STUDIES[name])}", flush=True)


if __name__ == "__main__":
    main()
