"""Peng et al.'s mega-study of digital twins, scored by Doxa's SQL."""

import polars as pl

from tests.sql.runs import add_run, rows

QUESTION = pl.concat_str("study", "outcome", separator="/").alias("question")


def beside_published(db, reference):
    """A row for each outcome: Doxa's metrics, and what the authors published."""
    folder = reference / "twins/mega"
    pairs = pl.read_csv(folder / "paired.csv.gz", infer_schema_length=None).drop_nulls()
    pairs = pairs.select(QUESTION, "human", unit=pl.col("TWIN_ID").cast(int), value="twin")
    people = pairs.pivot("question", index="unit", values="human")
    numbers = dict.fromkeys(pairs["question"].unique(maintain_order=True))
    run = add_run(db, people, pairs.drop("human"), options=numbers)
    found = rows(db, "metrics", run).pivot("metric", index="question", values="value")
    published = pl.read_csv(folder / "published_by_outcome.csv", infer_schema_length=None)
    published = published.rename({"folder": "study", "variable name": "outcome"}).select(
        QUESTION,
        published_correlation="correlation between the responses from humans vs. their twins",
        published_accuracy="accuracy between humans vs. their twins",
    )
    return found.join(published, on="question")
