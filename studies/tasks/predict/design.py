"""The keys of a predict study's `[design]`, and the arms that they stand for."""

from collections.abc import Iterator, Mapping
from typing import Annotated, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field

from doxa.errors import InputError
from doxa.studies.config.schema import Design, Experiment, Labels, Names, Way, listed
from doxa.studies.config.variables import Variable
from doxa.studies.design.persona import Form

Setting = Literal["low2high", "high2low", "high2high"]
Variables = Mapping[str, Variable]
MAX_VARIANTS = 100
MAX_BLOCK = 500


class PredictDesign(Design):
    STUDY_WIDE: ClassVar[tuple[str, ...]] = (
        *Design.STUDY_WIDE,
        *("settings", "reader", "variants", "crossed"),
        *Experiment._fields,
    )
    WORDING: ClassVar[tuple[str, ...]] = (
        *("system", "prompt", "style", "labels"),
        *("persona_form", "persona_order", "persona", "question_order"),
    )

    answer: Way = "text"
    """Read the options' probabilities, read a written reply, or have the model state shares.
    Numbers are always text."""
    style: Literal["interview", "first_person"] = "interview"
    """A chat with lettered options, or a self-description for the model to continue. Images
    have only the first."""
    labels: Labels | None = None
    """What marks the options, and so what the model answers with: `letters`, `numbers` or
    `words`. Default: letters in an interview, and words for images and in the first person."""
    persona_form: Form = "sentences"
    """`sentences` runs the variables' `says` together. `second_person` turns their "I am" into
    "You are", in English only. `list` has a line for each: "Label: value" where the variable has a
    `label`, and else its sentence."""
    persona_order: Literal["listed", "reversed"] = "listed"
    """The order in which the persona's variables are shown."""
    together: Literal["one_reply", "conversation"] | None = None
    """Ask a respondent's questions in one request, or in turn with the model's own earlier answers
    in view. Default: each in a request of its own. Not for images."""
    question_order: Literal["drawn", "listed", "reversed"] = "drawn"
    """Under `together`: drawn for each respondent with batteries kept whole, or as in `ask`."""
    block_size: int = Field(50, ge=2, le=MAX_BLOCK)
    """Under `together`, the most questions in one request or conversation."""
    variants: int = Field(12, ge=2, le=MAX_VARIANTS)
    """The most combinations of wordings to use, in a study that varies any."""
    crossed: bool = False
    """Ask each unit in every variant, at that many times the cost."""
    counterbalance: bool = True
    """Vary the order of the options."""
    match: Names = ()
    """Variables on which examples equal the respondent."""
    chain: Names = ()
    """Steps to ask first, whose replies later prompts use."""
    explain: str | None = None
    """A step to ask after the answer, in the same conversation."""
    settings: Annotated[tuple[Setting, ...], BeforeValidator(listed)] = ()
    """Arms to make from the variables' `mutability` and `topic`."""
    shortcuts: Literal["keep", "drop", "compare"] = "keep"
    """What to do with persona variables that give the answer away. `compare` adds an arm
    without them."""
    forest: Literal["cross_fit", "split"] = "cross_fit"
    """Score the forest on everyone by five-fold cross-fitting, or on the test tenth of an
    80/10/10 split. Not for images."""
    fallback: Literal["clip"] | None = None
    """Give a reply that stays off-target the nearest option, apart from the model's answers."""
    reader: str | None = None
    """A model, by its name under `[models]`, that reads the replies that the rules cannot. It is
    not asked the questions itself, unless it is the only model."""
    treatments: Names = ()
    """Variables that were assigned at random. The model is asked under every combination of their
    values, and its effects are set beside people's. Not for images."""
    conjoint: bool = False
    """The treatments are the attributes of a profile, and the model sees only each row's own."""
    profiles: Names = ()
    """In a conjoint, the headings of the profiles that stand side by side. A row's own is first."""
    tasks: int | None = Field(None, ge=1, le=100)
    """In a conjoint whose attributes are new, the tasks to draw for each respondent. Default: 5."""
    regress: Names = ()
    """Formulas such as `"trust ~ party + age"`, each fitted to people's answers and to the model's.
    Not for images."""

    def experiment(self) -> Experiment:
        return Experiment(self.treatments, self.conjoint, self.profiles, self.tasks, self.regress)

    def variables(self) -> dict[str, tuple[str, ...]]:
        return super().variables() | {"match": self.match, "treatments": self.treatments}

    def steps(self) -> dict[str, tuple[str, ...]]:
        return {"chain": self.chain, "explain": (self.explain,) if self.explain else ()}

    def is_together(self) -> bool:
        return self.together is not None

    def reading_model(self) -> str | None:
        return self.reader

    def made_arms(self, variables: Variables) -> dict[str, Self]:
        arms = {}
        for setting in self.settings:
            for name, shown, asked in _arms_of(setting, variables):
                persona = _one_per_column(variables, shown, as_classes=False)
                ask = _one_per_column(variables, asked, as_classes=True)
                if not persona or not ask:
                    raise InputError(
                        f"design.settings: {name} has nothing to {'ask' if persona else 'show'}. "
                        'Give variables mutability = "low" or "high", and the high ones two or '
                        "more topics."
                    )
                arms[name] = self.model_copy(update={"persona": persona, "ask": ask})
        return arms

    def asks_again(self, variables: Variables) -> bool:
        asked = [variables[question] for question in self.ask]
        numbers = any(v.several or (v.range and not (v.bands or v.quantiles)) for v in asked)
        written = self.answer != "probabilities" or numbers
        return written and (self.repeats > 1 or self.reask > 0)


class NoRespondentsDesign(PredictDesign):
    """For a task whose units are not people. A forest, an experiment and a questionnaire need each
    respondent's own answers, so their keys are none here."""

    forest: ClassVar[Literal["cross_fit"]] = "cross_fit"  # type: ignore[misc]
    treatments: ClassVar[tuple[str, ...]] = ()  # type: ignore[misc]
    conjoint: ClassVar[bool] = False  # type: ignore[misc]
    profiles: ClassVar[tuple[str, ...]] = ()  # type: ignore[misc]
    tasks: ClassVar[None] = None  # type: ignore[misc]
    regress: ClassVar[tuple[str, ...]] = ()  # type: ignore[misc]
    together: ClassVar[None] = None  # type: ignore[misc]
    question_order: ClassVar[Literal["drawn"]] = "drawn"  # type: ignore[misc]
    block_size: ClassVar[int] = 1  # type: ignore[misc]


def _one_per_column(
    variables: Variables, names: tuple[str, ...], *, as_classes: bool
) -> tuple[str, ...]:
    """A column that is both a number and classes is shown as the one and asked as the other."""
    chosen: dict[str, str] = {}
    for name in names:
        variable = variables[name]
        column = (variable.column or name).casefold()
        if column not in chosen or bool(variable.bands or variable.quantiles) == as_classes:
            chosen[column] = name
    return tuple(chosen.values())


def _arms_of(
    setting: Setting, variables: Variables
) -> Iterator[tuple[str, tuple[str, ...], tuple[str, ...]]]:
    low, high = (
        tuple(name for name, variable in variables.items() if variable.mutability == level)
        for level in ("low", "high")
    )
    if setting == "low2high":
        yield setting, low, high
    elif setting == "high2low" or not high:
        yield setting, high, low
    else:
        topics = {name: variables[name].topic or name for name in high}
        for topic in dict.fromkeys(topics.values()):
            yield (
                f"{setting}:{topic}",
                tuple(name for name in high if topics[name] == topic),
                tuple(name for name in high if topics[name] != topic),
            )
