"""The monitor in a terminal, with many answers stored and a run at full speed."""

import argparse
import statistics
import tempfile
import time
from collections import defaultdict

import psutil

from doxa.sql.database import connect
from doxa.sql.results import settle
from tests.harness import Doxa
from tests.hosted.server import Subprocess
from tests.hosted.study import write_study
from tests.tui.terminal import Terminal

VOTERS = 5000
FIRST_SCREEN = "Run {}: voters"
PAGES = {"runs": ("", ""), "results": ("2", "Verdict"), "replies": ("3", "Replies, the")}
ESCAPE = "Esc"
"""Timed apart: Textual waits 100 ms to tell it from the start of a longer key."""
TOUR = [
    ("open the results", "2", "Verdict", "Shares of"),
    ("go to the next panel", "v", "Subgroups", ""),
    ("go to the next panel", "v", "Shares of", ""),
    ("go to the next panel", "v", "Verdict", ""),
    ("open the replies", "3", "Replies, the", " ok "),
    ("move down", "\x1b[B", "held", ""),
    ("open a reply", "\r", "Trial ", "step answer"),
    ("close it", "q", "Replies, the", ""),
    ("follow again", "f", "enter opens", ""),
    ("open a filter", "s", "Type to narrow", ""),
    ("choose in it", "\r", "Replies, the", ""),
    ("open SQL", "4", "Query", "answers"),
    ("type", "~", "~", ""),
    (ESCAPE, "\x1b", "Result", ""),
    ("open the runs", "1", "Runs ─", ""),
    ("open the help", "?", "Everywhere", ""),
    ("close it", "q", "progress", ""),
]
"""What is timed, its key, the text that answers it, and any that a query then has to fetch."""


def store_answers(doxa, url, answers):
    """A real run, whose trials are then copied, with their requests, as further repeats."""
    doxa("run", write_study(doxa, url, VOTERS, design={"groups": ["age"]}), "--yes")
    doxa.client.stop()
    copies = f"range(1, {-(-answers // VOTERS)}) as copies(copy)"
    trial, key = f"trial + copy * {VOTERS} as trial", "md5(key || copy) as key"
    with connect(doxa.home.database) as db:
        for table, changed in (("answers", "copy + 1 as repeat"), ("links", key), ("calls", key)):
            db.execute(
                f"insert into store.{table} select t.* replace ({trial}, {changed}) "
                f"from store.{table} as t, {copies}"
            )
        db.execute("update store.models set planned = (select count(*) from store.answers)")
        settle(db, 1)


def first_screen(doxa, run, times):
    seconds = []
    for _ in range(times):
        with Terminal(doxa) as terminal:
            seconds.append(terminal.expect(FIRST_SCREEN.format(run)))
    return f"median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s"


def tour(doxa, run, rounds):
    seconds, filled = defaultdict(list), []
    with Terminal(doxa, run) as terminal:
        terminal.expect(FIRST_SCREEN.format(run))
        for name, key, answer, fetched in TOUR * rounds:
            seconds[name].append(terminal.press(key, answer))
            if fetched:
                filled.append(terminal.expect(fetched))
            terminal.watch(0.3)
    escape = statistics.median(seconds.pop(ESCAPE))
    every = sorted(one for times in seconds.values() for one in times)
    medians = ", ".join(f"{n} {1000 * statistics.median(t):.0f}" for n, t in seconds.items())
    return (
        f"median {1000 * statistics.median(every):.0f} ms, 95% within "
        f"{1000 * every[int(0.95 * len(every))]:.0f} ms, slowest {1000 * every[-1]:.0f} ms "
        f"({len(every)} keys)\n  medians in ms: {medians}"
        f"\n  Esc, of which 100 ms is a wait: {1000 * escape:.0f} ms"
        f"\n  the slowest page had its data after {max(filled):.2f} s"
    )


def rate(doxa, wait, seconds):
    def done():
        status = doxa.client.status(2)
        assert status.active, "the run ended before the measurement did"
        return status.asked[0].done

    before, began = done(), time.perf_counter()
    wait(seconds)
    return (done() - before) / (time.perf_counter() - began)


def slowdown(doxa, seconds, rounds):
    """Spells with and without the monitor take turns, so that drift falls on both alike."""
    rates, shares = defaultdict(list), defaultdict(list)
    for page, (key, text) in list(PAGES.items()) * rounds:
        rates[None].append(rate(doxa, time.sleep, seconds))
        with Terminal(doxa) as terminal:
            terminal.expect(FIRST_SCREEN.format(2))
            terminal.press(key, text)
            terminal.watch(1)
            (process := psutil.Process(terminal.process.pid)).cpu_percent()
            rates[page].append(rate(doxa, terminal.watch, seconds))
            shares[page].append(process.cpu_percent())
    alone = statistics.mean(spells := rates.pop(None))
    spread = statistics.stdev(spells) / alone
    print(f"the run alone: {alone:,.0f} trials a second (spells differ by {spread:.0%}, as an SD)")
    for page, found in rates.items():
        print(
            f"  on the page {page}: slowed by {1 - statistics.mean(found) / alone:.1%}, "
            f"and the monitor took {statistics.mean(shares[page]):.0f}% of a core"
        )
    watched = statistics.mean(one for found in rates.values() for one in found)
    print(f"  over all pages: slowed by {1 - watched / alone:.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--answers", type=int, default=1_000_000, help="stored beforehand")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=4, help="of each spell")
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        Subprocess(latency=0.05) as server,
        Doxa(folder) as doxa,
    ):
        store_answers(doxa, server.url, arguments.answers)
        print(f"{doxa.value('select count(*) from store.answers'):,} answers are stored")
        print(f"first screen, with no daemon: {first_screen(doxa, 1, arguments.rounds)}")
        design = {"repeats": 60 * arguments.rounds}
        study = write_study(doxa, server.url, VOTERS, design=design, model="n", concurrency=256)
        doxa("run", study, "--detach", "--yes")
        doxa.wait(lambda status: status.asked[0].done > 1000)
        print(f"first screen, during the run: {first_screen(doxa, 2, arguments.rounds)}")
        for run, name in ((1, "the stored run"), (2, "the run that goes on")):
            print(f"keys, on {name}: {tour(doxa, run, arguments.rounds)}")
        slowdown(doxa, arguments.seconds, arguments.rounds)
        doxa.client.pause(2)


if __name__ == "__main__":
    main()
