"""How often the verdict names a planted fault, and how often it accuses a faithful simulator."""

import argparse
from collections import Counter
from unittest.mock import patch

import numpy as np

from doxa.sql import results
from doxa.sql.database import connect
from doxa.studies.tasks.predict import baselines
from tests.sql import planted
from tests.sql.runs import verdict_of

TABLES = (None, "whole_waves", "settlements", "distributions", "failures", "scorecard")
"""No card or rank rests on the other stored tables, which take most of the time."""
TREES = 20
"""A fifth of a study's, to save time too."""
SURVEYS_A_DATABASE = 10


def outcomes(db, rng, size):
    """Pairs of a way of asking and what happened, in one survey."""
    people = planted.draw_survey(rng, size)
    forests = {name: planted.forest(people, name) for name in ("vote", "warmth")}
    for way in planted.WAYS:
        forest = forests[planted.question_for(way)]
        verdict = verdict_of(db, planted.add_planted(db, rng, people, way, forest))
        for fault, card in planted.cards_of(verdict).items():
            if planted.FAULTS[fault] and planted.is_named(fault, card):
                yield way, fault
        if any(row[1] == "faithful" and row[0] in ("1", "1=") for row in verdict.ranking.rows):
            yield way, "faithful first or tied"
        # Among others it is accused less, as their subgroups count among the tests.
        alone = planted.add_planted(db, rng, people, way, forest, ["faithful"])
        (card,) = verdict_of(db, alone).cards
        if planted.accusations(card):
            yield way, "faithful accused"
        if card.headline == "faithful answers like these people.":
            yield way, "faithful cleared"


def show(tally, surveys, size):
    print(f"\n{f'{surveys} surveys of {size:,}':<24}" + "".join(f"{w:>15}" for w in planted.WAYS))
    faults = [fault for fault, sign in planted.FAULTS.items() if sign]
    for name in ("faithful accused", "faithful cleared", "faithful first or tied", *faults):
        shares = (f"{tally[way, name] / surveys:>15.1%}" for way in planted.WAYS)
        print(f"{name:<24}{''.join(shares)}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--surveys", type=int, default=200)
    parser.add_argument("--sizes", type=int, nargs="+", default=[2000, 6000])
    given = parser.parse_args()
    needed = [macro for macro in results.scoring() if macro.table in TABLES]
    with patch.object(results, "scoring", lambda: needed), patch.object(baselines, "TREES", TREES):
        for size in given.sizes:
            tally = Counter()
            for survey in range(given.surveys):
                if survey % SURVEYS_A_DATABASE == 0:
                    db = connect(None)
                tally.update(outcomes(db, np.random.default_rng([size, survey]), size))
                if (survey + 1) % 50 == 0 or survey + 1 == given.surveys:
                    show(tally, survey + 1, size)


if __name__ == "__main__":
    main()
