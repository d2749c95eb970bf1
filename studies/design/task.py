"""What every task shares: its units, the grid of trials, and the order in which they are asked."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby, product
from operator import itemgetter
from typing import Any, Generic, TypeVar, cast

import numpy as np
import polars as pl

from doxa.errors import InputError, suggest
from doxa.studies.config.schema import Design, Study, Way
from doxa.studies.config.task_type import ARM, Factor
from doxa.studies.data.survey import UNIT, Survey, sample_order
from doxa.studies.design.kinds import kind_of
from doxa.studies.design.trials import Condition, Dialogue, Slot, Traits, Trial
from doxa.studies.design.variants import VARIANT, Variants, worded_factors
from doxa.studies.design.wording import Wording
from doxa.studies.replies.answer import Answer

SIZE, ROW, WAVE = "_size", "_row", "_wave"
FIRST_WAVE_UNITS = 8
"""Few, so that a slow model soon has figures. No later wave is smaller, but for the last."""
WAVE_GROWTH = 1.25
"""Provisional figures leave out an unfinished wave, and so at most a fifth of what was asked."""
CHUNK_UNITS = 16
MAX_CHUNK_TRIALS = 2048
"""A chunk's trials all begin before the first is sent, and each takes about 4 KB until it ends."""
MADE_AT_ONCE = 512
MAX_OWN_GROUPINGS = 20
"""Of a longer persona, such as a twin's earlier answers, only the first variables make subgroups
unasked. Each costs another pass over all answers."""
MAX_TRIALS = 20_000_000

Shortcuts = Mapping[str, Sequence[str]]
"""For each question, the variables that give its answer away."""


D = TypeVar("D", bound=Design)


class Task(ABC, Generic[D]):
    """Says how to make trials, what to ask next given the replies so far, and how to read them.

    `D` has its design keys. Raise `InputError` with the study key first ("design.ask: ..."); the
    caller adds the file.
    """

    def __init__(self, study: Study, survey: Survey, shortcuts: Shortcuts) -> None:
        self.study, self.type = study, study.type
        self.design, self.arms = cast(D, study.design), cast(Mapping[str, D], study.arms)
        self.survey, self.measures = survey, survey.measures
        self.shortcuts = shortcuts

    @abstractmethod
    def make_units(self) -> pl.DataFrame:
        """Every unit, asked or not, with the columns of `Survey.rows` and SIZE."""

    @abstractmethod
    def conduct(self, trial: Trial, traits: Traits) -> Dialogue[Sequence[Answer]]:
        """Ask the trial. Returns one answer for each of `questions(trial)`."""

    @abstractmethod
    def questions(self, trial: Trial) -> Sequence[str]:
        """The questions that the trial answers."""

    @abstractmethod
    def baseline(self, name: str) -> pl.DataFrame:
        """A baseline's answers: `trial`, `question`, and the fields of `Answer` past `status`."""

    def make_slots(self) -> Iterator[Slot]:
        """All that one unit may be asked. Their order numbers the trials, so it must not change."""
        for condition in self.conditions:
            design = self.arms[condition.arm]
            questions = self.slot_questions(condition.arm)
            for repeat, question in product(range(1, design.repeats + 1), questions):
                crossed = self.variants.of(question) if self.crosses_variants() else ()
                for variant in crossed or [None]:
                    yield Slot(condition, question, repeat, variant)

    def slot_questions(self, arm: str) -> Iterable[str]:
        """Those that have slots of their own. The others are asked along with one of these."""
        return self.arms[arm].ask

    @cached_property
    def variants(self) -> Variants:
        return Variants()

    def crosses_variants(self) -> bool:
        """Whether a unit is asked in every variant, and not in the one that it has drawn."""
        return False

    def variant(self, trial: Trial) -> int | None:
        """None if its question is worded in one way only."""
        if trial.variant or self.variants.count == 1:
            return trial.variant
        return self.variants.stand_ins(trial.question or "").get(trial.unit[VARIANT])

    def variants_in(self, trials: pl.DataFrame, question: str) -> pl.Series:
        """The same, for rows of `trials` that all ask this question."""
        if self.crosses_variants():
            return pl.Series([slot.variant for slot in self.slots], dtype=pl.Int16)[trials["slot"]]
        drawn = self.units[VARIANT][trials[ROW]]
        return drawn.replace_strict(self.variants.stand_ins(question), return_dtype=pl.Int16)

    def persona(self, design: D, question: str) -> tuple[str, ...]:
        """The variables that a prompt for this question shows."""
        return design.persona

    def scored(self, design: D) -> list[str]:
        """The questions that get figures: a selection's boxes in its place, and the scales too."""
        names = [name for asked in design.ask for name in kind_of(self.measures[asked]).scored()]
        scales = self.study.scales.items()
        return names + [name for name, scale in scales if set(scale.items) <= set(design.ask)]

    def all_scored(self) -> list[str]:
        """Those of any arm, each once."""
        names = (name for design in self.arms.values() for name in self.scored(design))
        return list(dict.fromkeys(names))

    def scored_in(self, slot: Slot) -> list[str]:
        """Those of them that this slot's trials answer."""
        return [slot.question] if slot.question else self.scored(self.arms[slot.condition.arm])

    def asked_for(self, question: str) -> tuple[str, ...]:
        """What is asked so that this question can be scored."""
        return self.measures[question].made_of or (question,)

    def worded_like(self, question: str) -> str | None:
        """The asked question whose variants a scored one has. None if a scale's items differ."""
        first, *others = self.asked_for(question)
        stand_ins = self.variants.stand_ins
        return first if all(stand_ins(other) == stand_ins(first) for other in others) else None

    def also_shown(self, question: str) -> Sequence[str]:
        """The other variables whose values its prompts give."""
        return ()

    def way(self, design: D, question: str) -> Way:
        return "text"

    def headline(self, design: D, question: str) -> str:
        """The metric on which the verdict on this question rests."""
        return kind_of(self.measures[question]).headline(self.way(design, question))

    def applies(self, slot: Slot) -> pl.Expr:
        """Which units are asked under this slot's arm and question."""
        return pl.lit(True)

    @cached_property
    def wordings(self) -> Mapping[tuple[str, str], Wording]:
        """By arm and question, where a reply answers one question and so can be corrected."""
        return {}

    def drops_shortcuts(self) -> bool:
        """Whether they must be found before its prompts can be made."""
        return False

    def arms_given(self, shortcuts: Shortcuts) -> Mapping[str, D]:
        return self.arms

    def check(self) -> None:
        """Refuse a design that this task cannot run."""
        for name in self.design.baselines or ():
            if name not in self.type.baselines:
                hint = suggest(name, self.type.baselines)
                raise InputError(f'design.baselines: there is no "{name}". {hint}')
        for key in () if self.type.truth == "answer" else self._questionnaire_keys():
            raise InputError(f'{key}: a study with task = "{self.study.task}" has no use for it.')
        if not self.design.WORDING:
            worded = [f"variables.{factor.name}" for factor in worded_factors(self.study)]
            for key in ["vary"] if self.study.vary else worded:
                raise InputError(
                    f'{key}: a study with task = "{self.study.task}" has no variants. To compare '
                    "two prompts, give each an arm."
                )
        if self.study.design.precision and self.type.truth == "mean":
            raise InputError(
                f"design.precision: it is for shares of people or images, and each "
                f"{self.type.unit} of this study is a subgroup already. To ask fewer, set "
                "data.sample."
            )
        if self.study.design.precision and self.study.data.labelled:
            raise InputError(
                "design.precision: data.labelled gains by asking about people whose answers are "
                "unknown, so there is no miss to stop by. Remove one of the two keys."
            )

    def _questionnaire_keys(self) -> Iterator[str]:
        """Those in use that need each person's own answers."""
        yield from (f"scales.{name}" for name in self.study.scales)
        yield from ["data.retest"] if self.study.data.retest else []
        for name, variable in self.study.variables.items():
            yield from (
                f"variables.{name}.{k}" for k in ("several", "retest") if getattr(variable, k)
            )

    def fullness(self, condition: Condition) -> tuple[int, ...]:
        """Larger where a prompt shows more of the design."""
        steps = sum(map(len, self.arms[condition.arm].steps().values()))
        return steps, *(condition.count_of(f) for f in self.type.factors if f.counts)

    def tables(self) -> Mapping[str, pl.DataFrame]:
        """The rows of any stored tables of its own, by their names."""
        return {}

    def everyone(self) -> pl.Expr:
        """The units that figures on everyone rest on."""
        return pl.lit(True)

    def named_by(self, has_column: Callable[[str], object]) -> tuple[str, ...]:
        """With no `data.id`, the columns of a table of recorded replies that name a unit."""
        return ()

    def in_own_terms(self, recorded: pl.DataFrame) -> pl.DataFrame:
        """Recorded replies, with its own name for each `unit` and `option` that has others."""
        return recorded

    def notes(self) -> dict[str, int]:
        """Counts that `doxa plan` shows, by what they count."""
        return {}

    @property
    def strata(self) -> pl.DataFrame:
        """The sampling design of the units, as in `Survey.strata`."""
        return self.survey.strata

    def groups(self) -> Sequence[Sequence[str]]:
        """The variables, alone or crossed, whose subgroups are reported."""
        if self.design.groups:
            return self.design.groups
        shown = self.study.persona_variables
        # Each set of ticks would be a subgroup of its own.
        return [(name,) for name in shown if not self.measures[name].several][:MAX_OWN_GROUPINGS]

    def baseline_names(self) -> tuple[str, ...]:
        chosen = self.design.baselines
        return tuple(self.type.baselines) if chosen is None else chosen

    @cached_property
    def units(self) -> pl.DataFrame:
        units = self._plain_units
        if self.variants.count == 1:
            return units
        # All units draw, asked or not, so that adding a question or an arm changes nobody's.
        drawn = self.variants.drawn(len(units), self.study.seed)
        return units.with_columns(drawn[self._sample_order.arg_sort()])

    @cached_property
    def _plain_units(self) -> pl.DataFrame:
        return self.make_units().with_row_index(ROW)

    @cached_property
    def _sample_order(self) -> pl.Series:
        return sample_order(self._plain_units, self.study.seed)

    @property
    def factors(self) -> Sequence[Factor]:
        """Besides the arm: the task's own, and any that the study's design adds."""
        return self.type.factors

    @cached_property
    def conditions(self) -> list[Condition]:
        names = [ARM.name, *(factor.name for factor in self.factors)]
        crossed = (
            levels
            for arm, design in self.arms.items()
            for levels in product([arm], *(dict.fromkeys(f.levels(design)) for f in self.factors))
        )
        return [
            Condition(number, dict(zip(names, levels, strict=True)))
            for number, levels in enumerate(crossed)
        ]

    @cached_property
    def slots(self) -> list[Slot]:
        return list(self.make_slots())

    @cached_property
    def asked(self) -> pl.DataFrame:
        """The units that are asked, in the order of asking, each with its WAVE.

        Waves follow the units' lots, so the first few waves are always a simple random sample.
        Within a wave, neighbours share the start of their persona, which a model evaluates once.
        """
        is_due = self._holds(pl.any_horizontal(self._audiences.values()))
        rows = self._sample_order.filter(is_due[self._sample_order])[: self.study.data.sample]
        wave = _waves(len(rows))
        shown = self.units.select(*self._drawn, *self.study.persona_variables, ROW)
        keys = pl.DataFrame([wave, *(_sortable(column)[rows] for column in shown)])
        order = keys.to_struct().arg_sort()
        return self.units[rows[order]].with_columns(wave[order])

    def _holds(self, condition: pl.Expr) -> pl.Series:
        """For each unit, even where the condition is a constant."""
        return self.units.with_columns(_holds=condition)["_holds"]

    @property
    def _drawn(self) -> list[str]:
        """The columns of units that their prompts depend on, besides the persona."""
        return [VARIANT] if self.variants.count > 1 and not self.crosses_variants() else []

    @cached_property
    def trials(self) -> pl.DataFrame:
        """`trial`, `chunk`, ROW and `slot` (an index), in the order of asking."""
        width = len(self.slots)
        if len(self.asked) * width > MAX_TRIALS:
            raise InputError(
                f"design: {len(self.asked):,} units x {width:,} conditions is past the limit of "
                f"{MAX_TRIALS:,} trials a model. Set data.sample, or split the study."
            )
        asked = self.asked[ROW]
        applies = {key: self._holds(who)[asked].to_numpy() for key, who in self._audiences.items()}
        unit, slot = np.column_stack(
            [applies[s.condition.arm, s.question] for s in self.slots]
        ).nonzero()
        rows = asked.to_numpy()[unit]
        return pl.DataFrame(
            {
                "trial": rows.astype(np.int64) * width + slot,
                "chunk": ((unit * width + slot) // self.chunk_trials).astype(np.uint32),
                ROW: rows,
                "slot": slot.astype(np.uint32),
            }
        )

    @property
    def most_questions(self) -> int:
        """Of one slot, and so a guide to what a trial costs."""
        return 1

    @property
    def chunk_trials(self) -> int:
        """The most trials in a chunk. A unit's stay together, unless they alone are too many."""
        width = len(self.slots)
        units = min(CHUNK_UNITS, MAX_CHUNK_TRIALS // width)
        return units * width or MAX_CHUNK_TRIALS

    def specimens(self) -> list[Trial]:
        """One trial of each condition, question and variant, however late in the run it comes."""
        firsts = [index for index, slot in enumerate(self.slots) if slot.repeat == 1]
        trials = self.trials.filter(pl.col("slot").is_in(firsts))
        trials = trials.with_columns(self.units[name][trials[ROW]] for name in self._drawn)
        trials = trials.unique(["slot", *self._drawn], keep="first", maintain_order=True)
        return [trial for _, trial in self._made(trials.drop(self._drawn))]

    def chunks(self, done: pl.Series | None = None) -> Iterator[list[Trial]]:
        """The trials that are not `done`, a chunk of units at a time."""
        left = self.trials
        if done is not None:
            left = left.filter(~pl.col("trial").is_in(done.implode()))
        for _, chunk in groupby(self._made(left), itemgetter(0)):
            yield [trial for _, trial in chunk]

    def _made(self, trials: pl.DataFrame) -> Iterator[tuple[int, Trial]]:
        """With their chunks. Many at once, as a call to Polars costs as much as twenty trials."""
        for part in trials.iter_slices(MADE_AT_ONCE):
            units = self.units[part[ROW].unique()].iter_rows(named=True)
            by_row = {unit[ROW]: unit for unit in units}
            for number, chunk, row, slot in part.iter_rows():
                yield chunk, Trial(number, by_row[row], *self.slots[slot])

    @cached_property
    def _audiences(self) -> dict[tuple[str, str | None], pl.Expr]:
        distinct = {(slot.condition.arm, slot.question): slot for slot in self.slots}
        return {key: self.applies(slot) for key, slot in distinct.items()}


AnyTask = Task[Any]


def waves(task: AnyTask) -> pl.DataFrame:
    """Each unit that is asked, with its wave and its number of trials."""
    trials = np.bincount(task.trials[ROW].to_numpy())[task.asked[ROW].to_numpy()]
    return task.asked.select(unit=UNIT, wave=WAVE, trials=trials)


def _sortable(column: pl.Series) -> pl.Series:
    """Texts as their places in the alphabet, which sort several times faster."""
    if column.dtype != pl.String:
        return column
    return column.cast(pl.Enum(column.unique().drop_nulls().sort())).to_physical()


def _waves(count: int) -> pl.Series:
    """The wave, from 1, of each of so many units in sample order."""
    starts = [0]
    while starts[-1] < count:
        starts.append(max(starts[-1] + FIRST_WAVE_UNITS, round(starts[-1] * WAVE_GROWTH)))
    return pl.Series(WAVE, np.searchsorted(starts, np.arange(count), side="right"))
