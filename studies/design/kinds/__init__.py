"""Kinds of question. Each file has one kind's prompt, reader and truth."""

from doxa.studies.config.variables import Measure
from doxa.studies.design.kinds.category import Category
from doxa.studies.design.kinds.kind import Kind
from doxa.studies.design.kinds.numeric import Numeric
from doxa.studies.design.kinds.scale import Scale
from doxa.studies.design.kinds.selection import Selection


def kind_of(measure: Measure) -> Kind:
    if measure.options is None:
        return Numeric(measure)
    if measure.several:
        return Selection(measure)
    return Scale(measure) if measure.ordered else Category(measure)
