"""Replies as they come out of `doxa run`, and the rules against labelled replies."""

import shutil

import pytest

from benchmarks import replies
from tests.parsing.reading import GERMAN_STUDY

LATEST = "from answers where run = (select max(run) from runs) and model not like 'baseline:%'"
CASES = {
    "german-prose": [None, None, None, None, -1.11213602986826e-05, 5e-04, 0.25, 0.25],
    "numbered-options": ["A fair bit", "Not at all", "A lot", "A little"],
    "persona-age-read-as-rating": [None, None, 70, 70, None],
    "scientific-notation": [100_000, 200_000, 50_000],
    "thoughts-read-as-answer": ["Blue"] * 4 + [None, "Blue"],
    "wrapped-letter-unread": ["Blue"] * 7,
}


def test_the_manuals_german_study(doxa):
    said = {
        "Meine Erststimme ging an die SPD und meine Zweitstimme an die Grünen.": "statement",
        "Ich habe nicht die SPD gewählt.": None,
        "<think>AfD?</think>Grüne": "bare",
    }
    doxa.write("alter,zweitstimme\n30,3\n40,2\n50,3\n", "wahl.csv")
    rows = [f"{unit},zweitstimme,{text}" for unit, text in enumerate(said, 1)]
    doxa.write("\n".join(["unit,question,text", *rows]), "replies.csv")
    doxa.write(GERMAN_STUDY.replace('gguf = "demo"', 'recorded = "replies.csv"'))
    doxa("run", "study.toml")
    assert doxa.sql(f"select answer, read_by {LATEST} order by unit") == [
        {"answer": rule and "Bündnis 90/Die Grünen", "read_by": rule} for rule in said.values()
    ]


def test_the_reference_cases(doxa, reference):
    for name, expected in CASES.items():
        shutil.copytree(reference.parent / "cases" / name, doxa.folder / name)
        doxa("run", f"{name}/study.toml")
        rows = doxa.sql(f"select answer, value {LATEST} order by question, unit")
        assert [row["answer"] or row["value"] for row in rows] == expected, name


@pytest.mark.parametrize(
    ("name", "least"), [("lettered", 0.97), ("numbered", 0.97), ("german", 0.9)]
)
def test_labelled_replies(reference, name, least):
    rows = list(getattr(replies, name)(reference / "labelled-replies"))
    misread = {row.number for row in replies.differing(rows)} - set(replies.WRONG_LABELS[name])
    assert len(misread) <= 0.003 * sum(bool(row.read) for row in rows)
    stating = [row for row in rows if row.label]
    assert sum(bool(row.read) for row in stating) >= least * len(stating)
    if name == "german":
        assert abs(replies.largest_share_gap(rows)[1]) <= 1.5
