"""A generated survey and its study, for tests and benchmarks."""

import json

import numpy as np
import polars as pl

VARIABLES = """
[variables.age]
range = [18, 90]
says = "I am {} years old."
mutability = "low"

[variables.region]
values = { 1 = "the north", 2 = "the south", 3 = "the west" }
says = "I live in {}."
mutability = "low"

[variables.party]
values = { 1 = "a Blue", 2 = "a Red" }
says = "I am {}."
topic = "identity"
mutability = "high"

[variables.vote]
values = { 1 = "Lee", 2 = "Moss" }
question = "Who did you vote for?"
topic = "election"
mutability = "high"

[variables.trust]
values = { 1 = "low", 2 = "medium", 3 = "high" }
question = "How much do you trust the count?"
ordered = true
topic = "election"
mutability = "high"
"""
DESIGN = {"persona": ["region", "party", "age"], "ask": ["vote"], "baselines": []}


def people(rows, seed=0):
    """Party nearly fixes the vote, and nothing else says anything about it."""
    random = np.random.default_rng(seed)
    party = random.integers(1, 3, rows)
    return pl.DataFrame(
        {
            "id": np.arange(rows) + 101,
            "weight": random.uniform(0.5, 2, rows).round(3),
            "age": random.integers(18, 91, rows),
            "region": random.integers(1, 4, rows),
            "party": party,
            "vote": np.where(random.random(rows) < 0.9, party, 3 - party),
            "trust": random.integers(1, 4, rows),
        }
    )


def hosted(server, name="m", **keys):
    return table(f"models.{name}", api="openai", model=name, base_url=server.url, **keys)


def table(name, **keys):
    lines = [f"{key} = {toml(value)}" for key, value in keys.items()]
    return "\n".join([f"\n[{name}]", *lines, ""])


def write_study(folder, rest="", *, rows=40, name="study", top="", data=None, **design):
    """Writes NAME.toml, and its data unless `rows` is None. `rest` holds models, arms and steps."""
    if rows is not None:
        people(rows).write_csv(folder / f"{name}.csv")
    path = folder / f"{name}.toml"
    source = table("data", path=f"{name}.csv", id="id", **data or {})
    path.write_text(top + source + VARIABLES + table("design", **DESIGN | design) + rest)
    return path


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f'"{key}" = {toml(item)}' for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(toml, value))}]"
    return json.dumps(value)
