"""Rating tables through `doxa run`, against llama-cpp-python and llama-server.

Each peer is steered to write, token by token, the very tables that Doxa wrote.
"""

import argparse
import json

import llama_cpp

from benchmarks import held_out
from benchmarks.local_race import races
from benchmarks.local_runs import reference_data
from tests.ratings.battery import write_thermometers

LOOP_TABLES = 88
"""The loops are slow, and write only the first cells' tables."""


def anes_study(cells, folder, model):
    """The paper's whole grid, with one draw."""
    grid = {"known": list(range(11)), "examples": [0, 2, 4, 6], "repeats": 1}
    study = write_thermometers(folder, reference_data(), **grid, more=model)
    return study.read_text().replace("[data]", f"[data]\nsample = {cells}")


def held_out_study(cells, folder, model):
    held_out.write_data(folder, held_out.ROWS)
    return held_out.ratings_study(model, sample=cells)


def by_grid_point(call):
    return call["examples"], call["known"], call["trial"]


def write_table(llama, call):
    tokens = iter([*llama.tokenize(call["text"].encode(), add_bos=False), llama.token_eos()])

    def steer(_, logits):
        logits[next(tokens)] += 1000
        return logits

    reply = llama.create_chat_completion(
        json.loads(call["prompt"]), logits_processor=llama_cpp.LogitsProcessorList([steer])
    )
    assert reply["choices"][0]["message"]["content"] == call["text"]


def compare(race):
    some = race.calls[:LOOP_TABLES]
    race.loop("loop, by grid point", sorted(some, key=by_grid_point), write_table)
    race.loop("loop, by cell", some, write_table)
    race.servers(by_grid_point, lambda call: {"grammar": f"root ::= {json.dumps(call['text'])}"})


if __name__ == "__main__":
    studies = {"anes": (anes_study, [4]), "held_out": (held_out_study, [6, 60])}
    for race in races(argparse.ArgumentParser(description=__doc__), "cells", studies):
        compare(race)
