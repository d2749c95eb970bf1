"""One study through `doxa run`, and then its calls through each peer, with the same model.

Doxa's time includes its start, the model's loading and the verdict. A peer's holds only its calls.
"""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import groupby
from statistics import fmean

import llama_cpp
from joblib import cpu_count

from benchmarks import llama_tools
from benchmarks.local_runs import evaluated, run_study
from doxa.adapters.gguf.demo_model import demo_model
from tests.surveys import table


def races(parser, units, studies):
    """For each name in `studies`, a function `(size, folder, model)` of its text, and its sizes.
    If the command names any study, only those that it names are run."""
    for name, (_, sizes) in studies.items():
        parser.add_argument(f"--{name}", type=int, nargs="+", help=f"{units} (default: {sizes})")
    parser.add_argument("--slots", type=int, nargs="*", default=[1, 4, 16], help="the server's")
    parser.add_argument("--threads", type=int, default=cpu_count(only_physical_cores=True))
    parser.add_argument("--model", help="a GGUF file, by its full path (default: the demo's)")
    options = parser.parse_args()
    options.model = options.model or str(demo_model())
    named = {name: vars(options)[name] for name in studies if vars(options)[name]}
    for name, (study, sizes) in studies.items():
        for size in named.get(name, ()) if named else sizes:
            yield Race(options, f"{name}, {size} {units}", partial(study, size))


class CountingLlama(llama_cpp.Llama):
    evaluated = 0

    def eval(self, tokens):
        self.evaluated += len(tokens)
        super().eval(tokens)


def _tokens(calls):
    return evaluated(calls) + sum(call["output_tokens"] for call in calls)


class Race:
    def __init__(self, options, title, study):
        self.options = options
        model = table("models.local", gguf=options.model, threads=options.threads)
        before = self._prompt_speed()
        self._seconds, self.calls = run_study(lambda folder: study(folder, model))
        self._speed = (before + self._prompt_speed()) / 2
        given = sum(call["input_tokens"] for call in self.calls)
        print(f"\n{title}: {len(self.calls):,} prompts of {given:,} tokens")
        print(f"Raw prompt speed, before and after Doxa: {self._speed:,.0f} tokens a second")
        self._report("doxa run", self.calls, self._seconds, _tokens(self.calls))
        if starts := sorted({call["sent_at"] for call in self.calls})[1:-1]:
            last = max(call["sent_at"] for call in self.calls)
            tokens = _tokens([call for call in self.calls if call["sent_at"] in starts])
            share = tokens / (last - starts[0]).total_seconds() / self._speed
            print(f"  (from its second chunk to its last, {share:.0%} of raw speed)")

    def llama(self):
        threads = self.options.threads
        return CountingLlama(
            self.options.model, n_ctx=2048, n_threads=threads, n_threads_batch=threads,
            n_gpu_layers=-1, flash_attn=True, verbose=False,
        )  # fmt: skip

    def _prompt_speed(self):
        """Tokens a second, as llama-bench has it: five prompts of 512, after one to warm up."""
        llama, seconds = self.llama(), []
        for _ in range(6):
            llama.reset()
            start = time.perf_counter()
            llama.eval(list(range(100, 612)))
            llama_cpp.llama_synchronize(llama.ctx)
            seconds.append(time.perf_counter() - start)
        return 512 / fmean(seconds[1:])

    def loop(self, name, calls, ask):
        """llama-cpp-python, which reuses what each prompt shares with the one before."""
        llama, start = self.llama(), time.perf_counter()
        for call in calls:
            ask(llama, call)
        self._report(name, calls, time.perf_counter() - start, llama.evaluated)

    def servers(self, order, fields):
        """Calls that `order` ranks alike go one after the other, so the later can find a cache."""
        groups = [list(group) for _, group in groupby(sorted(self.calls, key=order), order)]

        def ask(call):
            body = {"messages": json.loads(call["prompt"]), **fields(call)}
            reply = client.post("/v1/chat/completions", json=body).raise_for_status().json()
            # The last token that it writes is not evaluated.
            return reply["timings"]["prompt_n"] + reply["timings"]["predicted_n"] - 1

        for slots in self.options.slots:
            with llama_tools.serving(self.options, slots) as client, ThreadPoolExecutor(slots) as p:
                start = time.perf_counter()
                tokens = sum(p.map(lambda group: sum(map(ask, group)), groups))
                seconds = time.perf_counter() - start
            self._report(f"llama-server, {slots} slots", self.calls, seconds, tokens)

    def _report(self, name, calls, seconds, tokens):
        rate, own_rate = len(calls) / seconds, len(self.calls) / self._seconds
        print(
            f"  {name:<24}{len(calls):6,} in {seconds:5.1f} s, {rate:5.1f} a second; {tokens:7,} "
            f"tokens at {tokens / seconds / self._speed:4.0%} of raw speed; "
            f"Doxa's ratio {own_rate / rate:.2f}",
            flush=True,
        )
