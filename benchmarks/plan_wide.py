"""The time and memory that `doxa plan` takes on a Stata file of many rows and columns."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

STUDY = """
[data]
path = "wide.dta"
id = "id"
weight = "weight"

{variables}

[design]
persona = ["q0", "q1", "q2", "q3", "q4", "q5", "q6", "q7", "q8"]
ask = ["q9"]
groups = ["q0"]

[models.hosted]
api = "openai"
model = "gpt-4o-mini"
"""
LABELS = {1: "never", 2: "rarely", 3: "sometimes", 4: "often", 5: "always", 9: "refused"}


def write_survey(path, rows, columns, storage):
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(1)
    names = [f"q{number}" for number in range(columns - 2)]
    codes = rng.choice(np.array(list(LABELS), dtype=storage), (rows, len(names)))
    frame = pd.DataFrame(codes, columns=names, copy=False)
    frame = frame.assign(id=np.arange(rows, dtype="int32"), weight=rng.uniform(0.3, 3, rows))
    frame.to_stata(path, write_index=False, version=118, value_labels=dict.fromkeys(names, LABELS))


def plan(folder):
    """Seconds, CPU seconds and the peak megabytes of one `doxa plan`."""
    command = [Path(sys.executable).with_name("doxa"), "plan", folder / "wide.toml"]
    environment = os.environ | {"DOXA_HOME": str(folder / "home")}
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("doxa plan failed")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=70_000)
    parser.add_argument("--columns", type=int, default=1_000)
    options = parser.parse_args()
    variables = "\n".join(f"[variables.q{number}]\nmissing = [9]" for number in range(10))
    for storage in ("int8", "float64"):
        with tempfile.TemporaryDirectory() as scratch:
            data = Path(scratch) / "wide.dta"
            data.with_suffix(".toml").write_text(STUDY.format(variables=variables))
            # In a process of its own, since a child's peak memory starts at its parent's.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(write_survey, data, options.rows, options.columns, storage).result()
            seconds, cpu, peak = plan(data.parent)
            print(
                f"{options.rows:,} x {options.columns:,} {storage} "
                f"({data.stat().st_size / 1e6:,.0f} MB): {seconds:.1f} s, {cpu:.1f} s of CPU, "
                f"{peak:,.0f} MB at the peak"
            )


if __name__ == "__main__":
    main()
