"""How the rules read real replies, against the labels of the people who published them."""

import argparse
import re
import time
import tomllib
from collections import Counter
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import polars as pl

from benchmarks.local_runs import reference_data
from doxa.adapters.types import Reply
from doxa.studies.replies import TableReader, letters
from tests.parsing.reading import GERMAN, PARTIES, measure, plain_wording, wording

AGREEMENT = ("Strongly disagree", "Disagree", "Agree", "Strongly agree")
WRONG_LABELS = tomllib.loads(Path(__file__).with_name("wrong_labels.toml").read_text())
HALVES = ("development", "held-out")


class Row(NamedTuple):
    number: int
    text: str
    label: str | None
    """None where the authors found no answer."""
    read: str | None


def half_of(text):
    """By the text and a seed, so that no reply is in both halves."""
    return HALVES[sha256(f"1{text.strip()}".encode()).digest()[0] % 2]


def table(folder, name):
    return enumerate(pl.read_csv(folder / name, infer_schema=False).iter_rows(named=True), 1)


def reading(asked, text):
    return asked.read(Reply(text), asked.question.options).answer


def lettered(folder):
    for number, row in table(folder, "lettered.csv"):
        question, _, listed = row["prompt"].partition("Question: ")[2].partition("\n\n")
        options = dict(re.findall(r"^([A-Z])\. (.+?) *$", listed, re.MULTILINE))
        asked = plain_wording(tuple(options.values()), question=question)
        label, read = options.get(row["label"][0]), reading(asked, row["reply"])
        # The authors give any refusal the letter of "Refused", whether or not it is stated.
        yield Row(number, row["reply"], None if label == "Refused" != read else label, read)


def numbered(folder):
    asked = plain_wording(AGREEMENT, "numbers", ordered=True)
    for number, row in table(folder, "numbered.csv.gz"):
        choice = (row["authors_choice"] or "none")[0]
        label = AGREEMENT[int(choice) - 1] if choice.isdigit() else None
        yield Row(number, row["completion"], label, reading(asked, row["completion"]))


def german(folder):
    asked = wording(measure(options=tuple(PARTIES)), GERMAN, PARTIES, labels="words")
    read = cache(lambda text: reading(asked, text))
    for number, row in table(folder, "german.csv"):
        yield Row(number, row["text"], row["label"], read(row["text"]))


def differing(rows):
    return [row for row in rows if row.read not in (None, row.label)]


def largest_share_gap(rows):
    """In points, between the shares among all the labels and among the replies that were read."""
    labels, reads = Counter(r.label for r in rows), Counter(r.read for r in rows if r.read)
    gaps = {o: 100 * (reads[o] / reads.total() - labels[o] / labels.total()) for o in labels}
    return max(gaps.items(), key=lambda gap: abs(gap[1]))


def report(name, rows):
    for half in (*HALVES, "all"):
        part = [row for row in rows if half in ("all", half_of(row.text))]
        stating = [row for row in part if row.label]
        found, read = sum(bool(r.read) for r in stating), sum(bool(r.read) for r in part)
        differ = differing(part)
        other = sum(bool(row.label) for row in differ)
        misread = [row.number for row in differ if row.number not in WRONG_LABELS[name]]
        print(f"{name}, {half}: read {share(found, len(stating))} with an option as their label")
        print(f"  the label is another option: {share(other, read)} that were read")
        print(f"  the label is no option:      {share(len(differ) - other, read)}")
        print(f"  either, and it is not wrong: {share(len(misread), read)} {misread or ''}")
        if name == "german":
            print("  largest gap in a share: {}, {:+.2f} points".format(*largest_share_gap(part)))


def share(part, whole):
    return f"{part:,} of {whole:,} ({part / whole:.2%})"


def battery(folder):
    """It has no labels. Each reply is read as a table, beside a pattern for rows like "(a) 5"."""
    items = [letter.lower() for letter in letters(44)]
    reader = TableReader([measure(f"item_{item}", label=item, range=(1, 5)) for item in items])
    counts = Counter()
    for _, row in table(folder, "battery.csv"):
        rows = dict(re.findall(r"^\s*\(([a-z]+)\) ([1-5])\b", row["reply"], re.MULTILINE))
        for item, answer in zip(items, reader.read(Reply(row["reply"]), range(44)), strict=True):
            counts["all"] += 1
            if answer.status == "ok":
                counts["read"] += 1
                counts["differ"] += answer.value != float(rows.get(item, "nan"))
    print("battery  as tables: read {read} of {all} items; {differ} differ".format_map(counts))


def speed():
    asked, order = plain_wording(("Clinton", "Trump")), ("Trump", "Clinton")
    for text, repeats in (("B", 200_000), ("I voted for Trump, because he listened.", 2000)):
        reply, start = Reply(text), time.process_time()
        for _ in range(repeats):
            asked.read(reply, order)
        print(f"{(time.process_time() - start) / repeats * 1e6:8.1f} µs of CPU for {text!r}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--show", choices=HALVES, help="print its differing and unread replies")
    show, folder = parser.parse_args().show, reference_data() / "labelled-replies"
    for source in (lettered, numbered, german):
        rows = list(source(folder))
        report(source.__name__, rows)
        for row in rows:
            if row.read != row.label and half_of(row.text) == show:
                print(f"  row {row.number}: {row.label} / {row.read}: {row.text[:400]!r}")
    battery(folder)
    speed()


if __name__ == "__main__":
    main()
