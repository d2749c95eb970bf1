"""Tables a second on a local model, against a `create_chat_completion` loop.

The default is the paper's whole grid, on a few cells and with one draw.
"""

import argparse
import json
import tempfile
import time

import llama_cpp
from joblib import cpu_count

from benchmarks.local_runs import evaluated, reference_data
from doxa.adapters.gguf.demo_model import demo_model
from tests.harness import Doxa
from tests.ratings.battery import write_thermometers

CALLS = """select * from calls
join (select distinct trial, known, examples from answers where model = 'local') using (trial)"""


def run_doxa(options, model):
    """The seconds that `doxa run` takes from a cold start, its calls and its errors."""
    with tempfile.TemporaryDirectory() as folder, Doxa(folder) as doxa:
        study = write_thermometers(
            doxa.folder,
            reference_data(),
            known=options.known,
            examples=options.examples,
            repeats=1,
            more=f"[models.local]\ngguf = {json.dumps(model)}\nthreads = {options.threads}",
        )
        study.write_text(study.read_text().replace("[data]", f"[data]\nsample = {options.cells}"))
        start = time.perf_counter()
        doxa("run", study)
        seconds = time.perf_counter() - start
        errors = doxa.sql(
            """select model, avg(error) as error from fidelity where group_by = 'all'
            group by all order by all"""
        )
        return seconds, doxa.sql(CALLS), errors


def write_table(llama, call):
    """Have the model generate, token by token, the table that it gave Doxa."""
    tokens = iter([*llama.tokenize(call["text"].encode(), add_bos=False), llama.token_eos()])

    def steer(_, logits):
        logits[next(tokens)] += 1000
        return logits

    reply = llama.create_chat_completion(
        json.loads(call["prompt"]), logits_processor=llama_cpp.LogitsProcessorList([steer])
    )
    assert reply["choices"][0]["message"]["content"] == call["text"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=8)
    parser.add_argument("--loop-cells", type=int, default=2, help="those that the loops write")
    parser.add_argument("--known", type=int, nargs="+", default=list(range(11)))
    parser.add_argument("--examples", type=int, nargs="+", default=[0, 2, 4, 6])
    parser.add_argument("--threads", type=int, default=cpu_count(only_physical_cores=True))
    parser.add_argument("--model", help="a GGUF file, by its full path (default: the demo's)")
    options = parser.parse_args()
    model = options.model or str(demo_model())
    seconds, calls, errors = run_doxa(options, model)
    print("mean error:", *(f"{row['model']} {row['error']:.1f}" for row in errors))
    print(f"{len(calls):,} tables; Doxa evaluated {evaluated(calls):,} prompt tokens")
    print(f"{'doxa run':<26}{seconds:7.1f} s {len(calls) / seconds:6.2f} tables/s", flush=True)
    llama = llama_cpp.Llama(
        model, n_ctx=2048, n_threads=options.threads, n_threads_batch=options.threads,
        n_gpu_layers=-1, flash_attn=True, verbose=False,
    )  # fmt: skip
    calls.sort(key=lambda call: call["trial"])
    some = calls[: len(calls) * options.loop_cells // options.cells]
    # The loop reuses what each prompt shares with the one before, so its order matters.
    orders = {
        "loop, grid point by point": lambda call: (call["examples"], call["known"], call["trial"]),
        "loop, presorted": lambda call: call["trial"],
    }
    for name, order in orders.items():
        start = time.perf_counter()
        for call in sorted(some, key=order):
            write_table(llama, call)
        taken = time.perf_counter() - start
        rate = len(some) / taken
        print(
            f"{name:<26}{taken:7.1f} s {rate:6.2f} tables/s; "
            f"Doxa is {len(calls) / seconds / rate:.2f} x as fast",
            flush=True,
        )


if __name__ == "__main__":
    main()
