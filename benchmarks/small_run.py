"""CPU seconds of a whole run of 400 hosted requests and of its report, in a new home and again."""

import argparse
import resource
import tempfile

import psutil

from tests.harness import Doxa
from tests.hosted.server import Subprocess
from tests.surveys import hosted, write_study

REQUESTS = 400


def cpu_seconds(doxa, *arguments):
    """Of the command, and of the daemon with its workers. A daemon is started for it alone."""
    before = _of_children()
    doxa(*arguments)
    command, daemon = _of_children() - before, 0.0
    if doxa.home.has_daemon():
        daemon = sum(psutil.Process(doxa.daemon_pid()).cpu_times()[:4])
        doxa.client.stop()
    return command, daemon


def _of_children():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    designs = {
        "no baselines": {},
        "baselines": {"baselines": ["majority", "random", "forest"]},
        "baselines and variants": {
            "baselines": ["majority", "random", "forest"],
            "top": 'vary = "standard"\n',
        },
    }
    print(f"{'CPU seconds':46}{'command':>9}{'daemon':>9}{'both':>9}")
    for name, design in designs.items():
        with (
            tempfile.TemporaryDirectory() as folder,
            Subprocess() as server,
            Doxa(folder) as doxa,
        ):
            study = write_study(doxa.folder, hosted(server), rows=REQUESTS, **design)
            for label, arguments in {
                "first run in a home": ("run", study),
                "a later run": ("run", study, "--fresh"),
                "report": ("report", 1),
            }.items():
                command, daemon = cpu_seconds(doxa, *arguments)
                line = f"{name}: {label}"
                print(f"{line:46}{command:9.2f}{daemon:9.2f}{command + daemon:9.2f}", flush=True)


if __name__ == "__main__":
    main()
