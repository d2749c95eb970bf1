"""Whether every trial ends with exactly one answer when a share of requests meet faults."""

import argparse
import tempfile
import time
from collections import Counter

from tests.harness import Doxa
from tests.hosted.server import Subprocess
from tests.hosted.study import tally, write_study

APIS = ("openai", "azure", "anthropic", "gemini")


def measure(api, trials, share):
    with (
        Subprocess(latency=0.05, fault_share=share, late=1.5) as server,
        tempfile.TemporaryDirectory() as folder,
        Doxa(folder) as doxa,
    ):
        began = time.monotonic()
        study = write_study(doxa, server.url, trials, api=api, timeout=1, concurrency=128)
        doxa("run", study, "--yes", code=None)
        seconds, log = time.monotonic() - began, server.log()
        answers, answered, ok = tally(doxa)
        replies = doxa.value("select count(*) from calls where error is null")
    hits = Counter(fault for _, _, fault, _, _ in log if fault)
    print(
        f"{api}: {hits.total():,} of {len(log):,} requests hit, by {len(hits)} kinds of fault. "
        f"{trials:,} trials: {answered:,} answered, {answers:,} answers, {ok:,} read, "
        f"{replies:,} replies stored, in {seconds:.0f} s.",
        flush=True,
    )
    return answers == answered == ok == replies == trials


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=5000)
    parser.add_argument("--share", type=float, default=0.2)
    args = parser.parse_args()
    exact = [measure(api, args.trials, args.share) for api in APIS]
    print(f"Exactly one answer for every trial: {'yes' if all(exact) else 'NO'}")


if __name__ == "__main__":
    main()
