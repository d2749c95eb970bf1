"""Lists of variables as a study file may write them: with batteries, patterns and "all others"."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from doxa.errors import InputError, blaming, suggest
from doxa.studies.config.schema import Design, Study

ALL_OTHERS = "all others"
WITHOUT = "!"
"""Before a name or a pattern, takes it out of the list."""

Batteries = Mapping[str, Sequence[str]]
"""The items of each."""


def matching(pattern: str, names: Iterable[str]) -> list[str]:
    """`*` is any text, and nothing else is special: columns are named "Q5[1]" and "Why?"."""
    parts = pattern.casefold().split("*")
    if len(parts) == 1:
        return [name for name in names if name.casefold() == parts[0]]
    # Each part is taken at its first place and never tried again, which keeps matching linear.
    middle = "".join(f"(?>.*?{re.escape(part)})" for part in parts[1:-1])
    whole = re.compile(f"{re.escape(parts[0])}{middle}.*{re.escape(parts[-1])}", re.DOTALL)
    return [name for name in names if whole.fullmatch(name.casefold())]


def spelt_out(study: Study, batteries: Batteries) -> Study:
    """With every list naming single variables."""
    lists = _Lists(study, batteries)
    design = lists.design(study.design, "design")
    arms = {name: lists.design(own, study.key_of(name)) for name, own in study.arms.items()}
    scales = {}
    for name, scale in study.scales.items():
        keys = {key: lists.names(f"scales.{name}.{key}", names) for key, names in scale}
        scales[name] = scale.model_copy(update=keys)
    complete = lists.names("data.complete", study.data.complete)
    data = study.data.model_copy(update={"complete": complete})
    return study.model_copy(update={"design": design, "arms": arms, "scales": scales, "data": data})


class _Lists:
    def __init__(self, study: Study, batteries: Batteries) -> None:
        self._variables, self._batteries = study.variables, batteries
        self._treatments = set(study.design.experiment().treatments)

    def design(self, design: Design, key: str) -> Design:
        if ALL_OTHERS in design.persona and ALL_OTHERS in design.ask:
            raise InputError(f'{key}: only one of persona and ask can be "{ALL_OTHERS}".')
        unanswered = {name for name, variable in self._variables.items() if variable.new}
        ask = self.names(f"{key}.ask", design.ask, self._treatments)
        # A battery is held out whole, as its other items would give away the one that is asked.
        topics = {self._variables[name].topic for name in ask if name in self._variables} - {None}
        held_out = {*ask, *(n for n, v in self._variables.items() if v.topic in topics)}
        unfit = self._treatments | unanswered
        persona = self.names(f"{key}.persona", design.persona, unfit, held_out)
        if ALL_OTHERS in design.ask:
            grouped = (name for names in design.groups for name in names)
            ask = self.names(f"{key}.ask", design.ask, self._treatments, {*persona, *grouped})
        # A list within `groups` crosses its variables, and a pattern stands for each on its own.
        groups: list[tuple[str, ...]] = []
        for names in design.groups:
            found = self.names(f"{key}.groups", names, unfit)
            groups += [(name,) for name in found] if len(names) == 1 else [found]
        changed = {"persona": persona, "ask": ask, "groups": tuple(groups)}
        return design.model_copy(
            update={field: new for field, new in changed.items() if new != getattr(design, field)}
        )

    def names(
        self,
        key: str,
        listed: Sequence[str],
        unfit: Collection[str] = (),
        taken: Collection[str] | None = None,
    ) -> tuple[str, ...]:
        """No pattern finds the `unfit`, and "all others" are those that are not `taken` either.

        A plain name passes as it is, for the checks that follow to find fault with.
        """
        names: list[str] = []
        for entry in listed:
            with blaming(key):
                if entry in self._variables:
                    names.append(entry)
                elif entry.startswith(WITHOUT):
                    gone = self._found(entry.removeprefix(WITHOUT))
                    names = [name for name in names if name not in gone]
                elif entry == ALL_OTHERS or "*" in entry or entry in self._batteries:
                    found = self._others(taken) if entry == ALL_OTHERS else self._found(entry)
                    skipped = {*names, *listed, *(() if entry in self._batteries else unfit)}
                    names += [name for name in found if name not in skipped]
                else:
                    names.append(entry)
        return tuple(names)

    def _others(self, taken: Collection[str] | None) -> list[str]:
        return [name for name in self._variables if name not in (taken or ())]

    def _found(self, entry: str) -> list[str]:
        if entry in self._batteries:
            return list(self._batteries[entry])
        found = matching(entry, self._variables)
        found += [
            item for name in matching(entry, self._batteries) for item in self._batteries[name]
        ]
        if not found:
            hint = suggest(entry, [*self._batteries, *self._variables])
            raise InputError(f'no variable fits "{entry}". {hint}')
        return list(dict.fromkeys(found))
