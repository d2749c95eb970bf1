"""Option scoring through `doxa run`, against a loop of llama-cpp-python's `create_completion`.

The loop gets the same distinct prompts, model and threads, and keeps its cached prefix. It asks for
one token and no probabilities, which is less than a real script needs. Doxa's time includes its
start, the model's loading and the verdict; the loop's includes none of those.
"""

import argparse
import json
import math
import time
from itertools import pairwise

import llama_cpp
from joblib import cpu_count

from benchmarks.local_runs import evaluated, preset_variables, reference_data, run_study
from doxa.adapters.gguf.chat import Chat
from doxa.adapters.gguf.demo_model import demo_model
from doxa.adapters.gguf.vocabulary import shared_length
from doxa.adapters.types import Message

PERSONA = ["race", "gender", "discusses", "church", "interest", "flag", "ideology", "party"]
STUDY = """
name = "scoring"
[data]
path = {data}
sample = {respondents}

{variables}
[variables.registration]
column = "V161155"
values = {{ 1 = "Democrat", 2 = "Republican", 3 = "Independent" }}
question = "Which party do you usually side with?"
[variables.marriage]
column = "V161268"
values = {{ 1 = "yes", 2 = "yes", 3 = "no", 4 = "no", 5 = "no", 6 = "no" }}
question = "Are you married?"
[variables.degree]
column = "V161270"
bands = {{ no = [1, 12], yes = [13, 16] }}
question = "Do you have a bachelor's degree?"
[variables.income]
column = "V161361x"
bands = {{ no = [1, 14], yes = [15, 28] }}
question = "Does your family earn $50,000 a year or more?"

[design]
persona = {persona}
ask = ["vote", "registration", "marriage", "degree", "income"]
answer = "probabilities"
baselines = ["majority"]

[models.local]
gguf = {model}
threads = {threads}
"""


def prompts_in_file_order(calls, llama):
    bos, eos = (llama.detokenize([t], special=True) for t in (llama.token_bos(), llama.token_eos()))
    chat = Chat(llama.metadata["tokenizer.chat_template"], bos.decode(), eos.decode())
    prompts = []
    for call in sorted(calls, key=in_file_order):
        messages = [Message(turn["role"], turn["content"]) for turn in json.loads(call["prompt"])]
        prompts.append(llama.tokenize(chat.prompt_for_answer(messages).encode(), special=True))
    return prompts


def unshared_tokens(prompts):
    """Those not shared with the prompt before. Of sorted prompts, these are the tree's nodes."""
    return sum(len(b) - shared_length(a, b) for a, b in pairwise([[], *prompts]))


def loop_seconds(llama, prompts):
    llama.reset()
    start = time.perf_counter()
    for prompt in prompts:
        llama.create_completion(prompt, max_tokens=1, temperature=0)
    return time.perf_counter() - start


def raw_speed(llama):
    """Tokens a second on one prompt of 512, as llama-bench measures it: the best of three."""
    seconds = []
    for _ in range(3):
        llama.reset()
        start = time.perf_counter()
        llama.eval(range(100, 612))
        llama_cpp.llama_synchronize(llama.ctx)
        seconds.append(time.perf_counter() - start)
    return 512 / min(seconds)


def steady_speed(calls):
    """Tokens a second from the second batch to the last, when the model is loaded."""
    starts = sorted({call["sent_at"] for call in calls})[1:]
    if len(starts) < 2:
        return math.nan
    seconds = (starts[-1] - starts[0]).total_seconds()
    return evaluated(call for call in calls if call["sent_at"] in starts[:-1]) / seconds


def run_scoring(respondents, model, threads):
    return run_study(
        STUDY.format(
            data=json.dumps(str(reference_data() / "anes/anes2016_subset.csv")),
            respondents=respondents,
            variables=preset_variables("anes-vote"),
            persona=json.dumps([*PERSONA, "age", "state"]),
            model=json.dumps(model),
            threads=threads,
        )
    )


def in_file_order(call):
    """Question by question. A respondent's two option orders are neighbours, to the peer's gain."""
    return call["question"], int(call["unit"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--respondents", type=int, default=224, help="about 9 prompts each")
    parser.add_argument("--threads", type=int, default=cpu_count(only_physical_cores=True))
    parser.add_argument("--model", help="a GGUF file, by its full path (default: the demo's)")
    options = parser.parse_args()
    model, threads = options.model or str(demo_model()), options.threads
    seconds, calls = run_scoring(options.respondents, model, threads)
    llama = llama_cpp.Llama(
        model, n_ctx=2048, n_threads=threads, n_threads_batch=threads, n_gpu_layers=-1,
        flash_attn=True, verbose=False,
    )  # fmt: skip
    prompts = prompts_in_file_order(calls, llama)
    raw, nodes = raw_speed(llama), unshared_tokens(sorted(prompts))
    assert sum(map(len, prompts)) == sum(call["input_tokens"] for call in calls), "prompts differ"
    print(f"{len(prompts):,} prompts, {sum(map(len, prompts)):,} tokens, {nodes:,} tree nodes")
    print(f"raw prompt speed on {threads} threads: {raw:,.0f} tokens/s")

    def report(name, taken, tokens):
        print(
            f"{name:<18}{taken:7.1f} s {len(prompts) / taken:6.1f} prompts/s  "
            f"{tokens:7,} tokens ({tokens / nodes:.2f} x nodes) at {tokens / taken / raw:.0%} "
            f"of raw speed; Doxa is {taken / seconds:.2f} x as fast",
            flush=True,
        )

    report("doxa run", seconds, evaluated(calls))
    print(f"  once under way, at {steady_speed(calls) / raw:.0%} of raw speed")
    for name, order in (("loop, file order", prompts), ("loop, presorted", sorted(prompts))):
        report(name, loop_seconds(llama, order), unshared_tokens(order))


if __name__ == "__main__":
    main()
