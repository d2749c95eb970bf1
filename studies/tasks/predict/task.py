"""The predict task: one trial per respondent, arm, question, example count and repeat."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

import polars as pl

from doxa.errors import InputError
from doxa.studies.config.schema import Way
from doxa.studies.config.task_type import EXAMPLES, Factor
from doxa.studies.config.variables import Measure
from doxa.studies.data.retests import later
from doxa.studies.design.kinds import kind_of
from doxa.studies.design.task import ROW, SIZE, Shortcuts, Task
from doxa.studies.design.trials import Condition, Dialogue, Slot, Traits, Trial
from doxa.studies.design.variants import Variants, Varied
from doxa.studies.design.wording import Style, Wording
from doxa.studies.replies.answer import Answer
from doxa.studies.tasks.predict.baselines import RETEST, Problem, predictions
from doxa.studies.tasks.predict.blocks import Block, blocks_of, check_blocks, sharing_a_persona
from doxa.studies.tasks.predict.checks import check_aliases, check_arm
from doxa.studies.tasks.predict.design import PredictDesign
from doxa.studies.tasks.predict.examples import ExamplePool
from doxa.studies.tasks.predict.experiment import Treatments
from doxa.studies.tasks.predict.interview import Interview, unrecorded
from doxa.studies.tasks.predict.prompts import Prompts
from doxa.studies.tasks.predict.questionnaire import WAYS, in_order, look_up_each
from doxa.studies.tasks.predict.standard import standard_factors
from doxa.studies.tasks.predict.varying import check_crossing, variants_of
from doxa.text import in_words

# What many prompts share comes first, so that it is evaluated, or billed, once.
INTERVIEW = """{{ persona }}
{% if notes %}

{{ notes }}
{% endif %}

{{ question }} {{ instruction }}
{{ choices }}"""
FIRST_PERSON = "{{ persona }}{% if notes %} {{ notes }}{% endif %} "


class Predict(Task[PredictDesign]):
    def make_units(self) -> pl.DataFrame:
        return self.treatments.extend(self.survey.rows).with_columns(pl.lit(1).alias(SIZE))

    @cached_property
    def treatments(self) -> Treatments:
        return Treatments(self.study, self.measures)

    @property
    def factors(self) -> Sequence[Factor]:
        return (*self.type.factors, *self.treatments.factors)

    def also_shown(self, question: str) -> Sequence[str]:
        return [*self.design.treatments, *self.treatments.piped(question)]

    def own_style(self, design: PredictDesign) -> Style:
        """The templates of an arm that brings none."""
        if design.style == "first_person":
            return Style(None, FIRST_PERSON + self.study.language.first_person, completion=True)
        language, is_you = self.study.language, design.persona_form == "second_person"
        return Style(language.system_as_you if is_you else language.system, INTERVIEW)

    def standard_factors(self) -> Iterator[Varied]:
        """What `vary = "standard"` varies."""
        return standard_factors(list(self.arms.values()), self.measures, self.study.language)

    @cached_property
    def variants(self) -> Variants:
        return variants_of(self.study, self.measures, self.standard_factors())

    def crosses_variants(self) -> bool:
        return self.design.crossed

    def style(self, condition: Condition, design: PredictDesign) -> Style:
        """How its prompts are worded, where `design` is its arm's in one variant. A factor that
        changes the wording does so here."""
        own = self.own_style(design)
        return own._replace(
            system=own.system if design.system is None else design.system,
            prompt=design.prompt or own.prompt,
            way=design.answer,
            labels=design.labels,
            counterbalance=design.counterbalance,
            names=(*design.persona, *design.chain),
            persona_form=design.persona_form,
        )

    def way(self, design: PredictDesign, question: str) -> Way:
        """A box is asked as its question is, and a scale's score is a number."""
        is_scale = question in self.study.scales
        asked = question if is_scale else self.asked_for(question)[0]
        return kind_of(self.measures[asked]).way(design.answer)

    def drops_shortcuts(self) -> bool:
        return any(design.shortcuts != "keep" for design in self.arms.values())

    def arms_given(self, shortcuts: Shortcuts) -> Mapping[str, PredictDesign]:
        """After each arm that has `shortcuts = "compare"` and shows one, the arm without them."""
        arms: dict[str, PredictDesign] = {}
        for name, design in self.arms.items():
            arms[name] = design
            shown = self._giving_away(shortcuts, design.ask).intersection(design.persona)
            if design.shortcuts == "compare" and shown:
                twin = "no_shortcuts" if name == "main" else f"{name}_no_shortcuts"
                arms.setdefault(twin, design.model_copy(update={"shortcuts": "drop"}))
        return arms

    def persona(self, design: PredictDesign, question: str) -> tuple[str, ...]:
        """Questions that are asked together have one persona, which gives none of them away."""
        asked = set(self.asked_for(question))
        if design.together:
            alike = sharing_a_persona(design, self.measures)
            asked.update(*(own for own in alike if not asked.isdisjoint(own)))
        dropped = self._giving_away(self.shortcuts, asked) if design.shortcuts == "drop" else ()
        return tuple(n for n in self._unrelated(design.persona, *asked) if n not in dropped)

    def _giving_away(self, shortcuts: Shortcuts, asked: Collection[str]) -> set[str]:
        """The shortcuts to these questions, and to their boxes and scales."""
        own = (q for q in shortcuts if any(name in asked for name in self.asked_for(q)))
        return {name for question in own for name in shortcuts[question]}

    @cached_property
    def blocks(self) -> dict[str, dict[str, Block]]:
        """By arm, and then by their first questions."""
        return {
            arm: {block[0]: block for block in blocks_of(design, self.measures)}
            for arm, design in self.arms.items()
        }

    def _block(self, asked: Slot | Trial) -> Block:
        return self.blocks[asked.condition.arm][asked.question or ""]

    def slot_questions(self, arm: str) -> Iterable[str]:
        return self.blocks[arm]

    def scored_in(self, slot: Slot) -> list[str]:
        return self._scored_for(self._block(slot))

    def _scored_for(self, asked: Iterable[str]) -> list[str]:
        return [name for question in asked for name in kind_of(self.measures[question]).scored()]

    @property
    def most_questions(self) -> int:
        return max(len(block) for own in self.blocks.values() for block in own.values())

    def applies(self, slot: Slot) -> pl.Expr:
        is_due = pl.any_horizontal(map(self._is_due, self._block(slot)))
        return _has_persona(self._wording(slot)) & is_due

    def is_answered(self, question: Measure) -> bool:
        return bool(self.units[question.name].count())

    def questions(self, trial: Trial) -> Sequence[str]:
        return self._scored_for(self._due(trial))

    def conduct(self, trial: Trial, traits: Traits) -> Dialogue[Sequence[Answer]]:
        if traits.recorded and not self.treatments.saw(trial.condition, trial.unit):
            return unrecorded(self.questions(trial))
        design = self.arms[trial.condition.arm]
        if not design.together:
            interview = self._interview(trial, traits)
            is_split = interview.wording.question.several
            return self._as_scored(interview.conduct()) if is_split else interview.conduct()
        interviews = [self._interview(trial._replace(question=q), traits) for q in self._due(trial)]
        if traits.recording:
            return self._as_scored(look_up_each(interviews, traits.recording))
        first = interviews[0]
        levels = self.variants.of(first.wording.question.name).get(first.variant or 0, {})
        items = in_order(interviews, self.variants.applied(design, levels).question_order)
        return self._as_scored(WAYS[design.together](items).conduct())

    def _interview(self, trial: Trial, traits: Traits) -> Interview:
        arm, variant = trial.condition.arm, None if traits.recorded else self.variant(trial)
        wording = self._wording(trial, variant)
        count, examples = trial.condition.count_of(EXAMPLES), []
        if count and not traits.recorded:
            pool = self._pools[arm, wording.question.name]
            examples = pool.draw(trial.unit, count, self.study.seed, trial.repeat)
        if self.treatments.factors:
            trial = trial._replace(unit=self.treatments.under(trial.condition, trial.unit))
        return Interview(self.study, self.arms[arm], trial, traits, wording, examples, variant)

    def _as_scored(self, dialogue: Dialogue[Sequence[Answer]]) -> Dialogue[Sequence[Answer]]:
        answers = yield from dialogue
        return [
            own for a in answers for own in kind_of(self.measures[a.question]).scored_answers(a)
        ]

    def _due(self, trial: Trial) -> Sequence[str]:
        """The questions of its block that its unit is asked, by the rule of `_is_due`."""
        block, unit = self._block(trial), trial.unit
        if len(block) == 1:
            return block
        return [q for q in block if all(unit[name] is not None for name in self._needed[q])]

    def baseline_names(self) -> tuple[str, ...]:
        """A study that gives people's later answers has no other use for them."""
        others = tuple(name for name in super().baseline_names() if name != RETEST)
        has_retest = any(later(name) in self.units.columns for name in self.measures)
        return (*others, RETEST) if has_retest else others

    def baseline(self, name: str) -> pl.DataFrame:
        problems: dict[tuple[str, tuple[str, ...], bool], list[int]] = {}
        for index, slot in enumerate(self.slots):
            split = self.arms[slot.condition.arm].forest == "split"
            for question, persona in self._to_predict[slot.condition.arm, slot.question]:
                problems.setdefault((question, persona, split), []).append(index)
        parts = []
        for (question, persona, split), slots in problems.items():
            shown = [self.measures[variable] for variable in persona]
            problem = Problem(self.units, self.measures[question], shown, self.study.seed, split)
            if (predicted := predictions(name, problem)) is not None:
                needed = {own for asked in self.asked_for(question) for own in self._needed[asked]}
                rows = self.units.select(ROW, *needed).drop_nulls()[ROW]
                own = pl.col("slot").is_in(slots) & pl.col(ROW).is_in(rows.implode())
                trials = self._seen(self.trials.filter(own))
                answers = trials.select("trial", ROW, question=pl.lit(question))
                # It is scored within the same variants, so that it meets a model on the same units.
                if (like := self.worded_like(question)) and self.variants.of(like):
                    answers = answers.with_columns(variant=self.variants_in(trials, like))
                parts.append(answers.join(predicted, on=ROW).drop(ROW))
        return pl.concat(parts, how="diagonal_relaxed") if parts else pl.DataFrame()

    @cached_property
    def _to_predict(self) -> dict[tuple[str, str | None], list[tuple[str, tuple[str, ...]]]]:
        """By arm and slot's question, what the baselines answer there, and what the forest is told:
        all that the model is. A scale goes with its first item."""
        found: dict[tuple[str, str | None], list[tuple[str, tuple[str, ...]]]] = defaultdict(list)
        for arm, design in self.arms.items():
            firsts = {q: first for first, block in self.blocks[arm].items() for q in block}
            for question in (q for q in self.scored(design) if not self.measures[q].new):
                asked, shown = self.asked_for(question), set(self.persona(design, question))
                persona = [m.name for m in self.wordings[arm, asked[0]].persona if m.name in shown]
                others = (name for name in self.also_shown(asked[0]) if name not in asked)
                told = tuple(dict.fromkeys([*persona, *others]))
                found[arm, firsts[asked[0]]].append((question, told))
        return found

    def _seen(self, trials: pl.DataFrame) -> pl.DataFrame:
        """Of these rows of `trials`, those under the treatments' levels that their units saw."""
        for name, *_ in self.treatments.factors:
            asked = pl.Series([slot.condition.levels[name] for slot in self.slots])
            trials = trials.filter(asked[trials["slot"]] == self.units[name][trials[ROW]])
        return trials

    def notes(self) -> dict[str, int]:
        notes = {}
        for (arm, question), wording in self.wordings.items():
            answered = _have_all(name for name in self._needed[question] if name == question)
            unanswered, blank, lacking = self.units.select(
                unanswered=(~answered).sum(),
                blank=(answered & ~_has_persona(wording)).sum(),
                lacking=(answered & ~self._is_due(question)).sum(),
            ).row(0)
            notes[f'have no answer to "{question}", and are not asked it'] = unanswered
            notes[f'have an empty persona in arm "{arm}", and are not asked "{question}"'] = blank
            if piped := self.treatments.piped(question):
                notes[f'lack {in_words(piped, "or")}, and are not asked "{question}"'] = lacking
        return {note: rows for note, rows in notes.items() if rows}

    def check(self) -> None:
        super().check()
        self.treatments.check()
        for arm, design in self.arms.items():
            check_arm(self, arm, self.treatments.names)
            for measure in (self.measures[name] for name in design.ask):
                if not (measure.new or self.is_answered(measure)):
                    key = self.study.key_of(arm)
                    raise InputError(f'{key}.ask: nobody has an answer to "{measure.name}".')
        check_crossing(self.study, self.variants)
        check_blocks(self, self.treatments.piped)
        check_aliases(self.study, self.measures)
        for slot in self.slots if self.design.treatments else ():
            for variant in self.variants.of(slot.question or "") or [None]:
                key = self.study.key_of(slot.condition.arm)
                self.treatments.check_shown(self._wording(slot, variant).stimuli, key)
        for (arm, _), pool in self._pools.items():
            pool.check(max(self.arms[arm].examples))
        if self.study.data.labelled:
            self._check_withheld()

    def _check_withheld(self) -> None:
        """Prompts that told more of the labelled people would bias the corrected estimates."""
        asked = set(self.study.questions)
        for arm, question in self.wordings:
            design = self.arms[arm]
            used = {*self.persona(design, question), *self._unrelated(design.match, question)}
            for name in sorted(used & asked):
                raise InputError(
                    f'data.labelled: "{name}" is asked, and so is withheld for most people, but '
                    f'arm "{arm}" uses it to ask "{question}". Ask it in a study of its own.'
                )

    def _unrelated(self, names: Sequence[str], *questions: str) -> list[str]:
        """Leave out the questions themselves, their columns under other names, and their topics."""
        columns = {self.measures[question].column for question in questions}
        topics = {self.measures[question].topic for question in questions} - {None, ""}
        return [
            measure.name
            for measure in (self.measures[name] for name in names)
            if measure.column not in columns and measure.topic not in topics
        ]

    @cached_property
    def _needed(self) -> dict[str, list[str]]:
        """By question, the variables that a unit must have a value of, to be asked it."""
        needed = {}
        for question in self.study.questions:
            is_open = self.study.data.labelled or self.measures[question].new
            needed[question] = [*([] if is_open else [question]), *self.treatments.piped(question)]
        return needed

    def _is_due(self, question: str) -> pl.Expr:
        return _have_all(self._needed[question])

    @cached_property
    def wordings(self) -> Mapping[tuple[str, str], Wording]:
        """Those of each arm's first condition, in no variant."""
        firsts: dict[tuple[str, str], Wording] = {}
        for condition in self.conditions:
            for question in self.arms[condition.arm].ask:
                slot = Slot(condition, question, 1)
                firsts.setdefault((condition.arm, question), self._wording(slot))
        return firsts

    def _wording(self, asked: Slot | Trial, variant: int | None = None) -> Wording:
        return self._prompts.wording(asked.condition, asked.question or "", variant)

    @cached_property
    def _prompts(self) -> Prompts:
        return Prompts(self, self.treatments, self.style)

    @cached_property
    def _pools(self) -> dict[tuple[str, str], ExamplePool]:
        return {
            (arm, question): ExamplePool(
                self.units,
                self.measures[question],
                self._unrelated(design.match, question),
                _has_persona(self.wordings[arm, question]) & self._is_due(question),
            )
            for arm, design in self.arms.items()
            for question in design.ask
            if any(design.examples)
        }


def _have_all(names: Iterable[str]) -> pl.Expr:
    return pl.all_horizontal(True, *(pl.col(name).is_not_null() for name in names))


def _has_persona(wording: Wording) -> pl.Expr:
    if not wording.persona:
        return pl.lit(True)
    return pl.any_horizontal(pl.col(measure.name).is_not_null() for measure in wording.persona)
