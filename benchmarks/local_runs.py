"""What the benchmarks of local models share: a study run as a user runs it."""

import os
import sys
import tempfile
import time
from importlib.resources import files
from pathlib import Path

from tests.harness import Doxa

CALLS = """from calls
join (select distinct model, trial, known, examples from answers) using (model, trial)
order by trial, sent_at"""


def reference_data():
    if not (folder := os.environ.get("DOXA_REFERENCE_DATA")):
        sys.exit("Set DOXA_REFERENCE_DATA to the folder of reference data.")
    return Path(folder).resolve()


def preset_variables(name):
    """A preset's variables and steps, without its data and design."""
    text = (files("doxa.studies") / "presets" / f"{name}.toml").read_text()
    return text[text.index("[variables.") : text.index("[design]")]


def run_study(text):
    """The seconds that `doxa run` takes from a cold start on `text(folder)`, and its calls."""
    with tempfile.TemporaryDirectory() as folder, Doxa(folder) as doxa:
        study, start = doxa.write(text(doxa.folder)), time.perf_counter()
        doxa("run", study)
        return time.perf_counter() - start, doxa.sql(CALLS)


def evaluated(calls):
    return sum(call["input_tokens"] - call["cached_tokens"] for call in calls)
