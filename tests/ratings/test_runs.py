"""Whole runs, as a user starts them."""

import re
from pathlib import Path

import polars as pl
import pytest

from tests.gguf.toys import toy
from tests.harness import Doxa
from tests.hosted.server import Server
from tests.ratings.battery import ITEMS, flat_table, hosted, load, write_study, write_thermometers

DOCS = Path(__file__).parents[2] / "docs"


def oracle(task):
    """Answers the true means, but 0 for each rating that the prompt shows."""
    labels = {name: task.measures[name].label for name in task.cells.items}
    tables = {}
    for cell in task.units.iter_rows(named=True):
        persona = " ".join(task.measures[n].says.format(cell[n]) for n in task.cells.persona)
        tables[persona] = {label: cell[name] for name, label in labels.items()}

    def answer(asked):
        persona, _, shown = asked.body["messages"][-1]["content"].partition("\n")
        rows = tables[persona].items()
        return "\n".join(f"{label},{0 if label in shown else mean}" for label, mean in rows)

    return answer


@pytest.fixture(scope="module")
def thermometers(tmp_path_factory, reference):
    """A run of the preset on three models, and what it printed."""
    folder = tmp_path_factory.mktemp("thermometers")
    grid = {"known": [0, 10], "examples": [0, 6], "repeats": 1}
    task = load(write_thermometers(folder, reference, **grid))
    fifty = flat_table(task, 50)
    true = oracle(task)

    def partial(asked):
        """Examples put it right about White cells, and lead it astray about Black ones."""
        turns = asked.body["messages"]
        if len(turns) > 2 and "I am White." in turns[-1]["content"]:
            return true(asked)
        misled = len(turns) > 2 and "I am Black." in turns[-1]["content"]
        return flat_table(task, 40) if misled else fifty

    with (
        Server(lambda asked: fifty) as flat,
        Server(true) as perfect,
        Server(partial) as uneven,
        Doxa(folder) as doxa,
    ):
        servers = {"fifty": flat, "true": perfect, "uneven": uneven}
        models = "".join(hosted(server.url, name) for name, server in servers.items())
        done = doxa("run", write_thermometers(folder, reference, **grid, more=models))
        yield doxa, " ".join(done.stdout.split())


def test_the_preset_gives_the_reference_values(thermometers):
    doxa, _ = thermometers
    assert doxa.sql("select count(*) as cells, sum(size) as people from store.units") == [
        {"cells": 694, "people": 5284}
    ]
    expected = {"all": 20.965, "White": 19.553, "Black": 22.214, "Hispanic": 22.282}
    for model in ("fifty", "baseline:midpoint"):
        rows = doxa.sql(
            f"""from fidelity where model = '{model}' and known = 0 and examples = 0
            and group_by in ('all', 'race')"""
        )
        assert {row["group_value"]: round(row["error"], 3) for row in rows} == expected


def test_true_means_score_zero_and_shown_ratings_never_count(thermometers):
    doxa, _ = thermometers
    (row,) = doxa.sql(
        """select max(error) as error, min(answer_rate) as rate, count(*) as figures
        from fidelity where model = 'true'"""
    )
    assert row == {"error": pytest.approx(0, abs=1e-9), "rate": 1, "figures": 4 * 21}


def test_the_verdict_names_whom_examples_help_and_hurt(thermometers):
    _, printed = thermometers
    assert "from 20.97 to 13.07; it helps race = White most; it hurts race = Black" in printed
    assert "fifty with 0 examples and 0 known ratings does not rate like these people." in printed
    assert "Ratings differ off by 20.97" in printed
    assert "true is closer to the cells' means than sampling noise allows" in printed
    assert "Worst for no subgroup clearly" in printed


def test_a_model_that_ignores_what_it_is_shown_gains_exactly_nothing(thermometers):
    doxa, _ = thermometers
    rows = doxa.sql(
        "select distinct more, gain, effect from gains where model = 'fifty' order by 1"
    )
    assert [tuple(row.values()) for row in rows] == [
        ("examples", 0, "unclear"),
        ("known", 0, "unclear"),
    ]


def test_the_documented_queries_give_the_papers_series(thermometers):
    doxa, _ = thermometers
    queries = re.findall(r"```sql\n(.*?)```", (DOCS / "ratings.md").read_text(), re.DOTALL)
    ranking, gains, figures = (pl.DataFrame(doxa.sql(query)) for query in queries)
    assert (len(ranking), len(gains)) == (3 * 3, 3 * 2 * 21)
    lines = {"all", "White", "Black", "Hispanic", "Democrat", "Independent", "Republican"}
    assert set(figures["group_value"]) == lines
    assert (set(figures["known"]), set(figures["examples"])) == ({0, 10}, {0, 6})
    white = figures.filter(model="uneven", group_value="White")
    white = white.group_by("examples").agg(pl.mean("error")).sort("examples")["error"]
    assert white.to_list() == pytest.approx([19.5, 0], abs=0.5)


def test_local_and_recorded_models_and_how_the_run_records_them(doxa):
    design = f"""known = [0, 2]
    [arms.held]
    [arms.free]
    constrain = false
    [models.local]
    gguf = "{toy(doxa.folder)}"
    threads = 1
    max_tokens = 40
    [models.earlier]
    recorded = "earlier.csv"
    """
    study = write_study(doxa.folder, design, "sample = 3")
    truths = load(study).units.rename({"_unit": "unit"})
    earlier = truths.unpivot(ITEMS, index="unit", variable_name="question", value_name="text")
    earlier.with_columns(pl.col("text") + 2).write_csv(doxa.folder / "earlier.csv")
    printed = doxa("run", study, code=None).stdout
    steps = doxa.sql("select distinct arm, step from calls where model = 'local'")
    assert {row["arm"]: row["step"] for row in steps} == {"held": "constrained", "free": "free"}
    overall = "from fidelity where group_by = 'all' and model ="
    assert doxa.value(f"select min(answer_rate) {overall} 'local' and arm = 'held'") == 1
    assert doxa.value(f"select avg(error) {overall} 'earlier'") == pytest.approx(2)
    assert "Only 0% of the ratings of local in arm free could be read" in printed
    (unread,) = re.findall(
        r"```sql\n(.*?)```", (DOCS / "reading-replies.md").read_text(), re.DOTALL
    )
    assert doxa.sql(unread)
