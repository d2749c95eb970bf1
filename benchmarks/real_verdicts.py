"""What `doxa run` says of real models' recorded replies. Needs DOXA_REFERENCE_DATA."""

import argparse
import re
import tempfile
import time
from collections import Counter
from pathlib import Path
from subprocess import DEVNULL

import polars as pl
import psutil

from benchmarks.local_runs import reference_data
from benchmarks.memory import SAMPLE_SECONDS, largest
from doxa.sql.database import connect
from doxa.studies.init.from_preset import preset_study
from tests.harness import Doxa
from tests.sql.mega import beside_published
from tests.surveys import table

CONFIGURATIONS = {
    "gpt-full": "Text Persona - GPT4.1-mini",
    "gpt-demographics": "Demographics Only - GPT4.1-mini",
    "gemini-full": "Text Persona - Gemini-Flash2.5",
}
DEMOGRAPHICS = {
    "gender": "gender",
    "age": "age",
    "race": "race",
    "education": "education_level",
    "income": "income",
    "party": "political_affiliation",
    "ideology": "political_views",
}
# items.csv gives this item's deciles, but the files hold the raw guess at how many of the UN's
# 193 members are African. The items for which it gives no range are choices of two.
RAW_RANGES = {"Q164": (0, 193)}
LONGEST_SCALE = 10


def argyle(folder, reference):
    """GPT-3's probabilities of the 2016 vote, under the preset for Argyle et al.'s design."""
    source = reference / "argyle/full_results_2016_2.csv"
    columns = {"V160001_orig": "unit", "p_clinton": "Hillary Clinton", "p_trump": "Donald Trump"}
    replies = pl.read_csv(source, columns=list(columns)).rename(columns)
    replies = replies.unpivot(index="unit", variable_name="option", value_name="probability")
    replies.with_columns(question=pl.lit("vote")).write_csv(folder / "replies.csv")
    preset = preset_study("anes-vote", source, folder / "study.toml").text
    # GPT-3 was only asked with the whole persona, so there is no arm without the shortcuts.
    preset = re.sub(r"(?m)^shortcuts = .*\n", "", preset)
    return preset + table("models.gpt-3", recorded="replies.csv")


def twins(folder, reference):
    """Three configurations of Twin-2K-500 as three models, over all 123 items."""
    source = reference / "twins/2k"
    personas = pl.read_csv(source / "personas.csv", columns=["TWIN_ID", *DEMOGRAPHICS.values()])
    answers = pl.read_csv(source / "human.csv", infer_schema_length=None)
    personas.join(answers, on="TWIN_ID").write_csv(folder / "people.csv")
    study = 'name = "twins"\n' + table("data", path="people.csv", id="TWIN_ID")
    for name, column in DEMOGRAPHICS.items():
        values = {value: value for value in sorted(personas[column].unique())}
        says = f"My {name} is {{}}."
        study += table(f"variables.{name}", column=column, values=values, says=says)
    asked = []
    for column, task, low, high in pl.read_csv(source / "items.csv").rows():
        low, high = RAW_RANGES.get(column, (1, 2) if low is None else (int(low), int(high)))
        if high > LONGEST_SCALE:
            kind = {"range": [low, high]}
        else:
            points = {code: f"option {code}" for code in range(low, high + 1)}
            kind = {"values": points, "ordered": len(points) > 2}
        name = re.sub(r"\W+", "_", column.lower().replace("_", " ").strip())
        asked.append(name if name[0].isalpha() else f"price_{name}")
        question = f"{task}: {column}?"
        study += table(f"variables.{asked[-1]}", column=column, question=question, **kind)
    study += table("design", persona=list(DEMOGRAPHICS), ask=asked)
    for name, spec in CONFIGURATIONS.items():
        recorded = str(source / "twins.csv.gz")
        study += table(f"models.{name}", recorded=recorded, where=f"spec = '{spec}'")
    return study


def show_mega(reference):
    with connect(None) as db:
        found = beside_published(db, reference)
    worst = (found["correlation"] - found["published_correlation"]).abs().max()
    print(f"== mega\n{len(found)} correlations differ from those published by at most {worst:.1e}")


STUDIES = {"argyle": argyle, "twins": twins}


def measure(doxa, daemon, study):
    """What `doxa run` prints, then its time and the peak memory of the daemon and its children."""
    began, peaks = time.time(), Counter()
    output, progress = doxa.folder / "output.txt", doxa.folder / "progress.txt"
    with (
        output.open("w") as stdout,
        progress.open("w") as stderr,
        doxa.spawn("run", study, stdout=stdout, stderr=stderr) as command,
    ):
        client = psutil.Process(command.pid)
        while command.poll() is None:
            sizes = {"daemon": largest(daemon), "its largest child": largest(*daemon.children())}
            peaks |= Counter(sizes | {"`doxa run`": largest(client)})
            time.sleep(SAMPLE_SECONDS)
    assert command.returncode == 0, progress.read_text() + doxa.home.log.read_text()
    seconds, cpu = time.time() - began, sum(daemon.cpu_times()[:4])
    memory = ", ".join(f"{name} {size:.0f} MB" for name, size in peaks.items())
    return f"{output.read_text()}\n{seconds:.0f} s ({cpu:.0f} s of CPU); at most: {memory}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", nargs="*", choices=STUDIES, default=list(STUDIES))
    parser.add_argument("--keep", type=Path, help="leave each study and its home in this folder")
    arguments = parser.parse_args()
    reference = reference_data()
    show_mega(reference)
    for name in arguments.studies:
        with tempfile.TemporaryDirectory() as temporary:
            folder = (arguments.keep or Path(temporary)) / name
            folder.mkdir(parents=True)
            doxa = Doxa(folder)
            study = doxa.write(STUDIES[name](folder, reference))
            # In the foreground, as one that starts on demand would leave while the study is read.
            with doxa.spawn("daemon", stderr=DEVNULL) as daemon, doxa:
                while not doxa.home.socket.exists():
                    time.sleep(SAMPLE_SECONDS)
                print(f"== {name}\n{measure(doxa, psutil.Process(daemon.pid), study)}", flush=True)


if __name__ == "__main__":
    main()
