"""A small made-up ratings study, and a way to put its trials to a function."""

from itertools import product

import numpy as np
import polars as pl

from doxa.adapters.types import Reply
from doxa.studies.config.study_file import load_study
from doxa.studies.data.loading import load_survey
from doxa.studies.design.trials import Traits
from doxa.studies.init.from_preset import preset_study
from doxa.studies.tasks.ratings.task import Ratings

ITEMS = ["cats", "dogs", "owls", "bats"]
STUDY = """
task = "ratings"
[data]
path = "people.csv"
{data}
[variables]
region = {{ says = "I live in the {{}}." }}
sex = {{ says = "I am {{}}." }}
age = {{ range = [18, 99], says = "I am {{}}." }}
cats = {{ label = "Cats", range = {scale} }}
dogs = {{ label = "Dogs", range = {scale} }}
owls = {{ label = "Owls, barn", range = {scale} }}
bats = {{ label = "Bats", range = {scale} }}
[design]
persona = ["region", "sex", "age"]
ask = ["cats", "dogs", "owls", "bats"]
{design}
"""


def people(seed=0):
    """18 cells, of 1 to 18 respondents."""
    rng = np.random.default_rng(seed)
    cells = product(["east", "north", "south"], ["female", "male"], [20, 40, 60])
    rows = [cell for size, cell in enumerate(cells, 1) for _ in range(size)]
    frame = pl.DataFrame(rows, schema=["region", "sex", "age"], orient="row")
    ratings = {item: rng.integers(0, 101, len(rows)) for item in ITEMS}
    return frame.with_columns(**ratings, w=rng.uniform(0.5, 3, len(rows)))


def write_study(folder, design="", data="", rows=None, scale="[0, 100]"):
    (people() if rows is None else rows).write_csv(folder / "people.csv")
    path = folder / "study.toml"
    path.write_text(STUDY.format(design=design, data=data, scale=scale))
    return path


def write_thermometers(folder, reference, *, known, examples, repeats, more=""):
    """The preset, on another grid."""
    path = folder / "thermometers.toml"
    data = reference / "anes" / "anes_2016_2020_vcf_rebuilt.csv"
    grid = {"known": list(known), "examples": list(examples), "repeats": repeats}
    lines = preset_study("anes-thermometers", data, path).text.splitlines()
    keyed = ((line.partition(" = ")[0], line) for line in lines)
    lines = [f"{key} = {grid[key]}" if key in grid else line for key, line in keyed]
    path.write_text("\n".join([*lines, more]))
    return path


def load(path):
    study = load_study(path)
    task = Ratings(study, load_survey(study, path.parent), {})
    task.check()
    return task


def trials(task):
    return [trial for chunk in task.chunks() for trial in chunk]


def first_ask(task, trial, **traits):
    return next(task.conduct(trial, Traits(**traits)))[0]


def answers(task, trial, respond, **traits):
    dialogue = task.conduct(trial, Traits(**traits))
    asks = next(dialogue)
    try:
        while True:
            asks = dialogue.send([Reply(respond(ask)) for ask in asks])
    except StopIteration as end:
        return end.value


def hosted(url, name="hosted"):
    return f'[models.{name}]\napi = "openai"\nmodel = "test"\nbase_url = "{url}"\n'


def flat_table(task, rating):
    return "\n".join(f"{task.measures[name].label},{rating}" for name in task.cells.items)
