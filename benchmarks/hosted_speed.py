"""Requests a second with every reply stored: `doxa run` beside lm-eval with its cache on."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.harness import Doxa
from tests.hosted.server import Subprocess
from tests.hosted.study import tally, write_study

PEER = "lm-eval[api]==0.4.13"
PEER_VENV = Path(__file__).parents[1] / ".cache" / "lm-eval"
LATENCY = 0.05


def peer_python():
    python = PEER_VENV / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", PEER_VENV], check=True)
    subprocess.run([python, "-m", "pip", "install", "-qqq", PEER], check=True)
    return python


def run_doxa(doxa, prompts, in_flight):
    """The times at which it began, sent its first request, had stored every reply, and ended."""
    with Subprocess(latency=LATENCY) as server:
        price = {"input": 1, "output": 4}
        model = {"concurrency": in_flight, "max_tokens": 8, "temperature": 0, "price": price}
        study = write_study(doxa, server.url, prompts, top={"budget": 100}, **model)
        began = time.monotonic()
        doxa("run", study, "--detach")
        doxa.wait(lambda status: not any(model.left for model in status.models))
        stored = time.monotonic()
        doxa.wait()
        ended = time.monotonic()
        log = server.log()
    assert (len(log), *tally(doxa)) == (prompts,) * 4
    return began, log[0][0], stored, ended


def run_peer(python, folder, prompts, in_flight):
    (folder / "prompts.json").write_text(json.dumps(prompts))
    script = Path(__file__).with_name("hosted_speed_peer.py")
    with Subprocess(latency=LATENCY) as server:
        began = time.monotonic()
        command = [python, "-P", script, server.url, str(in_flight)]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-2000:]
        ended = time.monotonic()
        log = server.log()
    assert len(log) == len(prompts)
    return began, log[0][0], float(done.stdout.split()[-1]), ended


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prompts", type=int, default=50_000)
    parser.add_argument("--in-flight", type=int, default=256)
    args = parser.parse_args()
    python = peer_python()
    with tempfile.TemporaryDirectory() as folder:
        with Doxa(folder) as doxa:
            times = {"doxa": run_doxa(doxa, args.prompts, args.in_flight)}
            prompts = [row["prompt"] for row in doxa.sql("select prompt from calls")]
        times["lm-eval"] = run_peer(python, Path(folder), prompts, args.in_flight)
    print(f"{args.prompts:,} distinct prompts, {args.in_flight} in flight, {LATENCY} s latency")
    print(f"{'':8} {'first request to last stored':>30} {'whole program':>16}")
    rates = {}
    for name, (began, first, stored, ended) in times.items():
        rates[name] = args.prompts / (stored - first), args.prompts / (ended - began)
        print(f"{name:8} {rates[name][0]:28,.0f}/s {rates[name][1]:14,.0f}/s")
    ratios = [ours / theirs for ours, theirs in zip(*rates.values(), strict=True)]
    print(f"{'ratio':8} {ratios[0]:30.2f} {ratios[1]:16.2f}")


if __name__ == "__main__":
    main()
