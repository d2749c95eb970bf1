"""Option scoring through `doxa run`, against llama-cpp-python and llama-server.

The peers get Doxa's distinct prompts in file order. The loop of `create_completion` asks for one
token and no probabilities, which is less than a real script needs.

`--usual 150 --slots` runs one study against the loops alone, and so needs no llama-server.
"""

import argparse
import json
from functools import partial
from itertools import pairwise

from benchmarks import held_out
from benchmarks.local_race import races
from benchmarks.local_runs import preset_variables, reference_data
from doxa.adapters.gguf.chat import Chat
from doxa.adapters.gguf.vocabulary import shared_length
from doxa.adapters.types import Message

PERSONA = ["race", "gender", "discusses", "church", "interest", "flag", "ideology", "party"]
STUDY = """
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
"""


def anes_study(respondents, _, model):
    return model + STUDY.format(
        data=json.dumps(str(reference_data() / "anes/anes2016_subset.csv")),
        respondents=respondents,
        variables=preset_variables("anes-vote"),
        persona=json.dumps([*PERSONA, "age", "state"]),
    )


def held_out_study(study, respondents, folder, model):
    held_out.write_data(folder, held_out.ROWS)
    design = {"answer": "probabilities", "baselines": ["majority"]}  # as the peers fit no forest
    return study(model, design, sample=respondents)


def in_file_order(call):
    """Question by question. A respondent's two option orders are neighbours, to the peer's gain."""
    return call["question"], int(call["unit"])


def tokenised(calls, llama):
    bos, eos = (llama.detokenize([t], special=True) for t in (llama.token_bos(), llama.token_eos()))
    chat = Chat(llama.metadata["tokenizer.chat_template"], bos.decode(), eos.decode())
    for call in calls:
        messages = [Message(turn["role"], turn["content"]) for turn in json.loads(call["prompt"])]
        tokens = llama.tokenize(chat.prompt_for_answer(messages).encode(), special=True)
        assert len(tokens) == call["input_tokens"], "the prompts differ"
        yield tokens


def complete(llama, prompt):
    llama.create_completion(prompt, max_tokens=1, temperature=0)


def compare(race):
    prompts = list(tokenised(sorted(race.calls, key=in_file_order), race.llama()))
    nodes = sum(len(b) - shared_length(a, b) for a, b in pairwise([[], *sorted(prompts)]))
    print(f"  (their tree has {nodes:,} nodes: no method can evaluate fewer tokens)")
    race.loop("loop", prompts, complete)
    race.loop("loop, presorted", sorted(prompts), complete)
    race.servers(in_file_order, lambda _: {"max_tokens": 1, "logprobs": True, "top_logprobs": 20})


if __name__ == "__main__":
    studies = {
        "anes": (anes_study, [224]),
        "usual": (partial(held_out_study, held_out.usual_study), [150]),
        "held_out": (partial(held_out_study, held_out.predict_study), [12, 120]),
    }
    for race in races(argparse.ArgumentParser(description=__doc__), "respondents", studies):
        compare(race)
