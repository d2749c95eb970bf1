"""Option scoring and rating tables through `doxa run`, against llama.cpp's own server.

The server gets the calls that Doxa made, in file order, with its prompt caches on, at each count of
slots. A grammar has it write the tables that Doxa wrote. Only Doxa's time includes loading the
model. To build the server, and llama-bench, from llama-cpp-python's source and with its flags:

    source=$(python -c "from tests.gguf.models import *; print(llama_cpp_source())")
    cmake -S "$source" -B build -DLLAMA_USE_PREBUILT_UI=OFF -DLLAMA_OPENSSL=OFF
    cmake --build build --parallel 2 --target llama-server llama-bench
    python -m benchmarks.local_server build/bin/llama-server
"""

import argparse
import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import groupby

import httpx
from joblib import cpu_count

from benchmarks.local_runs import evaluated
from benchmarks.local_scoring import in_file_order, run_scoring
from benchmarks.ratings_local import run_doxa
from doxa.adapters.gguf.demo_model import demo_model


@contextmanager
def serving(options, slots):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    flags = f"--host 127.0.0.1 --port {port} --threads {options.threads} --log-disable"
    flags += f" --parallel {slots} --ctx-size {1024 * slots} --kv-unified"
    with (
        subprocess.Popen([options.server, "--model", options.model, *flags.split()]) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=600, trust_env=False) as client,
    ):
        try:
            while server.poll() is None:
                with suppress(httpx.TransportError):
                    if client.get("/health").is_success:
                        break
                time.sleep(0.1)
            else:
                sys.exit("llama-server ended before it was ready.")
            yield client
        finally:
            server.kill()


def ask(client, call):
    """The prompt tokens that the server evaluated."""
    if call["probabilities"]:
        wanted = {"max_tokens": 1, "logprobs": True, "top_logprobs": 20}
    else:
        wanted = {"grammar": f"root ::= {json.dumps(call['text'])}"}
    body = {"messages": json.loads(call["prompt"]), **wanted}
    reply = client.post("/v1/chat/completions", json=body).raise_for_status().json()
    return reply["timings"]["prompt_n"]


def compare(options, name, seconds, calls, order):
    """Calls that `order` ranks alike go one after the other, so the later can find a cache."""

    def report(who, taken, tokens):
        print(
            f"  {who:<24}{taken:7.1f} s {len(calls) / taken:6.2f} a second, {tokens:7,} prompt "
            f"tokens; Doxa is {taken / seconds:.2f} x as fast",
            flush=True,
        )

    print(f"{len(calls):,} {name}")
    report("doxa run", seconds, evaluated(calls))
    groups = [list(group) for _, group in groupby(sorted(calls, key=order), order)]
    for slots in options.slots:
        with serving(options, slots) as client, ThreadPoolExecutor(slots) as pool:
            start = time.perf_counter()
            tokens = sum(pool.map(lambda group: sum(ask(client, c) for c in group), groups))
            report(f"llama-server, {slots} slots", time.perf_counter() - start, tokens)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("server", nargs="?", default=os.environ.get("DOXA_LLAMA_SERVER"))
    parser.add_argument("--slots", type=int, nargs="+", default=[1, 4, 16])
    parser.add_argument("--respondents", type=int, default=48, help="0 leaves scoring out")
    parser.add_argument("--cells", type=int, default=8, help="0 leaves the tables out")
    parser.add_argument("--known", type=int, nargs="+", default=[0, 2, 4, 6, 8, 10])
    parser.add_argument("--examples", type=int, nargs="+", default=[0, 2])
    parser.add_argument("--threads", type=int, default=cpu_count(only_physical_cores=True))
    parser.add_argument("--model", help="a GGUF file, by its full path (default: the demo's)")
    options = parser.parse_args()
    if not options.server:
        sys.exit("Name the llama-server program, or set DOXA_LLAMA_SERVER.")
    options.model = options.model or str(demo_model())
    if options.respondents:
        seconds, calls = run_scoring(options.respondents, options.model, options.threads)
        compare(options, "prompts scored", seconds, calls, in_file_order)
    if options.cells:
        seconds, calls, _ = run_doxa(options, options.model)
        compare(
            options, "tables", seconds, calls, lambda c: (c["examples"], c["known"], c["trial"])
        )


if __name__ == "__main__":
    main()
