"""Simulators whose answers depend on the wording in a known way."""

import numpy as np
import polars as pl

from tests.sql import planted
from tests.sql.runs import add_run


def variants_for(rng, size, count, *, crossed=False):
    """Rows of `unit` and `variant`, balanced as a study's are."""
    if crossed:
        unit, variant = np.divmod(np.arange(size * count), count)
        return pl.DataFrame({"unit": unit, "variant": variant + 1})
    blocks = [rng.permutation(count) for _ in range(-(-size // count))]
    order = rng.permutation(size)
    return pl.DataFrame({"unit": order, "variant": np.ravel(blocks)[:size] + 1}).sort("unit")


def worded(rng, people, asked, way, shifts=0.0, slopes=1.0, fault="faithful"):
    """A simulator's answers. Under variant k its leaning is `slopes[k]` x its own + `shifts[k]`."""
    count, at = asked["variant"].max(), asked["variant"].to_numpy() - 1
    shift, slope = (np.broadcast_to(given, count)[at] for given in (shifts, slopes))
    own = people[asked["unit"]]
    own = own.with_columns(leaning=own["leaning"] * slope + shift)
    return planted.simulate(rng, own, fault, way).hstack(asked)


def add_worded(db, people, asked, way, models, forest=None, **further):
    parts = [answers.with_columns(model=pl.lit(name)) for name, answers in models.items()]
    if forest is not None:
        parts.append(
            forest[asked["unit"]].hstack(asked).with_columns(model=pl.lit("baseline:forest"))
        )
    question = planted.question_for(way)
    return add_run(
        db,
        people,
        pl.concat(parts, how="diagonal_relaxed"),
        options={question: planted.OPTIONS if question == "vote" else None},
        groups=list(planted.TRAITS),
        ranges={"warmth": planted.RANGE},
        **further,
    )
