"""The keys of a study file."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import (
    BeforeValidator,
    Discriminator,
    Field,
    SerializeAsAny,
    Tag,
    ValidationInfo,
    model_validator,
)

from doxa.adapters.models import GgufModel, HostedModel, RecordedModel
from doxa.settings import Settings
from doxa.studies.config.language import ENGLISH, Language
from doxa.studies.config.task_type import TaskType, task_type
from doxa.studies.config.variables import Variable

DEFAULT_TASK = "predict"
MODEL_KINDS: dict[str, type[Settings]] = {
    "gguf": GgufModel,
    "api": HostedModel,
    "recorded": RecordedModel,
}
"""Each kind of model, by the key that marks it."""


def _model_kind(table: Any) -> str | None:
    keys = table if isinstance(table, dict) else getattr(table, "model_fields_set", ())
    return next((kind for kind in MODEL_KINDS if kind in keys), None)


def listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Model = Annotated[
    Annotated[GgufModel, Tag("gguf")]
    | Annotated[HostedModel, Tag("api")]
    | Annotated[RecordedModel, Tag("recorded")],
    Discriminator(_model_kind),
]
Names = Annotated[tuple[str, ...], BeforeValidator(listed)]
Counts = Annotated[
    tuple[Annotated[int, Field(ge=0, le=100)], ...], BeforeValidator(listed), Field(min_length=1)
]
Labels = Literal["letters", "numbers", "words"]
Way = Literal["probabilities", "text", "distribution"]
"""A way of asking."""


class Data(Settings):
    path: str = ""
    """The survey file, relative to the study file. `margins` or `shares` can stand in for it."""
    sheet: str | None = None
    """One of a workbook's sheets, an R file's data frames or a zip's files, if it has several."""
    encoding: str | None = None
    """The text encoding, for a file in neither UTF-8 nor Windows-1252."""
    id: Names = ()
    """The column, or columns, that identify a respondent. Default: the row number."""
    join: Names = ()
    """Further files with a row for each respondent, whose columns are added by `id`. A name that is
    taken gets its file's before it, as in `wave2.vote`."""
    weight: str | None = None
    """The column of survey weights."""
    strata: str | None = None
    """The column of sampling strata."""
    cluster: str | None = None
    """The column of sampling clusters, which nest in strata."""
    choice_set: Names = ()
    """In a conjoint with a row for each profile, the columns that the profiles shown side by side
    share, such as the person and the task."""
    where: str | None = None
    """A SQL condition on the file's columns. Other rows are left out."""
    complete: Names = ()
    """Variables that a respondent must have. Other rows are left out."""
    sample: int | None = Field(None, ge=1)
    """Ask about this many units, drawn by the seed. A larger sample holds the smaller ones."""
    labelled: str | None = None
    """A SQL condition that marks a random subsample whose answers are known. The model then
    answers for everyone, and its estimates are corrected by that subsample."""
    retest: str | None = None
    """In a panel with a row for each wave, a SQL condition that marks the rows of the later
    answers. They are matched by `id`, and make the baseline `retest`."""
    image: str | None = None
    """The column of image files, relative to the data file. A folder, as `path`, is a table of
    its images with the one column `file`."""
    pattern: str | None = None
    """A regular expression for the images' file names. Each named group becomes a column, and
    an image whose name does not fit is left out."""
    margins: str | None = None
    """A table of the population's shares, with the columns `variable`, `value` and `share`. The
    survey's weights are raked to it. With no `path`, personas are drawn to match it."""
    size: int | None = Field(None, ge=1, le=1_000_000)
    """How many personas to draw from `margins`. Default: 1,000."""
    shares: str | None = None
    """A table of published results, with the columns `question`, `group_by`, `group_value`,
    `option` and `count`; or `share` and `base` in place of `count`. It gives the questions too."""
    columns: dict[str, str] = {}
    """The names that `shares` has for those columns, such as `{ group_value = "country" }`."""

    @property
    def file(self) -> str:
        """The file that the units come from."""
        return self.path or self.shares or self.margins or ""

    @model_validator(mode="after")
    def _check(self) -> Self:
        given = self.model_dump(exclude_defaults=True).keys()
        if not self.file:
            raise ValueError("path is required, unless there are margins or shares")
        if self.shares:
            for key in sorted(
                given - {"shares", "columns", "where", "sheet", "encoding", "sample"}
            ):
                raise ValueError(f"shares has no respondents, so {key} has no use. Remove it")
            return self
        if self.columns:
            raise ValueError("columns is for shares. A variable names its own with column")
        if self.retest and not self.id:
            raise ValueError("retest needs id, by which a person's two rows are matched")
        if self.path and self.size:
            raise ValueError("size is for margins with no path. To ask fewer people, set sample")
        for key in sorted(given - {"margins", "size", "sample"}) if not self.path else ():
            raise ValueError(f"{key} describes a survey file. Give its path, or remove {key}")
        return self


class Experiment(NamedTuple):
    """The keys of these names, for the code that all tasks share."""

    treatments: tuple[str, ...] = ()
    conjoint: bool = False
    profiles: tuple[str, ...] = ()
    tasks: int | None = None
    regress: tuple[str, ...] = ()


class Design(Settings):
    """The keys that every task has. Each task adds its own, in a subclass."""

    STUDY_WIDE: ClassVar[tuple[str, ...]] = (
        "groups",
        "shortcut_threshold",
        "tolerance",
        "precision",
        "baselines",
    )
    """The keys that no arm can override."""
    WORDING: ClassVar[tuple[str, ...]] = ()
    """The keys that `[vary]` may list."""

    persona: Names = ()
    """The variables that describe a unit to the model, in this order. An entry may also be a
    battery, a pattern with `*`, `"all others"`, or `!` and what to take out."""
    ask: Names = ()
    """The variables that the model is asked, listed in the same way."""
    groups: tuple[Names, ...] = ()
    """Subgroups to report. An inner list crosses variables. Default: those of the persona."""
    system: str | None = None
    """A template for the system message."""
    prompt: str | None = None
    """A template that replaces the task's own."""
    repeats: int = Field(1, ge=1, le=1000)
    """Draws per unit and question."""
    reask: int = Field(0, ge=0, le=20)
    """Further tries after an unusable reply."""
    examples: Counts = (0,)
    """How many other units to show with their true answers. Each count is run."""
    shortcut_threshold: float = Field(0.6, gt=0, le=1)
    """The Cramér's V from which a variable is a shortcut."""
    tolerance: float = Field(0.05, gt=0, lt=1)
    """The largest miss that still counts as a match, as a share: 0.05 is 5 points."""
    precision: float | None = Field(None, ge=0.001, lt=0.5)
    """Stop asking a subgroup once the model's shares less people's are known to this half-width:
    0.05 is 5 points either way. Default: ask everyone. Not for ratings."""
    baselines: Names | None = None
    """Default: all that fit the task."""

    def variables(self) -> dict[str, tuple[str, ...]]:
        """The keys that list variables, but for `groups`."""
        return {"persona": self.persona, "ask": self.ask}

    def steps(self) -> dict[str, tuple[str, ...]]:
        """The keys that name steps."""
        return {}

    def experiment(self) -> Experiment:
        return Experiment()

    def is_together(self) -> bool:
        """Whether a trial asks several of its questions."""
        return False

    def reading_model(self) -> str | None:
        return None

    def made_arms(self, variables: Mapping[str, Variable]) -> dict[str, Self]:
        """The arms that its keys stand for, besides those that the study file lists."""
        return {}

    def asks_again(self, variables: Mapping[str, Variable]) -> bool:
        """Whether it has a model write more than one reply to the very same prompt."""
        return self.reask > 0


def design_class(task: str) -> type[Design]:
    found: type[Design] = resolve_name(task_type(task).design)
    return found


def _as_task_design(keys: Any, info: ValidationInfo) -> Design:
    own = design_class(info.data.get("task", DEFAULT_TASK))
    if info.mode == "json":  # A stored study, in which Doxa 0.1.0 gave every task all the keys.
        keys = {key: value for key, value in keys.items() if key in own.model_fields}
    return own.model_validate(keys)


TaskDesign = Annotated[SerializeAsAny[Design], BeforeValidator(_as_task_design)]


def _varied(vary: Any) -> Any:
    if vary == "standard":
        return vary
    if not isinstance(vary, dict):
        raise ValueError('it should be "standard", or a table [vary]')
    for key, levels in vary.items():
        if not isinstance(levels, list) or len(levels) < 2:
            raise ValueError(f"{key} needs a list of two or more levels. One goes under [design]")
    return vary


class Step(Settings):
    prompt: str
    """A template. It may use the replies to earlier steps, by their names."""
    max_tokens: int = Field(200, ge=1)
    """Room for the visible reply."""


class ScaleKeys(Settings):
    items: Names
    """Questions that are numbers, are ordered or have two options. The score is their mean, with
    options counted from 1."""
    reverse: Names = ()
    """Those of the items that run the other way."""


class Study(Settings):
    name: str = Field(min_length=1, max_length=200)
    """The study's name in every result. Default: the file's name."""
    task: str = DEFAULT_TASK
    """What kind of study this is: `predict`, `ratings`, `images`, or a task that another
    package adds. A study with `data.shares` is `toplines`, and need not say so."""
    seed: int = 1
    """Seeds every random choice."""
    budget: float | None = Field(None, ge=0)
    """The most dollars that the study may spend, over all its edits."""
    corrections: str | None = None
    """A table of replies, each with the answer that you read in it. `doxa unread` writes one."""
    vary: Annotated[Literal["standard"] | dict[str, list[Any]], BeforeValidator(_varied)] = {}
    """Prompt variants: `"standard"`, or a table `[vary]` with a list of levels for keys of the
    design that word a prompt."""
    data: Data
    variables: dict[str, Variable]
    design: TaskDesign
    arms: dict[str, TaskDesign] = {}
    """In a loaded study each arm is a whole design, and there is at least one."""
    scales: dict[str, ScaleKeys] = {}
    steps: dict[str, Step] = {}
    language: Language = ENGLISH
    models: dict[str, Model] = {}

    @property
    def has_blocks(self) -> bool:
        """Whether some variable stands for many columns."""
        return any(variable.columns for variable in self.variables.values())

    @property
    def questions(self) -> list[str]:
        """The variables that any arm asks, each once, in the order of the study file."""
        return list(dict.fromkeys(name for arm in self.arms.values() for name in arm.ask))

    @property
    def persona_variables(self) -> list[str]:
        """Those that any arm's persona has, likewise."""
        return list(dict.fromkeys(name for arm in self.arms.values() for name in arm.persona))

    @property
    def reader(self) -> str | None:
        """The model that reads the replies that the rules cannot."""
        return self.design.reading_model()

    @property
    def studied(self) -> list[str]:
        """The models that are asked the questions."""
        return [name for name in self.models if name != self.reader] or list(self.models)

    @property
    def is_all_recorded(self) -> bool:
        """Whether it has models, and none of them needs a prompt."""
        models = [self.models[name] for name in self.studied]
        return bool(models) and all(isinstance(model, RecordedModel) for model in models)

    def key_of(self, arm: str) -> str:
        """Where the study file gives this arm's design, for an error to name."""
        return "design" if self.arms[arm] == self.design else f"arms.{arm}"

    @property
    def type(self) -> TaskType:
        return task_type(self.task)
