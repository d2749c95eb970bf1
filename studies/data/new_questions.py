"""Questions that nobody has answered: their options come from the study file alone."""

import polars as pl

from doxa.errors import InputError
from doxa.studies.config.schema import Study
from doxa.studies.config.variables import Variable


def declared_options(variable: Variable) -> tuple[str, ...] | None:
    labels = variable.values.values() if variable.values else variable.bands or variable.shows
    return tuple(dict.fromkeys(labels)) if labels else None


def no_answers(variable: Variable) -> pl.Expr:
    """Its column of `Survey.rows`."""
    return pl.lit(None, pl.String if declared_options(variable) else pl.Float64)


def check_new(study: Study) -> None:
    """Nothing can be shown, matched or split by an answer that nobody gave."""
    new = {name for name, variable in study.variables.items() if variable.new}
    if new and not study.type.forecasts:
        raise InputError(
            f'variables.{min(new)}.new: a study with task = "{study.task}" needs the true answer '
            "to each question."
        )
    uses = [("data.complete", study.data.complete)]
    uses += [("design.groups", names) for names in study.design.groups]
    for arm, design in study.arms.items():
        key, listed = study.key_of(arm), design.variables()
        uses += [
            (f"{key}.{field}", listed[field]) for field in ("persona", "match") if field in listed
        ]
        for name in sorted(new.intersection(design.ask)) if any(design.examples) else ():
            raise InputError(
                f'{key}.examples: "{name}" is new, so there are no answers to show as examples. '
                "Ask it in an arm without them."
            )
    for key, names in uses:
        for name in sorted(new.intersection(names)):
            raise InputError(f'{key}: "{name}" is a new question, so nobody has a value of it.')
