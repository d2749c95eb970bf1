"""A variable as a study declares it, and as it stands once the data file has been read."""

from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, model_validator

from doxa.errors import InputError, suggest
from doxa.settings import Settings
from doxa.studies.config.language import Phrases
from doxa.studies.config.stimulus import Shows, Stimulus


def _own_codes(values: Any) -> Any:
    if not isinstance(values, list):
        return values
    return {str(label): label for label in values}


def _one_or_several(texts: Any) -> Any:
    """A list of one is that wording, and makes no variants."""
    if not isinstance(texts, list | tuple):
        return texts
    if not texts or not all(isinstance(text, str) and text.strip() for text in texts):
        raise ValueError("a list of wordings needs texts in quotes")
    return texts[0] if len(texts) == 1 else tuple(texts)


def _each(texts: str | tuple[str, ...] | None) -> tuple[str, ...]:
    return (texts,) if isinstance(texts, str) else texts or ()


Wordings = Annotated[str | tuple[str, ...] | None, BeforeValidator(_one_or_several)]


ITEM, COLUMN_NAME = "{item}", "{column}"
"""In a battery's keys, stand for each item's words and for its column."""


def _listed_or_table(columns: Any) -> Any:
    if not columns and columns not in ([], ()):  # The default comes back as either.
        raise ValueError("name some columns")
    return [columns] if isinstance(columns, str) else columns


class Variable(Settings):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    column: str | None = None
    """Its column in the data file. Default: the variable's name."""
    columns: Annotated[tuple[str, ...] | dict[str, str], BeforeValidator(_listed_or_table)] = ()
    """Makes it a battery, with a variable for each of these columns; or, with `several`, gives a
    column for each box. Names and patterns with `*`, or a table of each column and its words.
    `{item}` in `question` and `says` is where those words go."""
    several: bool = False
    """Any number of its options may be ticked. Each is then scored as a question of its own."""
    ticked: tuple[float | str, ...] = ()
    """With a column for each box, the codes that are a tick. Default: 1, yes and the like."""
    retest: str | None = None
    """The column of people's answers when they were asked again, which make the baseline `retest`.
    With `columns`, `{column}` stands for each one's name."""
    label: str | None = None
    """Its name in a ratings table and in reports."""
    values: Annotated[dict[str, str] | None, BeforeValidator(_own_codes)] = None
    """Codes and their labels. Codes not listed are missing, and codes may share a label.
    In a list, each label is its own code. Default: the file's value labels."""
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
    says: Wordings = None
    """Its sentence in a persona, with `{}` for the value. A list makes variants."""
    question: Wordings = None
    """How it is asked. `{{ NAME }}` stands for the respondent's value of a variable, or for what a
    treatment shows. A list makes variants."""
    shows: Shows = {}
    """For a treatment, what each value shows: a text, `{ file = "..." }` or `{ image = "..." }`.
    The first value is the reference."""
    aliases: dict[str, Phrases] = {}
    """Options, each with a list of its other names in replies. `*` is the rest of a word."""
    short: dict[str, str] = {}
    """Values, each with a short name for the verdict and the figures. No prompt has these."""
    topic: str | None = None
    """A persona never shows a variable that has the question's topic."""
    mutability: Literal["low", "high"] | None = None
    """Whether it changes easily, for `settings`."""
    new: bool = False
    """Nobody has answered it, so it has no column. The model's answers become a forecast."""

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
        if any("{}" not in says for says in _each(self.says)):
            raise ValueError("says needs {} where the value goes")
        if self.new:
            self._check_new()
        self._check_questionnaire()
        return self

    def _check_questionnaire(self) -> None:
        if self.columns and self.column:
            raise ValueError("give column or columns, but not both")
        if self.ticked and not (self.several and self.columns):
            raise ValueError("ticked is for several = true with a column for each box")
        if self.retest and self.quantiles:
            raise ValueError("a retest cannot be cut at the same quantiles. Give bands")
        if self.retest and self.columns and COLUMN_NAME not in self.retest:
            raise ValueError(f'each column needs its own retest, as in "{COLUMN_NAME}_again"')
        if self.several:
            unfit = ("range", "bands", "quantiles", "recode", "ordered", "shows")
            for key in (*unfit, *(["values"] if self.columns else [])):
                if getattr(self, key):
                    raise ValueError(f"with several = true, leave out {key}")
        elif self.columns and any(ITEM not in says for says in _each(self.says)):
            raise ValueError(f"a battery's says needs {ITEM}, where each item's words go")

    def _check_new(self) -> None:
        if not (self.values or self.bands or self.range or self.shows):
            raise ValueError("a new question needs values, or a range if it is a number")
        for key in ("column", "missing", "recode", "quantiles", "retest"):
            if getattr(self, key):
                raise ValueError(f"a new question is in no data file, so leave out {key}")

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
    new: bool = False
    shows: dict[str, Stimulus] = {}
    """For a treatment, by option."""
    several: bool = False
    made_of: tuple[str, ...] = ()
    """If it is scored and never asked: a scale's items, or the question that it is a box of."""

    @classmethod
    def of(
        cls,
        name: str,
        variable: Variable,
        options: tuple[str, ...] | None,
        column: str | None = None,
        label: str | None = None,
    ) -> Self:
        """`column` and `label` are the data file's, if it has the variable."""
        for value in variable.short:
            if value not in (options or ()):
                hint = suggest(value, options) if options else "A number has no named values."
                raise InputError(f'variables.{name}.short: "{value}" is not a value. {hint}')
        return cls(
            name=name,
            column=column or name,
            label=variable.label or label or name,
            options=options,
            ordered=bool(variable.ordered or variable.bands or variable.quantiles),
            range=variable.range if options is None else None,
            says=next(iter(_each(variable.says)), None),
            question=next(iter(_each(variable.question)), None),
            **variable.model_dump(include={"topic", "mutability", "new", "several"}),
        )

    @property
    def drawn_as(self) -> str:
        """The name that its draws go by, so that renaming it changes no prompt."""
        return self.first_name or self.name
