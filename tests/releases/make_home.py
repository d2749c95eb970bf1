"""Write a small home with this version of Doxa, for every later version's tests to open.

At each release: python -m tests.releases.make_home tests/releases/VERSION.tar.xz
"""

import sys
import tarfile
import tempfile
from pathlib import Path

from tests.harness import Doxa
from tests.hosted.server import Server
from tests.ratings import battery
from tests.report import studies

PORT = 18461
"""A model's address is part of its requests' keys, so the tests must serve on the same one."""
PRICED = 'price = { input = 1000, output = 0 }\nreasoning = "none"'
BUDGET = "budget = 2\n"
"""Too little for any of the studies."""
TASKS = {
    "predict": lambda folder, models: studies.write_predict(folder, models, people=30),
    "ratings": lambda folder, models: battery.write_study(folder, f"repeats = 2\n{models}"),
    "images": lambda folder, models: studies.write_images(folder, models, images=12),
}


def main(target):
    with tempfile.TemporaryDirectory() as name:
        with Server(answer=studies.guess, port=PORT) as server, Doxa(name) as doxa:
            for state in ("complete", "paused"):
                for task, write in TASKS.items():
                    (folder := doxa.folder / f"{task}-{state}").mkdir()
                    _run(doxa, write(folder, studies.hosted(server.url, state, PRICED)), state)
        with tarfile.open(target, "w:xz") as archive:
            archive.add(doxa.home.database, "home/results.duckdb")
            for folder in sorted(Path(name).glob("*-*")):
                archive.add(folder, folder.name)


def _run(doxa, written, state):
    lines = [line for line in written.read_text().splitlines() if not line.startswith("name = ")]
    written.unlink()
    study = written.with_name("study.toml")
    top = f'name = "{study.parent.name}"\n' + BUDGET * (state == "paused")
    study.write_text(top + "\n".join(lines))
    # A fresh run has replies that only its epoch leads to.
    fresh = ["--fresh"] * (study.parent.name == "predict-complete")
    doxa("run", study, "--yes", *fresh, code=0 if state == "complete" else 1)


if __name__ == "__main__":
    main(sys.argv[1])
