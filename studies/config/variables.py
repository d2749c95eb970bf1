"""A variable as a study declares it, and as it stands once the data file has been read."""

from itertools import pairwise
from typing import Literal, Self

from pydantic import ConfigDict, model_validator

from doxa.settings import Settings
from doxa.studies.config.language import Phrases


class Variable(Settings):
    model_config = ConfigDict(coerce_numbers_to_str=True)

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
    """Cuts a number into ordered classes at these shares of the weighted rows that are kept.
    `values` may name the classes, from 1 up."""
    ordered: bool = False
    """The values form a scale, in the order listed."""
    says: str | None = None
    """Its sentence in a persona, with `{}` for the value."""
    question: str | None = None
    """How it is asked."""
    aliases: dict[str, Phrases] = {}
    """Options, each with a list of its other names in replies. `*` is the rest of a word."""
    short: dict[str, str] = {}
    """Values, each with a short name for the verdict and the figures. No prompt has these."""
    topic: str | None = None
    """A persona never shows a variable that has the question's topic."""
    mutability: Literal["low", "high"] | None = None
    """Whether it changes easily, for `settings`."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name, (low, high) in ({"range": self.range or (0, 0)} | (self.bands or {})).items():
            if low > high:
                raise ValueError(f"give the lowest number of {name} first, not {low:g}")
        if any(key is not None and not key for key in (self.values, self.bands, self.quantiles)):
            raise ValueError("values, bands and quantiles cannot be empty")
        if any(not label.strip() for label in (*(self.values or {}).values(), *(self.bands or ()))):
            raise ValueError("each class needs a label")
        if self.bands and (self.values or self.quantiles):
            raise ValueError("bands make the classes, so leave out values and quantiles")
        if self.quantiles:
            self._check_quantiles(self.quantiles)
        elif self.values and self.range:
            raise ValueError("give values for a class or range for a number, but not both")
        if self.says is not None and "{}" not in self.says:
            raise ValueError("says needs {} where the value goes")
        return self

    def _check_quantiles(self, shares: tuple[float, ...]) -> None:
        if any(low >= high for low, high in pairwise((0, *shares, 1))):
            raise ValueError("quantiles are rising shares between 0 and 1, such as [0.35, 0.65]")
        if self.values and list(self.values) != [str(n + 1) for n in range(len(shares) + 1)]:
            raise ValueError(f"values must name the quantile classes 1 to {len(shares) + 1}")


class Measure(Settings):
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
    first_name: str | None = None
    """Its name in the study's first run, if it has been renamed since."""

    @property
    def drawn_as(self) -> str:
        """The name that its draws go by, so that renaming it changes no prompt."""
        return self.first_name or self.name
