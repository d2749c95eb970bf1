"""Which groups of a run's units a report may give figures on, judged by who is in each.

Each question is judged twice. The units that were asked it are judged over all arms together, as
two arms' figures can be subtracted too. Then, within each series, come the units that it has a
reply for and those with a usable one. Which units those are is the model's doing, and nobody can
tell who they are unless the subgroups' counts say so.
"""

from collections import defaultdict
from functools import reduce
from itertools import combinations
from operator import or_
from typing import NamedTuple

import numpy as np
import polars as pl

from doxa.planning.bundle import Prepared
from doxa.report.privacy.membership import EVERYONE, Counts, Membership, Units
from doxa.report.privacy.subtraction import MIN_PEOPLE, Bools
from doxa.sql.publishing import SERIES, SETS
from doxa.verdict.parts import Results, Row, grouped

_SERIES_TYPES = dict(zip(SERIES, (str, int, str), strict=True))
_GROUP_TYPES = {"group_by": str, "group_value": str, "n": int, "stated_n": int, "shown": bool}


class Decision(NamedTuple):
    """On one set of units, for each subgroup."""

    counts: Counts
    stated: Counts
    """The counts to publish."""
    shown: Bools


class Hidden(NamedTuple):
    """A subgroup that some model has no figure on."""

    question: str
    arm: str
    group_by: str
    group_value: str
    """Empty for one that is too small to name."""


class ShownGroups:
    def __init__(self, results: Results, prepared: Prepared) -> None:
        self.membership = membership = Membership(results)
        self._truths_are_means = results.task.truth == "mean"
        self.enough_units = membership.enough_units
        """For a figure on everyone. A subgroup needs MIN_PEOPLE units, even if they are cells."""
        self._least = np.full(len(membership.subgroups), MIN_PEOPLE)
        self._least[EVERYONE] = self.enough_units
        self.few_people = (
            membership.few_people() if prepared.study.design.experiment().conjoint else []
        )
        """The places of the subgroups that have enough units, perhaps, but too few people."""
        self._least[self.few_people] = np.iinfo(self._least.dtype).max

        self.apart: set[tuple[str, str]] = set()
        """Each arm and question whose units are those of other arms, but for a few."""
        self.pairs: dict[tuple[str, str, str], bool] = {}
        """For each two arms and question, whether they may be compared on the units they share."""
        self.hidden: set[Hidden] = set()
        self.recounted: set[str] = set()
        """The questions on which some subgroup's count is stated with a few units more or less."""

        flagged = results.rows("from failures where run = $run and flagged")
        parts = [pl.DataFrame(schema=_SERIES_TYPES | _GROUP_TYPES)]
        everything = membership.series()
        for series in _by_column(everything, prepared):
            questions = {row["question"] for row in series}
            order = self._order([row for row in flagged if row["question"] in questions])
            parts += self._decide(series, order, _with_any_item(questions, everything, prepared))
        self.rows = pl.concat(parts)
        """A row for each series, subgroup and number of units `n` that a figure may rest on, with
        whether it is `shown`, and its `stated_n`. Subgroups that are too small have no row."""

    def _order(self, flagged: list[Row]) -> list[int]:
        """The subgroups but everyone, from the one that a reader would miss most."""
        failing = {(row["group_by"], row["group_value"]) for row in flagged}

        def worth(place: int) -> tuple[bool, int, int]:
            group_by, group_value, variables, members = self.membership.subgroups[place]
            return (group_by, group_value) not in failing, len(variables), -len(members)

        return sorted(range(EVERYONE + 1, len(self.membership.subgroups)), key=worth)

    def _decide(self, series: list[Row], order: list[int], known: Units) -> list[pl.DataFrame]:
        """The figures of other questions give sums of these answers over the `known` units."""
        asked = {
            case: reduce(or_, (row["asked"] for row in rows))
            for case, rows in grouped(series, "arm", "question").items()
        }
        allowed = self._decide_on_arms(asked, order, known)
        counted = list(allowed)
        parts = []
        for same in grouped(series, "arm", "question", "settled", *SETS).values():
            row = same[0]
            units = asked[row["arm"], row["question"]]
            # Figures that are older than the answers, as during a retry, rest on other units.
            is_current = row["heard"].bit_count() == row["settled"]
            places = [EVERYONE, *(allowed[units] if is_current else ())]
            decisions = [
                self._decide_on_set(own, places, counted, is_judged=own == units)
                for own in dict.fromkeys((row["heard"], row["usable"], row["helped"]))
            ]
            decisions = _agreed(decisions)
            names = [[other[key] for key in SERIES] for other in same]
            groups = pl.concat(map(self._frame, decisions))
            groups = groups.unique(["group_by", "group_value", "n"], keep="first")
            parts.append(pl.DataFrame(names, _SERIES_TYPES, orient="row").join(groups, how="cross"))
            if not all(other["is_baseline"] for other in same):
                self._note(row["arm"], row["question"], decisions)
        return parts

    def _decide_on_arms(
        self, asked: dict[tuple[str, str], Units], order: list[int], known: Units
    ) -> dict[Units, list[int]]:
        """For each set of units that an arm asks, the subgroups that it may show, in order."""
        distinct = list(dict.fromkeys([*filter(None, [known]), *asked.values()]))
        safe = self.membership.safe([(units, EVERYONE) for units in distinct])
        whole = [units for units, shown in zip(distinct, safe, strict=True) if shown]
        shared = dict.fromkeys(one & other for one, other in combinations(whole, 2))
        eligible = {units: self.membership.counts(units) >= self._least for units in whole}
        for units in whole:
            eligible[units][list(self.membership.placing(units))] = False
        groups = [(units, EVERYONE) for units in (*whole, *shared)]
        groups += [(units, place) for place in order for units in whole if eligible[units][place]]
        safe = self.membership.safe(groups)
        cleared = {group for group, shown in zip(groups, safe, strict=True) if shown}

        self.apart |= {case for case, units in asked.items() if units not in whole}
        for ((arm, question), own), ((other, its_question), its) in combinations(asked.items(), 2):
            if question == its_question and own in whole and its in whole:
                may = (own & its, EVERYONE) in cleared
                self.pairs[arm, other, question] = self.pairs[other, arm, question] = may
        return {units: [at for at in order if (units, at) in cleared] for units in distinct}

    def _decide_on_set(
        self, units: Units, places: list[int], counted: list[Units], *, is_judged: bool
    ) -> Decision:
        """`counted` holds the question's sets whose own counts are published, and may gain this."""
        counts = self.membership.counts(units)
        places = [place for place in places if counts[place] >= self._least[place]]
        shown = np.zeros(len(counts), np.bool_)
        shown[places] = is_judged or self.membership.safe([(units, place) for place in places])
        # Where two sets differ by one person, a subtraction gives that person's answer, and the
        # subgroups whose counts differ would say who it is. A cell's mean is nobody's answer.
        near = (other for other in counted if (other ^ units).bit_count() < MIN_PEOPLE)
        like = units if units in counted or self._truths_are_means else next(near, units)
        if like not in counted:
            counted.append(like)
        stated = np.maximum(self.membership.counts(like), MIN_PEOPLE)
        stated[EVERYONE] = counts[EVERYONE]
        return Decision(counts, stated, shown)

    def _frame(self, decision: Decision) -> pl.DataFrame:
        counts, stated, shown = (values.tolist() for values in decision)
        rows = [
            (*self.membership.subgroups[at][:2], counts[at], stated[at], shown[at])
            for at in np.flatnonzero(decision.counts >= self._least)
        ]
        return pl.DataFrame(rows, _GROUP_TYPES, orient="row")

    def _note(self, arm: str, question: str, decisions: list[Decision]) -> None:
        for counts, stated, shown in decisions:
            if (shown & (counts != stated)).any():
                self.recounted.add(question)
            lost = (counts > 0) & ~shown
            # With no figure on everyone, or in an arm that is apart, all subgroups go.
            if lost[EVERYONE] or (arm, question) in self.apart:
                lost[EVERYONE + 1 :] = False
            for place in np.flatnonzero(lost):
                subgroup = self.membership.subgroups[place]
                is_named = counts[place] >= MIN_PEOPLE and place not in self.few_people
                name = subgroup.group_value if is_named else ""
                self.hidden.add(Hidden(question, arm, subgroup.group_by, name))


def _by_column(series: list[Row], prepared: Prepared) -> list[list[Row]]:
    """Two questions from one column of the file have the same answers, and are judged as one."""
    arms = {arm: place for place, arm in enumerate(prepared.study.arms)}
    by_column = defaultdict(list)
    for row in sorted(series, key=lambda row: arms[row["arm"]]):
        measure = prepared.measures.get(row["question"])
        by_column[measure.column if measure else None].append(row)
    return list(by_column.values())


def _with_any_item(questions: set[str], everything: list[Row], prepared: Prepared) -> Units:
    """A scale's sum, taken from those of its items, leaves the answers of those who lack one."""
    scales = prepared.study.scales
    items = {item for name in questions & scales.keys() for item in scales[name].items}
    rows = (row for row in everything if row["question"] in items) if items else ()
    return reduce(or_, (row["asked"] for row in rows), 0)


def _agreed(decisions: list[Decision]) -> list[Decision]:
    """A figure is matched to its set by its count, so sets with the same count must all pass."""
    return [
        own._replace(shown=np.all([r.shown | (r.counts != own.counts) for r in decisions], axis=0))
        for own in decisions
    ]
