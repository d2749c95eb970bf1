"""Arms that Doxa makes for a study: from its variables' mutability, and without its shortcuts."""

from collections.abc import Iterator

from doxa.errors import InputError
from doxa.studies.config.schema import Design, Setting, Study
from doxa.studies.design.task import Shortcuts


def with_settings(study: Study, *, named: bool) -> Study:
    """Add the arms of `design.settings`. `named` says whether the file lists arms of its own."""
    arms = dict(study.arms)
    if study.design.settings and not named and not study.design.ask:
        arms = {}
    for setting in study.design.settings:
        for name, persona, ask in _arms_of(setting, study):
            persona, ask = _one_per_column(study, persona, False), _one_per_column(study, ask, True)
            if not persona or not ask:
                raise InputError(
                    f"design.settings: {name} has nothing to {'ask' if persona else 'show'}. Give "
                    'variables mutability = "low" or "high", and the high ones two or more topics.'
                )
            arms.setdefault(name, study.design.model_copy(update={"persona": persona, "ask": ask}))
    for name, design in arms.items():
        if not design.ask:
            raise InputError(f'design.ask: arm "{name}" asks nothing. List the variables to ask.')
    return study.model_copy(update={"arms": arms})


def with_shortcuts_compared(study: Study, shortcuts: Shortcuts) -> Study:
    """After each arm that has `shortcuts = "compare"` and shows one, add the arm without them."""
    arms: dict[str, Design] = {}
    for name, design in study.arms.items():
        arms[name] = design
        shown = any(set(shortcuts.get(ask, ())) & set(design.persona) for ask in design.ask)
        if design.shortcuts == "compare" and shown:
            twin = "no_shortcuts" if name == "main" else f"{name}_no_shortcuts"
            arms.setdefault(twin, design.model_copy(update={"shortcuts": "drop"}))
    return study.model_copy(update={"arms": arms})


def _one_per_column(study: Study, names: tuple[str, ...], as_classes: bool) -> tuple[str, ...]:
    """A column that is both a number and classes is shown as the one and asked as the other."""
    chosen: dict[str, str] = {}
    for name in names:
        variable = study.variables[name]
        column = (variable.column or name).casefold()
        if column not in chosen or bool(variable.bands or variable.quantiles) == as_classes:
            chosen[column] = name
    return tuple(chosen.values())


def _arms_of(
    setting: Setting, study: Study
) -> Iterator[tuple[str, tuple[str, ...], tuple[str, ...]]]:
    low, high = (
        tuple(name for name, variable in study.variables.items() if variable.mutability == level)
        for level in ("low", "high")
    )
    if setting == "low2high":
        yield setting, low, high
    elif setting == "high2low" or not high:
        yield setting, high, low
    else:
        topics = {name: study.variables[name].topic or name for name in high}
        for topic in dict.fromkeys(topics.values()):
            yield (
                f"{setting}:{topic}",
                tuple(name for name in high if topics[name] == topic),
                tuple(name for name in high if topics[name] != topic),
            )
