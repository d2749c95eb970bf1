"""A survey with the real cells and their sizes, but with true means that are known."""

from contextlib import closing

import numpy as np
import polars as pl

from doxa.sql.database import connect
from doxa.sql.queries import query
from tests.ratings.battery import load, write_thermometers
from tests.sql.runs import add_run

BIAS = 10
SPREADS = {"White": 1.0, "Black": 1.2, "Hispanic": 0.9}


def simulate(folder, reference, copies, seed=0):
    """`fidelity` by race, at 0 and 10 known ratings, on so many copies of every cell.

    "perfect" knows the true means and what the shown ratings say about a sample's luck. "wrong"
    is that plus BIAS, and "deaf" is the true mean plus BIAS, whatever it is shown.
    """
    real = load(write_thermometers(folder, reference, known=[0], examples=[0], repeats=1)).cells
    ratings = real.respondents.select(real.items).to_numpy()
    covariance = np.cov((ratings - real.means[real.cell_of]).T, ddof=len(real.sizes))
    cell = np.tile(real.cell_of, copies)
    spread = real.frame["race"].replace_strict(SPREADS).to_numpy()[cell, None]
    luck = np.random.default_rng(seed).multivariate_normal([0] * 11, covariance, len(cell))
    people = real.frame.select(real.persona)[cell].with_columns(
        *pl.DataFrame(real.means[cell] + spread * luck, real.items),
        copy=np.arange(len(cell)) // len(real.cell_of),
    )
    task = _task(folder, people, [*real.persona, "copy"], real.items)
    truths = task.units.select(pl.col(real.persona).cast(pl.String)).with_row_index()
    truths = truths.join(real.frame, on=real.persona).sort("index").select(real.items).to_numpy()
    return _fidelity(task, _answers(task, truths, np.linalg.inv(covariance)))


def _task(folder, people, persona, items):
    people.write_csv(folder / "simulated.csv")
    lines = ['task = "ratings"', 'data.path = "simulated.csv"', "[variables]"]
    lines += [f"{name}.values = {_listed(people[name].unique().sort())}" for name in persona]
    lines += [f"{item}.range = [-500, 600]" for item in items]
    lines += ["[design]", f"persona = {persona}", f"ask = {items}", "known = [0, 10]"]
    (folder / "simulated.toml").write_text("\n".join(lines))
    return load(folder / "simulated.toml")


def _listed(values):
    return "{" + ", ".join(f'"{value}" = "{value}"' for value in values) + "}"


def _answers(task, truths, precision):
    asked = task.baseline("midpoint").join(task.trials, on="trial")
    cell, known = asked["_row"].to_numpy(), 10 * asked["slot"].to_numpy()
    items = task.cells.items
    item = asked["question"].replace_strict(items, range(len(items))).to_numpy()
    luck = task.cells.means - truths
    foreseen = luck - luck @ precision / precision.diagonal()  # given the ten others
    best = truths[cell, item] + np.where(known, foreseen[cell, item], 0)
    asked = asked.select(
        "trial", "question", "truth_variance", unit=task.units["_unit"].gather(cell), known=known
    )
    models = {"perfect": best, "wrong": best + BIAS, "deaf": truths[cell, item] + BIAS}
    return pl.concat(asked.with_columns(model=pl.lit(m), value=v) for m, v in models.items())


def _fidelity(task, answers):
    with closing(connect(None)) as db:
        cells, items = task.units.rename({"_unit": "unit"}), dict.fromkeys(task.cells.items)
        add_run(db, cells, answers, options=items, groups=["race"], task="ratings")
        return pl.DataFrame(query(db, "from fidelity where group_by = 'race' order by all"))
