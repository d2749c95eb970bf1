"""The keys of a study file."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, Discriminator, Field, Tag

from doxa import plugins
from doxa.adapters.models import GgufModel, HostedModel, RecordedModel
from doxa.settings import Settings
from doxa.studies.config.language import ENGLISH, Language
from doxa.studies.config.variables import Variable

if TYPE_CHECKING:
    from doxa.studies.design.task import Task

MODEL_KINDS: dict[str, type[Settings]] = {
    "gguf": GgufModel,
    "api": HostedModel,
    "recorded": RecordedModel,
}
"""Each kind of model, by the key that marks it."""


def _model_kind(table: Any) -> str | None:
    keys = table if isinstance(table, dict) else getattr(table, "model_fields_set", ())
    return next((kind for kind in MODEL_KINDS if kind in keys), None)


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Model = Annotated[
    Annotated[GgufModel, Tag("gguf")]
    | Annotated[HostedModel, Tag("api")]
    | Annotated[RecordedModel, Tag("recorded")],
    Discriminator(_model_kind),
]
Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]
Grid = Annotated[
    tuple[Annotated[int, Field(ge=0, le=100)], ...], BeforeValidator(_listed), Field(min_length=1)
]
Labels = Literal["letters", "numbers", "words"]
Setting = Literal["low2high", "high2low", "high2high"]


class Data(Settings):
    path: str
    """The survey file, relative to the study file."""
    sheet: str | None = None
    """One of a workbook's sheets, an R file's data frames or a zip's files, if it has several."""
    encoding: str | None = None
    """The text encoding, for a file in neither UTF-8 nor Windows-1252."""
    id: Names = ()
    """The column, or columns, that identify a respondent. Default: the row number."""
    weight: str | None = None
    """The column of survey weights."""
    strata: str | None = None
    """The column of sampling strata."""
    cluster: str | None = None
    """The column of sampling clusters, which nest in strata."""
    where: str | None = None
    """A SQL condition on the file's columns. Other rows are left out."""
    complete: Names = ()
    """Variables that a respondent must have. Other rows are left out."""
    sample: int | None = Field(None, ge=1)
    """Ask about this many units, drawn by the seed. A larger sample holds the smaller ones."""
    labelled: str | None = None
    """A SQL condition that marks a random subsample whose answers are known. The model then
    answers for everyone, and its estimates are corrected by that subsample."""
    image: str | None = None
    """The column of image files, relative to the data file. A folder, as `path`, is a table of
    its images with the one column `file`."""
    pattern: str | None = None
    """A regular expression for the images' file names. Each named group becomes a column, and
    an image whose name does not fit is left out."""


class Design(Settings):
    persona: Names = ()
    """The variables that describe a unit to the model, in this order."""
    ask: Names = ()
    """The variables that the model is asked."""
    groups: tuple[Names, ...] = ()
    """Subgroups to report. An inner list crosses variables."""
    answer: Literal["probabilities", "text", "distribution"] = "text"
    """Read the options' probabilities, read a written reply, or have the model state shares.
    Numbers are always text."""
    style: Literal["interview", "first_person"] = "interview"
    """A chat with lettered options, or a self-description for the model to continue."""
    labels: Labels | None = None
    """What marks the options, and so what the model answers with: `letters`, `numbers` or
    `words`. Default: letters in an interview, and words for images and in the first person."""
    system: str | None = None
    """A template for the system message."""
    prompt: str | None = None
    """A template that replaces the style's own."""
    counterbalance: bool = True
    """Vary the order of the options."""
    repeats: int = Field(1, ge=1, le=1000)
    """Draws per unit and question."""
    reask: int = Field(0, ge=0, le=20)
    """Further tries after an unusable reply."""
    examples: Grid = (0,)
    """How many other units to show with their true answers. Each count is run."""
    match: Names = ()
    """Variables on which examples equal the respondent."""
    chain: Names = ()
    """Steps to ask first, whose replies later prompts use."""
    explain: str | None = None
    """A step to ask after the answer, in the same conversation."""
    settings: Annotated[tuple[Setting, ...], BeforeValidator(_listed)] = ()
    """Arms to make from the variables' `mutability` and `topic`."""
    shortcuts: Literal["keep", "drop", "compare"] = "keep"
    """What to do with persona variables that give the answer away. `compare` adds an arm
    without them."""
    shortcut_threshold: float = Field(0.6, gt=0, le=1)
    """The Cramér's V from which a variable is a shortcut."""
    baselines: Names | None = None
    """Default: all that fit the task."""
    forest: Literal["cross_fit", "split"] = "cross_fit"
    """Score the forest on everyone by five-fold cross-fitting, or on the test tenth of an
    80/10/10 split."""
    fallback: Literal["clip"] | None = None
    """Give a reply that stays off-target the nearest option, apart from the model's answers."""
    reader: str | None = None
    """A model, by its name under `[models]`, that reads the replies that the rules cannot. It is
    not asked the questions itself, unless it is the only model."""
    known: Grid = (0,)
    """Ratings: how many of a cell's ratings to show. Each count is run."""
    selection: Literal["random", "uniform", "stratified", "similar", "mmr"] = "random"
    """Ratings: how example cells are chosen. `random` is in proportion to respondents."""
    min_cell_size: int = Field(1, ge=1)
    """Ratings: leave out cells with fewer respondents."""
    constrain: bool = True
    """Ratings: feed a local model the table's text, and have it write only the numbers."""


STUDY_WIDE = ("groups", "settings", "shortcut_threshold", "baselines", "min_cell_size", "reader")
"""The keys of `[design]` that no arm can override."""


class Step(Settings):
    prompt: str
    """A template. It may use the replies to earlier steps, by their names."""
    max_tokens: int = Field(200, ge=1)
    """Room for the visible reply."""


class Study(Settings):
    name: str = Field(min_length=1, max_length=200)
    """The study's name in every result. Default: the file's name."""
    task: str = "predict"
    """What kind of study this is: `predict`, `ratings` or `images`."""
    seed: int = 1
    """Seeds every random choice."""
    budget: float | None = Field(None, ge=0)
    """The most dollars that a run may spend."""
    corrections: str | None = None
    """A table of replies, each with the answer that you read in it. `doxa unread` writes one."""
    data: Data
    variables: dict[str, Variable]
    design: Design
    arms: dict[str, Design] = {}
    """In a loaded study each arm is a whole design, and there is at least one."""
    steps: dict[str, Step] = {}
    language: Language = ENGLISH
    models: dict[str, Model] = {}

    @property
    def reader(self) -> str | None:
        return self.design.reader

    @property
    def studied(self) -> list[str]:
        """The models that are asked the questions."""
        return [name for name in self.models if name != self.design.reader] or list(self.models)

    def key_of(self, arm: str) -> str:
        """Where the study file gives this arm's design, for an error to name."""
        return "design" if self.arms[arm] == self.design else f"arms.{arm}"

    @property
    def task_class(self) -> "type[Task]":
        found: type[Task] = plugins.find(plugins.TASKS, self.task)
        return found
