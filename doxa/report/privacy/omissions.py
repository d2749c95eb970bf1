"""What a report says of all that it keeps back."""

from collections.abc import Iterator

import polars as pl

from doxa.report.privacy.public_copy import PublicCopy
from doxa.report.privacy.rare_values import RareValues
from doxa.report.privacy.row_rules import STEPS
from doxa.report.privacy.subtraction import MIN_PEOPLE
from doxa.text import count
from doxa.verdict.parts import Results, grouped, listed

FEW = f"fewer than {MIN_PEOPLE} people"
PROMISE = (
    f"No figure in this report is someone's own answer: none rests on {FEW}, and subtracting the "
    "subgroups that are shown leaves no group that small. Values that so few have are pooled, and "
    "the sample prompt is made up."
)
NO_RESPONDENTS = (
    "This study holds nobody's own answers, and its data are taken to be public. A published "
    f"result that rests on {FEW} is not shown by itself."
)


def omissions(private: Results, public: PublicCopy, rare: RareValues) -> list[str]:
    """Sentences, of which a study with no small groups has none."""
    asked = set(public.prepared.study.questions)
    published = Results(public, private.status)
    said = [
        *_subgroups(published, public),
        *_flags(private, published),
        *_arms(public),
        *_scorecard(private, published, public),
        *_associations(private, published),
        *_forecasts(private, published),
        *_effects(private, published),
    ]
    if questions := sorted(public.groups.recounted):
        said.append(
            f"On {listed(questions)}, some figures lack a few people, for want of a usable answer. "
            "So that no count says who they are, a subgroup's n may be off by up to "
            f"{MIN_PEOPLE - 1}."
        )
    if pooled := [n for n in rare.rare if rare.unnamed(n) or (rare.rare[n] and n in asked)]:
        said.append(f"Values that {FEW} have are pooled, in {listed(pooled)}.")
    covered = [name for name in pooled if name in asked and rare.cover(name)]
    if covered and public.groupings:
        said.append(
            f"Subgroups' shares of {listed(covered)} lack the pool and the least common option."
        )
    return said


def _subgroups(published: Results, public: PublicCopy) -> Iterator[str]:
    rows = [hidden._asdict() for hidden in sorted(public.groups.hidden)]
    for (group_by,), own in grouped(rows, "group_by").items():
        where = ""
        if not published.task.pooled:
            where = f" for {listed(row['question'] for row in own)}"
        if len(arms := grouped(own, "arm")) < len(public.prepared.study.arms):
            where += f" in arm {listed(arm for (arm,) in arms)}"
        if group_by == "all":
            yield f"Figures that rest on {FEW} are kept back{where}."
            continue
        values = [row["group_value"] for row in own]
        which = [] if all(values) else ["those that are too small"]
        shown = (published.shown(group_by, public.subgroup_name(group_by, v)) for v in values if v)
        if names := [f'"{name}"' for name in shown]:
            which.append(f"{listed(names)}, from which a smaller group could be worked out")
        yield f"Subgroups by {group_by} are kept back{where}: {'; and '.join(which)}."


def _scorecard(private: Results, published: Results, public: PublicCopy) -> Iterator[str]:
    query = """select model, condition, arm from scorecard
        where run = $run and question = 'all' and aspect = 'overall' order by all"""
    shown = published.rows(query)
    if lost := [private.subject(row) for row in private.rows(query) if row not in shown]:
        yield f"There is no card or rank for {listed(lost)}, as it would rest on those figures."
    coarse = public.steps.join(pl.DataFrame(published.arrow(query)), on=["model", "condition"])
    if (step := max(coarse["step"], default=0)) > STEPS[0]:
        yield (
            "The verdict's gaps, spread and error take in subgroups that are kept back, so they "
            f"are rounded, to steps of up to {100 * step:g} points and more for ratios. Grades and "
            "ranks are exact."
        )


def _arms(public: PublicCopy) -> Iterator[str]:
    rows = [{"arm": arm, "question": question} for arm, question in sorted(public.groups.apart)]
    scales = public.prepared.study.scales
    for (arm,), own in grouped(rows, "arm").items():
        or_items = ", or a scale from its items" * any(row["question"] in scales for row in own)
        yield (
            f"On {listed(row['question'] for row in own)}, arm {arm} has at most its models' "
            f"overall scores. Its other figures would give away {FEW}, by whom it differs from "
            f"the other arms{or_items}."
        )
    pairs = sorted(pair for pair, may in public.groups.pairs.items() if not may)
    if names := [f"{arm} with {other} on {asked}" for arm, other, asked in pairs if arm < other]:
        yield f"Some arms are not compared, as that could give away {FEW}: {listed(names)}."


def _flags(private: Results, published: Results) -> Iterator[str]:
    """Without this, the verdict could say that a model fails for no subgroup when it does."""
    query = "select model from failures where run = $run and flagged order by model"
    shown = grouped(published.rows(query), "model")
    for key, flags in grouped(private.rows(query), "model").items():
        if lost := len(flags) - len(shown.get(key, ())):
            yield (
                "The verdict speaks only of the subgroups that are shown. Among the others, "
                f"{flags[0]['model']} has {count(lost, 'flag')} for failing more than it does "
                "overall."
            )


def _lost(private: Results, published: Results, query: str) -> int:
    return len(private.rows(query)) - len(published.rows(query))


def _forecasts(private: Results, published: Results) -> Iterator[str]:
    query = "select distinct model, condition, question, group_by, group_value from forecasts"
    query += " where run = $run"
    if lost := _lost(private, published, query):
        yield (
            f"The report lacks {count(lost, 'forecast')}, as the group has {FEW}, or a range "
            "would give back a figure that is kept back."
        )


def _effects(private: Results, published: Results) -> Iterator[str]:
    query = "select distinct question, option, treatment, level, group_by, group_value from effects"
    query += " where run = $run and headline"
    if lost := _lost(private, published, query):
        yield f"The report lacks {count(lost, 'effect')}, which could give away {FEW}."
    query = "select distinct formula from coefficients where run = $run order by all"
    shown = published.rows(query)
    if formulas := [f'"{row["formula"]}"' for row in private.rows(query) if row not in shown]:
        yield (
            f"The coefficients of {listed(formulas)} are kept back, as they could give away {FEW}. "
            "Merge the values that few have."
        )


def _associations(private: Results, published: Results) -> Iterator[str]:
    if private.task.truth != "answer":
        return
    query = "select a, b from associations where run = $run and a < b and cramers_v is not null"
    if lost := _lost(private, published, query):
        yield f"Cramér's V is kept back for {count(lost, 'pair')} of variables."
    query = "select distinct variable, question from shortcuts where run = $run order by all"
    warned = published.rows(query)
    for row in private.rows(query):
        if row not in warned:
            yield f"One is a shortcut: {row['variable']} nearly gives away {row['question']}."
