"""What asking in waves gains in the coverage of provisional intervals, and costs a local model."""

import argparse
import os
import re
import tempfile
from pathlib import Path
from zlib import crc32

import numpy as np
import polars as pl

from benchmarks import held_out
from doxa.adapters.gguf.branches import Branch
from doxa.adapters.gguf.context import SEQUENCES
from doxa.adapters.gguf.engine import FEWEST_CELLS
from doxa.adapters.gguf.tree import Tree
from doxa.planning.estimate import dry_run
from doxa.planning.preparation import prepare
from doxa.planning.tables import waves
from doxa.sql.database import connect
from doxa.studies import demo
from doxa.studies.config.study_file import load_study
from doxa.studies.design.task import CHUNK_UNITS, ROW
from tests.sql import partial_runs
from tests.surveys import table

PERSONAS = {"party first": ["party", "region", "age"], "party last": ["region", "age", "party"]}


def by_persona(task):
    return task.asked.sort([*task.study.persona_variables, ROW])[ROW].to_numpy()


def in_shuffled_chunks(task):
    """The units in the order of Doxa 0.1.0: sorted, cut into chunks, and those shuffled."""
    rows = by_persona(task)
    chunks = np.split(rows, range(CHUNK_UNITS, len(rows), CHUNK_UNITS))
    return [chunks[at] for at in np.random.default_rng(task.study.seed).permutation(len(chunks))]


def without_waves(task):
    units = pl.DataFrame({ROW: np.concatenate(in_shuffled_chunks(task))})
    return units.join(task.trials, on=ROW, maintain_order="left"), waves(task).clear()


def show_coverage(surveys, size, shares):
    rng = np.random.default_rng(1)
    truths = partial_runs.true_figures(rng, 2_000_000)
    print(f"Coverage of provisional 95% intervals, in {surveys:,} surveys of {size:,} a line:")
    cases = [("waves", partial_runs.in_waves, done) for done in shares]
    for name, order, done in [*cases, ("shuffled chunks", without_waves, shares[0])]:
        for listed, persona in PERSONAS.items():
            with connect(None) as db:
                covered, units = partial_runs.coverage(
                    db, rng, truths, persona, surveys=surveys, size=size, done=done, order=order
                )
            figures = ", ".join(f"{metric} {share:.1%}" for metric, share in covered.items())
            print(f"  {name}, {listed}, {done:.0%} asked, n = {units:.0f}: {figures}", flush=True)


class NoModel:
    """A context that does none of what it is told."""

    cells, sequences, divisible = FEWEST_CELLS, SEQUENCES, True

    def __getattr__(self, _):
        return lambda *_: True


def evaluated(prompts, chunks):
    """The nodes that the prefix tree adds, with each word for a token."""
    tree, nodes, seen = Tree(NoModel(), FEWEST_CELLS), 0, set()
    for chunk in chunks:
        # A request that has been answered is not sent again.
        fresh = {prompt for row in chunk for prompt in prompts[row]} - seen
        seen.update(fresh)
        branches = [Branch([crc32(word.encode()) for word in prompt]) for prompt in fresh]
        list(tree.evaluate(branches))
        nodes += sum(branch.evaluated for branch in branches)
    return nodes


def show_tokens(name, path):
    bundle = prepare(load_study(path), path)
    task, prompts = bundle.task, {}
    for trial in (trial for chunk in task.chunks() for trial in chunk):
        for ask in dry_run(bundle, None, trial, lambda *_: ""):
            text = "\n".join(message.content for message in ask.request.messages)
            words = tuple(re.findall(r"\w+|\S", text))
            prompts.setdefault(trial.unit[ROW], []).append(words)

    def cost(rows):
        return evaluated(prompts, np.split(rows, range(CHUNK_UNITS, len(rows), CHUNK_UNITS)))

    before, rows = evaluated(prompts, in_shuffled_chunks(task)), task.asked[ROW].to_numpy()
    orders = {
        "waves": rows,
        "one sort": by_persona(task),
        "a random order": np.random.default_rng(1).permutation(rows),
    }
    costs = ", ".join(f"{order} {cost(rows) / before - 1:+.0%}" for order, rows in orders.items())
    print(f"  {name}, {len(rows):,} units: {before:,} in shuffled chunks; {costs}", flush=True)


def show_costs():
    print("Words and marks that a local model evaluates:")
    show_tokens("The demo", Path(demo.__file__).parent / "vote-1996.toml")
    if not os.environ.get("DOXA_REFERENCE_DATA"):
        print("  Held-out studies: skipped; they need DOXA_REFERENCE_DATA")
        return
    model = table("models.m", gguf="demo")
    with tempfile.TemporaryDirectory() as name:
        held_out.write_data(Path(name), held_out.ROWS)
        path = Path(name, "study.toml")
        for sample in (300, 3000):
            path.write_text(
                held_out.predict_study(model, {"answer": "probabilities"}, sample=sample)
            )
            show_tokens("Twelve traits, three questions", path)
        path.write_text(held_out.ratings_study(model))
        show_tokens("Ratings", path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["coverage", "tokens"])
    parser.add_argument("--surveys", type=int, default=1000)
    parser.add_argument("--size", type=int, default=200)
    parser.add_argument("--done", type=float, nargs="+", default=[0.2, 0.6])
    arguments = parser.parse_args()
    if arguments.only != "tokens":
        show_coverage(arguments.surveys, arguments.size, arguments.done)
    if arguments.only != "coverage":
        show_costs()


if __name__ == "__main__":
    main()
