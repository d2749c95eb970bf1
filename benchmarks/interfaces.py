"""Seconds for every feature through every interface, on held-out studies of two sizes."""

import argparse
import asyncio
import os
import tempfile
import time
import tomllib
from pathlib import Path

import polars as pl

import doxa as api
from benchmarks import held_out
from benchmarks.local_runs import reference_data
from doxa.sql import catalog
from doxa.tui.app import Monitor
from doxa.tui.bars import PAGES
from tests.harness import Doxa
from tests.hosted.server import Subprocess
from tests.surveys import hosted, table


def features(doxa, server, rows):
    """Each feature's name and a function that uses it, in an order in which they work."""
    model = hosted(server, concurrency=256)
    held_out.write_data(doxa.folder, rows)
    study = doxa.write(held_out.predict_study(model))
    doxa.write(held_out.ratings_study(model), "ratings.toml")
    doxa.write(images_study(doxa.folder, model, rows // 100), "images.toml")
    doxa.write(held_out.precision_study(model), "precision.toml")
    doxa.write(held_out.experiment_study(model), "experiment.toml")
    doxa.write(held_out.forecast_study(model, sample=rows // 5), "forecast.toml")
    commands = [
        "--help",
        "variables survey.csv",
        "init survey.csv --persona PPGENDER --ask FINGOALS",
        "plan study.toml",
        "check study.toml",
        "run study.toml",
        "run study.toml (finished)",
        "status",
        "stop",
        "status (no daemon)",
        "status 1",
        "sql from\tmetrics --format csv",
        "report 1",
        "export 1",
        "export 1 --format parquet",
        "export --format duckdb",
        "export 1 --output x.dta",
        "export 1 --output x.sav",
        "unread 1",
        "rescore 1",
        "pack 1 --output x.zip",
        "pack 1 --without-data --output restricted.zip",
        "plan ratings.toml",
        "run ratings.toml",
        "report 2",
        "run images.toml",
        "report 3",
        "delete 2 --yes",
    ]
    yield from _commands(doxa, commands)
    yield "Python: doxa.run(fresh=True)", lambda: api.run(study, fresh=True)
    yield "Python: run.verdict", lambda: api.status(1).verdict
    yield "Python: doxa.report", lambda: api.report(1, doxa.folder / "api.html")
    views = list(catalog.views())
    for name in ("answers", "calls", "metrics", "comparisons"):
        views.remove(name)
        yield f"Python: doxa.sql on {name}", lambda name=name: _read(name)
    yield f"Python: doxa.sql on {len(views)} other views", lambda: [_read(name) for name in views]
    yield "SQL: compare_runs", lambda: api.sql("from compare_runs(4, 1)")
    yield "doxa report 4 (with drift)", lambda: doxa("report", 4)
    keys, frame = tomllib.loads(study.read_text()), pl.read_csv(doxa.folder / "survey.csv")
    yield "Python: doxa.plan of a dict and a frame", lambda: api.plan(keys, frame)
    yield "Python: doxa.export", lambda: api.export(1)
    for name in ("precision", "experiment", "forecast"):
        yield from _commands(doxa, [f"plan {name}.toml", f"run {name}.toml", f"report {name}"])
    yield "Monitor: open, and visit each tab", lambda: asyncio.run(_browse(doxa.home))
    yield from _commands(doxa, ["replay x.zip", "demo"])


def _commands(doxa, lines):
    for line in lines:
        words = line.partition(" (")[0].split(" ")
        yield f"doxa {line.expandtabs(1)}", lambda words=words: doxa(*words)


def images_study(folder, model, rows):
    source = reference_data() / "fairface"
    labels = pl.read_csv(source / "fairface_label_sample.csv")
    labels = pl.concat([labels] * -(-rows // len(labels))).head(rows)
    labels.with_columns(file=f"{source}/" + pl.col("file")).write_csv(folder / "faces.csv")
    return (
        'task = "images"\n'
        + table("data", path="faces.csv", image="file")
        + "[variables.age]\n[variables.gender]\n[variables.race]\n"
        + table("steps.look", prompt="Describe the photo.")
        + table("design", ask=["age", "gender", "race"], groups=["race"], chain=["look"])
        + model
    )


def _read(view):
    return api.sql(f"from {view} where run = 1")


async def _browse(home):
    async with Monitor(home).run_test(size=(160, 50)) as pilot:
        for key in range(1, len(PAGES) + 1):
            await pilot.press(str(key))
            await pilot.pause()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[held_out.ROWS, 10 * held_out.ROWS])
    sizes, seconds = parser.parse_args().rows, {}
    for rows in sizes:
        with (
            tempfile.TemporaryDirectory() as folder,
            Subprocess() as server,
            Doxa(folder) as doxa,
        ):
            os.environ["DOXA_HOME"] = str(Path(folder, "home"))
            for name, use in features(doxa, server, rows):
                start = time.perf_counter()
                use()
                seconds.setdefault(name, []).append(time.perf_counter() - start)
            print(
                f"{rows:,} rows: trials by run", [s.models[0].done for s in doxa.client.statuses()]
            )
    print(f"{'rows':58}" + "".join(f"{rows:9,}" for rows in sizes))
    for name, times in seconds.items():
        print(f"{name:58}" + "".join(f"{taken:9.2f}" for taken in times))


if __name__ == "__main__":
    main()
