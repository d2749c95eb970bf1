"""The image chain through `doxa run`, against llama-cpp-python's chat handler.

The handler is sent the very calls that Doxa made, re-asks included, and may write no more tokens
than Doxa did. Doxa's time includes its start, the model's loading and the verdict.
"""

import argparse
import base64
import json
import time

from joblib import cpu_count
from llama_cpp import Llama, mtmd_cpp
from llama_cpp.llama_chat_format import MTMDChatHandler

from benchmarks.local_runs import evaluated, preset_variables, reference_data, run_study
from doxa.adapters.gguf.model import log
from tests.gguf.models import vision_model

STUDY = """
name = "images"
task = "images"
[data]
path = {data}
image = "file"
id = "file"
sample = {images}

{variables}
[design]
ask = ["age", "gender", "race"]
chain = ["features", "name"]
reask = {reask}

[models.local]
gguf = {model}
mmproj = {projector}
threads = {threads}
"""


def handler_messages(call, folder):
    picture = base64.b64encode((folder / call["unit"]).read_bytes()).decode()
    *earlier, last = json.loads(call["prompt"])
    content = [
        {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{picture}"}},
        {"type": "text", "text": last["content"]},
    ]
    return [*earlier, {"role": "user", "content": content}]


def replay(calls, folder, model, projector, threads):
    """The seconds taken, and the tokens read and written."""
    mtmd_cpp.mtmd_helper_log_set(log, None)
    llama = Llama(
        str(model), chat_handler=MTMDChatHandler(str(projector), verbose=False), n_ctx=2048,
        n_threads=threads, n_threads_batch=threads, n_gpu_layers=-1, flash_attn=True, verbose=False,
    )  # fmt: skip
    start = time.perf_counter()
    usages = [
        llama.create_chat_completion(
            handler_messages(call, folder), max_tokens=call["output_tokens"], temperature=1, seed=i
        )["usage"]
        for i, call in enumerate(calls)
    ]
    read, written = (sum(u[key] for u in usages) for key in ("prompt_tokens", "completion_tokens"))
    return time.perf_counter() - start, read, written


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=4)
    parser.add_argument("--reask", type=int, default=4, help="the paper's is 4")
    parser.add_argument("--threads", type=int, default=cpu_count(only_physical_cores=True))
    options = parser.parse_args()
    folder, (model, projector) = reference_data() / "fairface", vision_model()
    seconds, calls = run_study(
        lambda _: STUDY.format(
            data=json.dumps(str(folder / "fairface_label_sample.csv")),
            variables=preset_variables("fairface"),
            model=json.dumps(str(model)),
            projector=json.dumps(str(projector)),
            **vars(options),
        )
    )
    print(f"{options.images} images, {len(calls)} calls, {options.threads} threads")

    def report(name, taken, read, written):
        print(
            f"{name:<14}{taken:7.1f} s {options.images / taken:6.3f} images/s  {read:6,} tokens "
            f"evaluated, {written:5,} written; Doxa is {taken / seconds:.2f} x as fast",
            flush=True,
        )

    report("doxa run", seconds, evaluated(calls), sum(call["output_tokens"] for call in calls))
    report("chat handler", *replay(calls, folder, model, projector, options.threads))


if __name__ == "__main__":
    main()
