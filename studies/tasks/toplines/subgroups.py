"""The units of a study of published results: one for each subgroup, and one for everyone."""

from pathlib import Path
from typing import Any

import orjson
import polars as pl

from doxa.errors import InputError, blaming
from doxa.studies.config.schema import Study
from doxa.studies.config.variables import Measure, Variable
from doxa.studies.data import sampling
from doxa.studies.data.new_questions import declared_options, no_answers
from doxa.studies.data.published import EVERYONE, PublishedTable, Result, Subgroup, read_published
from doxa.studies.data.survey import LABELLED, UNIT, WEIGHT, Audit, Survey
from doxa.text import count

RESULTS = "_results"
"""JSON: for each question that the unit answered, its `people` by option, and its `codes`."""


def load_subgroups(study: Study, base: Path) -> Survey:
    with blaming("data.shares"):
        published = read_published(study.data, base)
    variables, groupings = study.variables, _groupings(study, published)
    relabelled = {own: _relabelled(own, study, groupings) for own in published.subgroups}
    # Values that share a label make one subgroup, or one option.
    results: dict[Subgroup, dict[str, Any]] = {EVERYONE: {}}
    missing: dict[str, dict[str, int]] = {}
    for name, question in published.questions.items():
        for subgroup, result in question.results.items() if name in variables else ():
            if unit := relabelled[subgroup]:
                own = results.setdefault(unit, {})
                _add(own, name, variables[name], result)
                for option in result.people.keys() - (variables[name].values or {}):
                    lost = missing.setdefault(name, {})
                    lost[option] = lost.get(option, 0) + 1
    units = [unit for unit, own in results.items() if own or unit == EVERYONE]
    rows = pl.DataFrame(
        {
            UNIT: ["all" if unit == EVERYONE else "-".join(unit) for unit in units],
            RESULTS: [orjson.dumps(results[unit]).decode() for unit in units],
        }
    )
    for twice in rows[UNIT].filter(rows[UNIT].is_duplicated()):
        raise InputError(f'data.shares: two subgroups would both be "{twice}". Rename one.')
    rows = rows.hstack(sampling.design(len(rows), None, None)).with_columns(
        pl.lit(1.0).alias(WEIGHT),
        pl.lit(None, pl.Boolean).alias(LABELLED),
        *(
            pl.Series(name, [value if by == name else None for by, value in units], pl.String)
            if name in published.groupings
            else no_answers(variable).alias(name)
            for name, variable in variables.items()
        ),
    )
    answered = {name for own in results.values() for name in own if own[name]["people"]}
    table, left_out = published.table, published.table.rows_read - published.rows_kept
    whom = ["everyone"] * bool(results[EVERYONE])
    whom += [count(len(units) - 1, "subgroup")] * (len(units) > 1)
    audit = Audit(
        sha256=table.sha256(),
        rows_read=table.rows_read,
        dropped={"do not meet data.where": left_out} if left_out else {},
        missing={name: dict(sorted(lost.items())) for name, lost in missing.items()},
        bad_images={},
        readings=table.source.decisions(),
        origin=f"The truth is the published results in {table.name}: "
        f"{count(len(answered), 'question')}{' for ' * bool(whom)}{' and '.join(whom)}.",
    )
    measures = {name: Measure.of(name, v, declared_options(v)) for name, v in variables.items()}
    # Pooled intervals are over questions, so those are the design's clusters.
    design = {"stratum": [0], "clusters": [max(len(answered), 1)]}
    return Survey(rows, pl.DataFrame(design, dict.fromkeys(design, pl.Int32)), measures, audit)


def _groupings(study: Study, published: PublishedTable) -> list[str]:
    """Those whose subgroups are asked."""
    for names in study.design.groups:
        if len(names) != 1 or names[0] not in published.groupings:
            raise InputError(
                f"design.groups: {published.table.name} has no group_by {' x '.join(names)}, and "
                "subgroups cannot be made from a table of results."
            )
    return [name for (name,) in study.design.groups] or list(published.groupings)


def _relabelled(subgroup: Subgroup, study: Study, groupings: list[str]) -> Subgroup | None:
    """None if the study leaves it out."""
    if subgroup == EVERYONE:
        return subgroup
    label = (study.variables[subgroup.group_by].values or {}).get(subgroup.group_value)
    return Subgroup(subgroup.group_by, label) if label and subgroup.group_by in groupings else None


def _add(results: dict[str, Any], name: str, variable: Variable, result: Result) -> None:
    """A question that the study calls new is held out: the table's answers to it go unused."""
    labels = variable.values or {}
    codes = {code: labels[option] for code, option in result.codes.items() if option in labels}
    people = {option: n for option, n in result.people.items() if option in labels and n}
    if people:
        own = results.setdefault(name, {"people": {}, "codes": {}})
        own["codes"] |= codes
        for option, number in people.items() if not variable.new else ():
            own["people"][labels[option]] = own["people"].get(labels[option], 0) + number
