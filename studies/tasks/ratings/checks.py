"""Refuses designs that a ratings study cannot run, or would silently ignore."""

from collections.abc import Mapping, Sequence

from doxa.adapters.types import Reply
from doxa.errors import InputError
from doxa.studies.config import templates
from doxa.studies.config.schema import Study
from doxa.studies.config.variables import Measure
from doxa.studies.replies import TableReader
from doxa.studies.tasks.ratings.design import RatingsDesign
from doxa.studies.tasks.ratings.table_wording import PROMPT_NAMES, SYSTEM_NAMES


def check_study(
    study: Study, arms: Mapping[str, RatingsDesign], measures: Mapping[str, Measure]
) -> None:
    for name in ("labelled", "image"):
        if getattr(study.data, name):
            raise InputError(f"data.{name}: a ratings study has no use for this. Remove it.")
    for name, variable in study.variables.items():
        if variable.aliases:
            raise InputError(f"variables.{name}.aliases: a ratings study asks for no options.")
    persona = set(study.persona_variables)
    if not persona:
        raise InputError("design.persona: list the variables whose combinations are the cells.")
    for name in (name for crossed in study.design.groups for name in crossed):
        if name not in persona:
            raise InputError(
                f'design.groups: "{name}" is not in the persona, so it varies within a cell. '
                "Add it to design.persona."
            )
    for arm, design in arms.items():
        key = study.key_of(arm)
        _check_keys(design, key)
        for name in persona.intersection(design.ask):
            raise InputError(f'{key}.ask: "{name}" is in the persona too. Take it out of one.')
    _check_items([measures[name] for name in study.questions])


def _check_keys(design: RatingsDesign, key: str) -> None:
    if max(design.known) >= len(design.ask):
        raise InputError(
            f"{key}.known: showing {max(design.known)} of {len(design.ask)} ratings leaves none "
            f"to ask. The most is {len(design.ask) - 1}."
        )
    templates.check(design.system or "", f"{key}.system", [*design.persona, *SYSTEM_NAMES])
    templates.check(design.prompt or "", f"{key}.prompt", [*design.persona, *PROMPT_NAMES])
    if design.prompt and any(design.known) and "shown" not in templates.names_in(design.prompt):
        raise InputError(
            f"{key}.prompt: add {{{{ shown }}}}, or the model never sees the known ratings."
        )


def _check_items(items: Sequence[Measure]) -> None:
    reader = TableReader(items)
    for index, item in enumerate(items):
        if item.range is None or item.range[0] == item.range[1]:
            raise InputError(
                f"variables.{item.name}: a rating is a number on a scale. Give its ends, such as "
                "range = [0, 100], and no values or bands."
            )
        (answer,) = reader.read(Reply(f"{item.label},{item.range[1]:f}"), [index])
        if answer.status != "ok":
            raise InputError(
                f'variables.{item.name}.label: in a table, "{item.label}" cannot be told from '
                "another item or from a rating. Give it a short label of its own, on one line."
            )
