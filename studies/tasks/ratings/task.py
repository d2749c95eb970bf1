"""The ratings task: one trial per cell, arm, repeat and grid point, which fills in one table."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import groupby, product

import numpy as np
import polars as pl

from doxa.adapters.types import Origin, Request
from doxa.errors import InputError
from doxa.studies.config.task_type import EXAMPLES
from doxa.studies.data.survey import UNIT
from doxa.studies.design.asking import ask_until_read
from doxa.studies.design.task import ROW, Task
from doxa.studies.design.trials import Ask, Dialogue, Slot, Traits, Trial
from doxa.studies.replies import TableReader
from doxa.studies.replies.answer import Answer
from doxa.studies.tasks.ratings import KNOWN
from doxa.studies.tasks.ratings.arm import Arm, RatingTable
from doxa.studies.tasks.ratings.baselines import BASELINES, Predictor
from doxa.studies.tasks.ratings.cells import Cells
from doxa.studies.tasks.ratings.checks import check_study
from doxa.studies.tasks.ratings.design import RatingsDesign
from doxa.studies.tasks.ratings.noise import Noise


class Ratings(Task[RatingsDesign]):
    def make_units(self) -> pl.DataFrame:
        return self.cells.frame

    @property
    def strata(self) -> pl.DataFrame:
        """Intervals are over cells, whatever design drew the respondents."""
        return pl.DataFrame({"stratum": 0, "clusters": len(self.units)})

    def make_slots(self) -> Iterator[Slot]:
        # In this order, each prompt begins with nearly all of the one before.
        for arm, own in groupby(self.conditions, lambda condition: condition.arm):
            rising = sorted(own, key=lambda c: (c.count_of(EXAMPLES), c.count_of(KNOWN)))
            for repeat, condition in product(range(1, self.arms[arm].repeats + 1), rising):
                yield Slot(condition, None, repeat)

    def questions(self, trial: Trial) -> Sequence[str]:
        arm, known = self._arms[trial.condition.arm], trial.condition.count_of(KNOWN)
        _, hidden = arm.split(trial.unit[ROW], trial.repeat, known)
        return [self.cells.items[item] for item in hidden]

    def conduct(self, trial: Trial, traits: Traits) -> Dialogue[Sequence[Answer]]:
        cell, condition = trial.unit[ROW], trial.condition
        table = self._arms[condition.arm].table(cell, trial.repeat, condition.count_of(KNOWN))
        if traits.recorded:
            answers = yield from self._look_up(trial, table, traits)
        else:
            request, step = self._request(trial, table, traits)
            read = partial(self._reader.read, asked=table.hidden)
            answers, _ = yield from ask_until_read(
                request, read, self.arms[condition.arm].reask, traits, step
            )
        if (variances := self._noise.variances(cell, table.shown)) is None:
            return answers
        by_item = variances.tolist()
        return [
            Answer(
                answer.question,
                answer.status,
                value=answer.value,
                truth_variance=by_item[item],
                read_by=answer.read_by,
            )
            for answer, item in zip(answers, table.hidden, strict=True)
        ]

    def baseline(self, name: str) -> pl.DataFrame:
        if name != "midpoint" and len(self.units) < 2:
            return pl.DataFrame()
        slots = pl.DataFrame(
            [(s.condition.arm, s.repeat, s.condition.count_of(KNOWN)) for s in self.slots],
            schema=["arm", "repeat", "known"],
            orient="row",
        ).with_row_index("slot")
        parts = []
        for (arm,), trials in self.trials.join(slots, on="slot").group_by(
            "arm", maintain_order=True
        ):
            # Baselines see every other cell, so the number of examples changes nothing.
            tables = trials.group_by(ROW, "repeat", "known", maintain_order=True).agg("trial")
            predict = BASELINES[name](self.cells, self.arms[arm].persona)
            answers = self._predicted(self._arms[arm], tables, predict)
            parts.append(answers.explode("trial"))
        return pl.concat(parts)

    def check(self) -> None:
        super().check()
        check_study(self.study, self.arms, self.measures)
        most = max(max(design.examples) for design in self.arms.values())
        if most >= len(self.units):
            raise InputError(
                f"design.examples: {most} examples need {most + 1} cells, and the data has "
                f"{len(self.units)}."
            )

    def notes(self) -> dict[str, int]:
        cells, smallest = self.cells, self.design.min_cell_size
        notes = {
            "lack a persona variable or a rating, and are in no cell": cells.incomplete,
            f"are in cells of fewer than {smallest}, which are left out": cells.in_small_cells,
            f"make up the {len(self.units):,} cells": len(cells.respondents),
        }
        return {note: rows for note, rows in notes.items() if rows}

    @cached_property
    def cells(self) -> Cells:
        """All arms share them, so that arms can be compared cell by cell."""
        return Cells(
            self.survey,
            self.study.persona_variables,
            self.study.questions,
            self.design.min_cell_size,
        )

    def _request(self, trial: Trial, table: RatingTable, traits: Traits) -> tuple[Request, str]:
        """The request, and the name under which the run records how its reply was held."""
        condition, arm = trial.condition, self._arms[trial.condition.arm]
        system, examples = arm.opening(trial.unit[ROW], trial.repeat)
        constrained = traits.local and self.arms[condition.arm].constrain
        request = Request(
            (*system, *examples[: 2 * condition.count_of(EXAMPLES)], table.turn),
            blanks=arm.wording.blanks(table.hidden) if constrained else (),
            schema=arm.wording.schema(table.hidden) if traits.structured else None,
            answer_tokens=arm.wording.answer_tokens,
        )
        return request, "constrained" if constrained else "structured" if request.schema else "free"

    def _look_up(
        self, trial: Trial, table: RatingTable, traits: Traits
    ) -> Dialogue[Sequence[Answer]]:
        unit, condition = trial.unit[UNIT], trial.condition
        origins = {
            item: Origin(unit, self.cells.items[item], condition.arm, trial.repeat)
            for item in table.hidden
        }
        answers = {item: Answer(self.cells.items[item], "missing") for item in origins}
        if held := [item for item, origin in origins.items() if not traits.lacks(origin)]:
            replies = yield [Ask(Request((), origin=origins[i]), self.cells.items[i]) for i in held]
            for item, reply in zip(held, replies, strict=True):
                (answers[item],) = self._reader.read(reply, [item])
        return list(answers.values())

    def _predicted(self, arm: Arm, tables: pl.DataFrame, predict: Predictor) -> pl.DataFrame:
        """A baseline's answers to each table, with that table's list of trials."""
        alike: dict[tuple[int, ...], list[int]] = defaultdict(list)
        for index, key in enumerate(tables.select(ROW, "repeat", "known").iter_rows()):
            alike[arm.split(*key)[1]].append(index)
        cells = tables[ROW].to_numpy().astype(np.intp)
        values, variances = np.full((2, len(tables), len(self.cells.items)), np.nan)
        for hidden, indexes in alike.items():
            shown = frozenset(arm.items).difference(hidden)
            values[np.ix_(indexes, hidden)] = predict(cells[indexes], sorted(shown), hidden)
            variances[indexes] = self._noise.variances(cells[indexes], shown)
        table, item = np.isfinite(values).nonzero()
        return pl.DataFrame(
            {
                "trial": tables["trial"].gather(table),
                "question": pl.Series(self.cells.items).gather(item),
                "value": values[table, item],
                "truth_variance": pl.Series(variances[table, item], nan_to_null=True),
            }
        )

    @cached_property
    def _arms(self) -> dict[str, Arm]:
        return {
            name: Arm(design, self.cells, self.study.seed, self.study.language)
            for name, design in self.arms.items()
        }

    @cached_property
    def _noise(self) -> Noise:
        return Noise(self.cells)

    @cached_property
    def _reader(self) -> TableReader:
        return TableReader([self.measures[name] for name in self.cells.items], self.study.language)
