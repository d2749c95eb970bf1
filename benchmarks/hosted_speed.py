"""Requests a second with every reply stored: `doxa run` beside lm-eval and Inspect."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from tests.harness import Doxa
from tests.hosted.server import Subprocess
from tests.hosted.study import tally, write_study

PEERS = {"lm-eval": ["lm-eval[api]==0.4.13"], "inspect": ["inspect-ai==0.3.299", "openai"]}


def peer_python(peer, args):
    if peer not in PEERS:
        return sys.executable
    if args.peer_python:
        return args.peer_python
    venv = Path(__file__).parents[1] / ".cache" / peer
    python = venv / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    subprocess.run([python, "-m", "pip", "install", "-qqq", *PEERS[peer]], check=True)
    return python


def rates(log, began, stored, ended):
    """From the first request to the last reply stored, and over the whole program."""
    return len(log) / (stored - log[0][0]), len(log) / (ended - began)


def cpu_seconds(pid):
    return sum(psutil.Process(pid).cpu_times()[:2])


def run_doxa(doxa, args):
    prompts, in_flight = args.prompts, args.in_flight
    with Subprocess(latency=args.latency) as server:
        price = {"input": 1, "output": 4}
        model = {"concurrency": in_flight, "max_tokens": 8, "temperature": 0, "price": price}
        study = write_study(doxa, server.url, prompts, top={"budget": 100}, **model)
        began = time.monotonic()
        doxa("run", study, "--detach")
        pids = doxa.daemon_pid(), server.process.pid
        before = [cpu_seconds(pid) for pid in pids]
        doxa.wait(lambda status: not any(model.left for model in status.models))
        stored = time.monotonic()
        own, servers = (cpu_seconds(pid) - was for pid, was in zip(pids, before, strict=True))
        doxa.wait()
        ended = time.monotonic()
        log = server.log()
    each = 10_000 / prompts
    print(f"CPU seconds for 10,000: the daemon {own * each:.2f}, the server {servers * each:.2f}")
    assert (len(log), *tally(doxa)) == (prompts,) * 4
    return rates(log, began, stored, ended)


def run_peer(peer, folder, prompts, args):
    python = peer_python(peer, args)
    (folder / "prompts.json").write_text(json.dumps(prompts))
    script = Path(__file__).with_name("hosted_speed_peer.py")
    with Subprocess(latency=args.latency) as server:
        began = time.monotonic()
        command = [python, "-P", script, peer, server.url, str(args.in_flight)]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-2000:]
        ended = time.monotonic()
        log = server.log()
    assert len(log) == len(prompts)
    return rates(log, began, float((folder / "stored-at").read_text()), ended)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prompts", type=int, default=50_000)
    parser.add_argument("--inspect-prompts", type=int, default=3000, help="it is far slower")
    parser.add_argument("--in-flight", type=int, default=256)
    parser.add_argument("--latency", type=float, default=0.05, help="at 0, only the CPU limits")
    parser.add_argument("--peers", nargs="*", default=["bare", *PEERS], choices=["bare", *PEERS])
    parser.add_argument("--peer-python", type=Path, help="one that has the peers installed")
    args = parser.parse_args()
    print(f"Distinct prompts, {args.in_flight} in flight, {args.latency} s latency.")
    with tempfile.TemporaryDirectory() as folder:
        with Doxa(folder) as doxa:
            ours = run_doxa(doxa, args)
            prompts = [row["prompt"] for row in doxa.sql("select prompt from calls")]
        print(f"{'A second':8} {'prompts':>8} {'first request to last stored':>30}", end=" ")
        print(f"{'whole program':>24}")
        print(f"{'doxa':8} {len(prompts):8,} {ours[0]:30,.0f} {ours[1]:24,.0f}", flush=True)
        for peer in args.peers:
            some = prompts[: args.inspect_prompts] if peer == "inspect" else prompts
            theirs = run_peer(peer, Path(folder), some, args)
            cells = [f"{b:,.0f} (doxa {a / b:.2f}x)" for a, b in zip(ours, theirs, strict=True)]
            print(f"{peer:8} {len(some):8,} {cells[0]:>30} {cells[1]:>24}", flush=True)


if __name__ == "__main__":
    main()
