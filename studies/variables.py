"""A variable as a study declares it, and as it stands once the data file has been read."""

from typing import Literal

from doxa.adapters.settings import Table


class Variable(Table):
    column: str | None = None
    """Its column in the data file. Default: the variable's name."""
    label: str | None = None
    """Its name in a ratings table and in reports."""
    values: dict[str, str] | None = None
    """Codes and their labels. Codes not listed are missing, and codes may share a label.
    Default: the file's value labels."""
    range: tuple[float, float] | None = None
    """Makes it a number. Anything outside is missing."""
    missing: tuple[float | str, ...] = ()
    """Codes to treat as missing. Applied first."""
    recode: dict[str, float | str] = {}
    """Codes to replace. Applied second."""
    bands: dict[str, tuple[float, float]] | None = None
    """Ordered classes of a number, each with its lowest and highest value."""
    quantiles: tuple[float, ...] | None = None
    """Cuts a number into ordered classes at these shares."""
    ordered: bool = False
    """The values form a scale, in the order listed."""
    says: str | None = None
    """Its sentence in a persona, with `{}` for the value."""
    question: str | None = None
    """How it is asked."""
    topic: str | None = None
    """A persona never shows a variable that has the question's topic."""
    mutability: Literal["low", "high"] | None = None
    """Whether it changes easily, for `settings`."""


class Measure(Table):
    """A variable with all that the file adds to it: a class if it has options, else a number."""

    name: str
    column: str
    label: str
    options: tuple[str, ...] | None
    ordered: bool
    range: tuple[float, float] | None
    says: str | None
    question: str | None
    topic: str | None
    mutability: Literal["low", "high"] | None
