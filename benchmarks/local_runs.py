"""What the benchmarks of local models share: a study run as a user runs it."""

import json
import os
import subprocess
import sys
import tempfile
import time
from importlib.resources import files
from pathlib import Path


def reference_data():
    if not (folder := os.environ.get("DOXA_REFERENCE_DATA")):
        sys.exit("Set DOXA_REFERENCE_DATA to the folder of reference data.")
    return Path(folder).resolve()


def preset_variables(name):
    """A preset's variables and steps, without its data and design."""
    text = (files("doxa.studies") / "presets" / f"{name}.toml").read_text()
    return text[text.index("[variables.") : text.index("[design]")]


def run_study(text):
    """The seconds that `doxa run` takes from a cold start, and the calls that it makes."""
    with tempfile.TemporaryDirectory() as folder:
        study = Path(folder, "study.toml")
        study.write_text(text)
        try:
            start = time.perf_counter()
            _doxa(folder, "run", study)
            seconds = time.perf_counter() - start
            calls = _doxa(folder, "sql", "from calls order by trial, sent_at", "--format", "json")
        finally:
            _doxa(folder, "stop")
    return seconds, json.loads(calls)


def evaluated(calls):
    return sum(call["input_tokens"] - call["cached_tokens"] for call in calls)


def _doxa(folder, *arguments):
    done = subprocess.run(
        [sys.executable, "-m", "doxa.cli", *arguments],
        env=os.environ | {"DOXA_HOME": str(Path(folder, "home"))},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return done.stdout
