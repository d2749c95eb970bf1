"""The numbers that stand for a variable's options."""

import re
from collections.abc import Iterable, Sequence

from doxa.planning.bundle import Prepared
from doxa.studies.config.variables import Measure
from doxa.studies.data.readers.codes import canonical_codes
from doxa.studies.data.ticks import BOX

_CODE = re.compile(r"-?[0-9]{1,9}")
"""Stata labels only whole numbers, and none that is much longer."""
_BOOLEANS = {"false": "0", "true": "1"}


def option_codes(prepared: Prepared, measure: Measure) -> dict[str, int]:
    """The survey's own, if each option has one and only one. Otherwise they count from 1."""
    options = measure.options or ()
    if measure.made_of:
        return {option: BOX.index(option) for option in options}
    listed = prepared.study.variables[measure.name].values or {}
    in_file = prepared.audit.codes.get(measure.name, {})
    sources = (
        zip(canonical_codes(listed), listed.values(), strict=True),
        in_file.items(),
        zip(options, options, strict=True),  # such as a treatment that is 0 or 1
    )
    for pairs in sources:
        if codes := _one_each(options, pairs):
            return codes
    return {option: place for place, option in enumerate(options, 1)}


def _one_each(options: Sequence[str], pairs: Iterable[tuple[str, str]]) -> dict[str, int] | None:
    known = set(options)
    used = [(code, option) for code, option in pairs if option in known]
    numbers = ((_BOOLEANS.get(code.lower(), code), option) for code, option in used)
    codes = {option: int(code) for code, option in numbers if _CODE.fullmatch(code)}
    if len(used) == len(set(codes.values())) == len(options):
        return {option: codes[option] for option in options}
    return None
