"""Features that were built apart, used in one study: from its file to its report and its export."""

import re
import zlib

import numpy as np
import polars as pl
import pytest

from tests.harness import Doxa
from tests.hosted.server import Server
from tests.surveys import hosted, table

AGREE = {1: "disagree", 2: "neutral", 3: "agree"}
VARIABLES = {
    "party": {"values": {1: "a Blue", 2: "a Red"}, "says": "I am {}."},
    "age": {"range": [18, 90], "says": ["I am {} years old.", "My age is {}."]},
    "frame": {"shows": {"control": "", "gain": "You would gain."}},
    "vote": {"values": {1: "Lee", 2: "Moss"}, "question": ["Who got your vote?", "Your vote?"]},
    "warmth": {"range": [0, 100], "question": "How warm do you feel?"},
    "trust": {
        "columns": {"t1": "the courts", "t2": "the police", "t3": "strangers"},
        "question": "I trust {item}.",
        "values": AGREE,
        "ordered": True,
        "retest": "{column}_again",
    },
    "news": {"several": True, "question": "Your news?", "values": {1: "TV", 2: "Radio", 3: "Web"}},
    "tax": {"new": True, "question": "Raise the tax?", "values": ["Yes", "No"]},
}
SCALE = table("scales.confidence", items="trust")
STUDIES = {
    "a questionnaire in an experiment": (
        {"ask": ["vote", "warmth", "trust", "news"], "together": "one_reply"},
        {"treatments": ["frame"], "regress": ["warmth ~ frame + party"]},
        {"effects", "variant_effects", "coefficients", "scales", "selections"},
    ),
    "a conversation to a precision, with a forecast": (
        {"ask": ["vote", "trust", "tax"], "together": "conversation"},
        {"precision": 0.2, "groups": ["party"]},
        {"stopping", "forecasts", "scales"},
    ),
    "a crossed experiment to a precision": (
        {"ask": ["vote", "warmth"], "crossed": True},
        {"precision": 0.2, "groups": ["party"], "treatments": ["frame"]},
        {"stopping", "effects", "variant_effects"},
    ),
}


def people(size=160):
    rng = np.random.default_rng(0)
    items = {f"t{n}{wave}": rng.integers(1, 4, size) for n in (1, 2, 3) for wave in ("", "_again")}
    return pl.DataFrame(
        {
            "party": rng.integers(1, 3, size),
            "age": rng.integers(18, 91, size),
            "frame": rng.choice(["control", "gain"], size),
            "vote": rng.integers(1, 3, size),
            "warmth": rng.integers(0, 101, size),
            "news": rng.choice(["1", "2;3", "1;3"], size),
            "weight": rng.uniform(0.5, 2, size),
            **items,
        }
    )


def answer(asked):
    """An option of each question by lot, named as the prompt lists it, or a number."""
    messages = asked.body["messages"]
    rng = np.random.default_rng(zlib.crc32(repr(messages).encode()))

    def one(text):
        names = "|".join([*AGREE.values(), "Lee", "Moss", "TV", "Radio", "Web", "Yes", "No"])
        listed = re.findall(rf"(?m)^(?:(\w)\. )?({names})$", text)
        return rng.choice([mark or name for mark, name in listed] or ["20", "70"])

    _, *parts = re.split(r"(?m)^(Q\d+): ", messages[-1]["content"])
    lines = [f"{name}: {one(text)}" for name, text in zip(parts[::2], parts[1::2], strict=True)]
    return "\n".join(lines) or str(one(messages[-1]["content"]))


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    with Server(answer=answer) as server, Doxa(tmp_path_factory.mktemp("combined")) as doxa:
        people().write_csv(doxa.folder / "people.csv")
        yield doxa, server


@pytest.mark.parametrize("name", STUDIES)
def test_a_study_with_variants_runs_and_is_scored_again_alike(place, name):
    (doxa, server), (asking, design, views) = place, STUDIES[name]
    used = {"party", "age", *asking["ask"], *design.get("treatments", ())}
    text = f'name = "{name}"\nvary = "standard"\n' + table(
        "data", path="people.csv", weight="weight"
    )
    text += "".join(table(f"variables.{key}", **VARIABLES[key]) for key in VARIABLES if key in used)
    text += table("design", persona=["party", "age"], variants=4, baselines=[], **asking, **design)
    study = doxa.write(text + SCALE * ("trust" in used) + hosted(server), f"{name}.toml")
    printed = doxa("run", study).stdout
    run = doxa.client.status(None).run
    assert "Wording" in printed
    assert doxa.value(f"select count(*) from answers where run = {run} and status <> 'ok'") == 0
    for view in {"robustness", "conclusions", *views}:
        assert doxa.value(f"select count(*) from {view} where run = {run}"), view
    assert "No figure changed" in doxa("rescore", run).stdout
    doxa("report", run, "--output", f"{run}.html")
    assert "Specification curve" in (doxa.folder / f"{run}.html").read_text()
