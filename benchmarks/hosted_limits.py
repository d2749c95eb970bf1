"""How much of an enforced rate limit `doxa run` uses, and how many requests are refused."""

import argparse
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import product

from tests.harness import Doxa
from tests.hosted.server import Subprocess
from tests.hosted.study import write_study

# The seconds over which each enforces its limit. Gemini's minute is shortened to fit the run.
VENDORS = {"openai": 1, "azure": 1, "anthropic": 1, "gemini": 5}
UNITS = ("rpm", "tpm")
KNOWN = ("set", "headers", "refusals")
TOKENS_A_REQUEST = 60


def measure(vendor, unit, known, rpm, seconds, latency):
    limit = {unit: rpm if unit == "rpm" else rpm * TOKENS_A_REQUEST}
    span = VENDORS[vendor]
    limits = limit | {"vendor": vendor, "seconds": span, "announce": known == "headers"}
    with (
        Subprocess(latency=latency, limits=limits) as server,
        tempfile.TemporaryDirectory() as folder,
        Doxa(folder) as doxa,
    ):
        model = {"api": vendor, "model": "gpt-4.1" if vendor == "openai" else "m", "max_tokens": 8}
        model |= limit if known == "set" else {}
        doxa("run", write_study(doxa, server.url, rpm * seconds // 60, **model), "--yes")
        log = server.log()
    accepted = [1 if unit == "rpm" else tokens for _, status, _, tokens, _ in log if status == 200]
    allowed = limit[unit] / 60 * (log[-1][0] - log[0][0])
    return sum(accepted) / allowed, 1 - len(accepted) / len(log)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rpm", type=int, default=1800)
    parser.add_argument("--seconds", type=int, default=35, help="of each case, roughly")
    parser.add_argument("--at-once", type=int, default=6, help="cases run side by side")
    parser.add_argument("--vendors", nargs="+", default=list(VENDORS), choices=VENDORS)
    parser.add_argument("--units", nargs="+", default=UNITS, choices=UNITS)
    parser.add_argument("--known", nargs="+", default=KNOWN, choices=KNOWN)
    parser.add_argument("--latency", type=float, default=0.05, help="in seconds")
    args = parser.parse_args()
    cases = [
        (vendor, unit, known)
        for vendor, unit, known in product(args.vendors, args.units, args.known)
        if (vendor, known) != ("gemini", "headers")  # It sends none.
    ]
    print("Goals: 97% used and under 1% refused when set; 90% and 3% when learned.")
    print("Use can pass 100% by the allowance that a service has saved up at the start.")
    print(f"{'vendor':10} {'limit':5} {'known from':10} {'used':>7} {'refused':>8}")
    with ThreadPoolExecutor(args.at_once) as pool:
        results = pool.map(lambda case: measure(*case, args.rpm, args.seconds, args.latency), cases)
        for (vendor, unit, known), (used, refused) in zip(cases, results, strict=True):
            print(f"{vendor:10} {unit:5} {known:10} {used:7.1%} {refused:8.2%}", flush=True)


if __name__ == "__main__":
    main()
