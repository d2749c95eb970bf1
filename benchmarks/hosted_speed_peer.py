"""lm-eval's side of `hosted_speed`, run in its own environment. Prints when all was stored."""

import json
import sys
import time
from pathlib import Path


def main(url, in_flight):
    from lm_eval.api.instance import Instance
    from lm_eval.api.model import CachingLM
    from lm_eval.models.api_models import JsonChatStr
    from lm_eval.models.openai_completions import LocalChatCompletion

    model = LocalChatCompletion(
        base_url=f"{url}/chat/completions", model="m", num_concurrent=int(in_flight)
    )
    settings = {"max_gen_toks": 8, "temperature": 0, "until": []}
    requests = [
        Instance("generate_until", {}, (JsonChatStr(prompt), settings), index)
        for index, prompt in enumerate(json.loads(Path("prompts.json").read_text()))
    ]
    replies = CachingLM(model, "./cache.db").generate_until(requests)
    print(time.monotonic())
    assert replies == ["A"] * len(requests)


if __name__ == "__main__":
    main(*sys.argv[1:])
