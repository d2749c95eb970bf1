"""Kinds of question. Each file has one kind's prompt, reader and truth."""

from doxa.studies.config.variables import Measure
from doxa.studies.design.kinds.category import Category
from doxa.studies.design.kinds.kind import Kind
from doxa.studies.design.kinds.numeric import Numeric
from doxa.studies.design.kinds.scale import Scale


def kind_of(measure: Measure) -> Kind:
    if measure.options is None:
        return Numeric(measure)
    return Scale(measure) if measure.ordered else Category(measure)
