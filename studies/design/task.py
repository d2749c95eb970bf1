"""What every task shares: its units, the grid of trials, and the order in which they are asked."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import ClassVar

import numpy as np
import polars as pl

from doxa.errors import InputError, suggest
from doxa.studies.config.schema import Design, Study
from doxa.studies.data.survey import Survey, in_sample_order
from doxa.studies.design.trials import Condition, Dialogue, Traits, Trial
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
MAX_TRIALS = 20_000_000

Shortcuts = Mapping[str, Sequence[str]]
"""For each question, the variables that give its answer away."""


class Task(ABC):
    """Says how to make trials, what to ask next given the replies so far, and how to read them.

    A task is a module of this package that names its subclass `TASK`.
    Raise `InputError` with the study key first ("design.ask: ..."); the caller adds the file.
    """

    KIND: ClassVar[str]
    """Whose metrics, verdict and report it gets: `predict`, `ratings` or `images`."""
    BASELINES: ClassVar[tuple[str, ...]]

    def __init__(self, study: Study, survey: Survey, shortcuts: Shortcuts) -> None:
        self.study = study
        self.survey = survey
        self.measures = survey.measures
        self.shortcuts = shortcuts

    @abstractmethod
    def make_units(self) -> pl.DataFrame:
        """Every unit, asked or not, with the columns of `Survey.rows` and SIZE."""

    @abstractmethod
    def make_conditions(self) -> Iterator[Condition]:
        """All that one unit may be asked."""

    @abstractmethod
    def conduct(self, trial: Trial, traits: Traits) -> Dialogue[Sequence[Answer]]:
        """Ask the trial. Returns one answer for each of `questions(trial)`."""

    @abstractmethod
    def questions(self, trial: Trial) -> Sequence[str]:
        """The questions that the trial answers."""

    @abstractmethod
    def baseline(self, name: str) -> pl.DataFrame:
        """A baseline's answers: `trial`, `question`, and the fields of `Answer` past `status`."""

    def persona(self, design: Design, question: str) -> tuple[str, ...]:
        """The variables that a prompt for this question shows."""
        return design.persona

    def applies(self, condition: Condition) -> pl.Expr:
        """Which units are asked under this condition's arm and question."""
        return pl.lit(True)

    def check(self) -> None:
        """Refuse a design that this task cannot run."""
        for name in self.study.design.baselines or ():
            if name not in self.BASELINES:
                raise InputError(
                    f'design.baselines: there is no "{name}". {suggest(name, self.BASELINES)}'
                )

    def notes(self) -> dict[str, int]:
        """Counts that `doxa plan` shows, by what they count."""
        return {}

    @property
    def strata(self) -> pl.DataFrame:
        """The sampling design of the units, as in `Survey.strata`."""
        return self.survey.strata

    def groups(self) -> Sequence[Sequence[str]]:
        """The variables, alone or crossed, whose subgroups are reported."""
        return self.study.design.groups

    def baseline_names(self) -> tuple[str, ...]:
        chosen = self.study.design.baselines
        return self.BASELINES if chosen is None else chosen

    @cached_property
    def units(self) -> pl.DataFrame:
        return self.make_units().with_row_index(ROW)

    @cached_property
    def conditions(self) -> list[Condition]:
        return list(self.make_conditions())

    @cached_property
    def asked(self) -> pl.DataFrame:
        """The units that are asked, in the order of asking, each with its WAVE.

        Waves follow the units' lots, so the first few waves are always a simple random sample.
        Within a wave, neighbours share the start of their persona, which a model evaluates once.
        """
        units = self.units.filter(pl.any_horizontal(self._audiences.values()))
        units = in_sample_order(units, self.study.seed)[: self.study.data.sample]
        shown = dict.fromkeys(name for arm in self.study.arms.values() for name in arm.persona)
        return units.with_columns(_waves(len(units))).sort([WAVE, *shown, ROW])

    @cached_property
    def trials(self) -> pl.DataFrame:
        """`trial`, `chunk`, ROW and `condition` (an index), in the order of asking."""
        width = len(self.conditions)
        if len(self.asked) * width > MAX_TRIALS:
            raise InputError(
                f"design: {len(self.asked):,} units x {width:,} conditions is past the limit of "
                f"{MAX_TRIALS:,} trials a model. Set data.sample, or split the study."
            )
        applies = {
            key: self.asked.with_columns(_applies=audience)["_applies"].to_numpy()
            for key, audience in self._audiences.items()
        }
        unit, condition = np.column_stack(
            [applies[c.arm, c.question] for c in self.conditions]
        ).nonzero()
        rows = self.asked[ROW].to_numpy()[unit]
        return pl.DataFrame(
            {
                "trial": rows.astype(np.int64) * width + condition,
                "chunk": ((unit * width + condition) // self.chunk_trials).astype(np.uint32),
                ROW: rows,
                "condition": condition.astype(np.uint32),
            }
        )

    @property
    def chunk_trials(self) -> int:
        """The most trials in a chunk. A unit's stay together, unless they alone are too many."""
        width = len(self.conditions)
        units = min(CHUNK_UNITS, MAX_CHUNK_TRIALS // width)
        return units * width or MAX_CHUNK_TRIALS

    def specimens(self) -> list[Trial]:
        """One trial of each arm, question and grid point, however late in the run it comes."""
        firsts = [index for index, condition in enumerate(self.conditions) if condition.repeat == 1]
        trials = self.trials.filter(pl.col("condition").is_in(firsts))
        trials = trials.unique("condition", keep="first", maintain_order=True)
        return [trial for _, trial in self._made(trials)]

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
            for number, chunk, row, condition in part.iter_rows():
                yield chunk, Trial(number, by_row[row], self.conditions[condition])

    @cached_property
    def _audiences(self) -> dict[tuple[str, str | None], pl.Expr]:
        distinct = {(c.arm, c.question): c for c in self.conditions}
        return {key: self.applies(condition) for key, condition in distinct.items()}


def _waves(count: int) -> pl.Series:
    """The wave, from 1, of each of so many units in sample order."""
    starts = [0]
    while starts[-1] < count:
        starts.append(max(starts[-1] + FIRST_WAVE_UNITS, round(starts[-1] * WAVE_GROWTH)))
    return pl.Series(WAVE, np.searchsorted(starts, np.arange(count), side="right"))
