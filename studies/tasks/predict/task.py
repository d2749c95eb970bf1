"""The predict task: one trial per respondent, arm, question, example count and repeat."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import polars as pl

from doxa.adapters import clip
from doxa.errors import InputError, suggest
from doxa.studies.config import templates
from doxa.studies.config.schema import Way
from doxa.studies.config.task_type import EXAMPLES, Factor
from doxa.studies.config.variables import Measure
from doxa.studies.design.kinds import kind_of
from doxa.studies.design.task import ROW, SIZE, Shortcuts, Task
from doxa.studies.design.trials import Condition, Dialogue, Slot, Traits, Trial
from doxa.studies.design.variants import Levels, Variants, Varied
from doxa.studies.design.wording import TEMPLATE_NAMES, Style, Wording
from doxa.studies.replies.answer import Answer
from doxa.studies.replies.marks import clashes
from doxa.studies.tasks.predict.baselines import Problem, predictions
from doxa.studies.tasks.predict.design import PredictDesign
from doxa.studies.tasks.predict.examples import ExamplePool
from doxa.studies.tasks.predict.experiment import Treatments
from doxa.studies.tasks.predict.interview import Interview, unrecorded
from doxa.studies.tasks.predict.standard import standard_factors
from doxa.studies.tasks.predict.varying import check_crossing, variants_of
from doxa.text import in_words

MAX_FALLBACK_RANGE = 200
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
        return kind_of(self.measures[question]).way(design.answer)

    def drops_shortcuts(self) -> bool:
        return any(design.shortcuts != "keep" for design in self.arms.values())

    def arms_given(self, shortcuts: Shortcuts) -> Mapping[str, PredictDesign]:
        """After each arm that has `shortcuts = "compare"` and shows one, the arm without them."""
        arms: dict[str, PredictDesign] = {}
        for name, design in self.arms.items():
            arms[name] = design
            shown = any(set(shortcuts.get(ask, ())) & set(design.persona) for ask in design.ask)
            if design.shortcuts == "compare" and shown:
                twin = "no_shortcuts" if name == "main" else f"{name}_no_shortcuts"
                arms.setdefault(twin, design.model_copy(update={"shortcuts": "drop"}))
        return arms

    def persona(self, design: PredictDesign, question: str) -> tuple[str, ...]:
        dropped = self.shortcuts.get(question, ()) if design.shortcuts == "drop" else ()
        return tuple(n for n in self._unrelated(design.persona, question) if n not in dropped)

    def applies(self, slot: Slot) -> pl.Expr:
        wording = self._wording(slot)
        return self._has_persona(wording) & self._has_answer(wording) & self._has_piped(wording)

    def is_answered(self, question: Measure) -> bool:
        return bool(self.units[question.name].count())

    def questions(self, trial: Trial) -> Sequence[str]:
        return [self._wording(trial).question.name]

    def conduct(self, trial: Trial, traits: Traits) -> Dialogue[Sequence[Answer]]:
        arm, variant = trial.condition.arm, None if traits.recorded else self.variant(trial)
        wording = self._wording(trial, variant)
        count, examples = trial.condition.count_of(EXAMPLES), []
        if count and not traits.recorded:
            pool = self._pools[arm, wording.question.name]
            examples = pool.draw(trial.unit, count, self.study.seed, trial.repeat)
        if traits.recorded and not self.treatments.saw(trial.condition, trial.unit):
            return unrecorded(wording.question.name)
        if self.treatments.factors:
            trial = trial._replace(unit=self.treatments.under(trial.condition, trial.unit))
        design = self.arms[arm]
        return Interview(self.study, design, trial, traits, wording, examples, variant).conduct()

    def baseline(self, name: str) -> pl.DataFrame:
        problems: dict[tuple[str, tuple[str, ...], bool], list[int]] = {}
        for index, slot in enumerate(self.slots):
            wording = self._wording(slot)
            if wording.question.new:
                continue
            # The forest is told all that the model is.
            persona = tuple(measure.name for measure in wording.persona)
            persona += tuple(n for n in self.also_shown(wording.question.name) if n not in persona)
            split = self.arms[slot.condition.arm].forest == "split"
            problems.setdefault((wording.question.name, persona, split), []).append(index)
        parts = []
        for (question, persona, split), slots in problems.items():
            shown = [self.measures[variable] for variable in persona]
            problem = Problem(self.units, self.measures[question], shown, self.study.seed, split)
            if (predicted := predictions(name, problem)) is not None:
                trials = self._seen(self.trials.filter(pl.col("slot").is_in(slots)))
                answers = trials.select("trial", ROW, question=pl.lit(question))
                # It is scored within the same variants, so that it meets a model on the same units.
                if self.variants.of(question):
                    answers = answers.with_columns(variant=self.variants_in(trials, question))
                parts.append(answers.join(predicted, on=ROW).drop(ROW))
        return pl.concat(parts, how="diagonal_relaxed") if parts else pl.DataFrame()

    def _seen(self, trials: pl.DataFrame) -> pl.DataFrame:
        """Of these rows of `trials`, those under the treatments' levels that their units saw."""
        for name, *_ in self.treatments.factors:
            asked = pl.Series([slot.condition.levels[name] for slot in self.slots])
            trials = trials.filter(asked[trials["slot"]] == self.units[name][trials[ROW]])
        return trials

    def notes(self) -> dict[str, int]:
        notes = {}
        for (arm, question), wording in self.wordings.items():
            answered = self._has_answer(wording)
            unanswered, blank = (
                self.units.with_columns(
                    _unanswered=~answered, _blank=answered & ~self._has_persona(wording)
                )
                .select(pl.col("_unanswered", "_blank").sum())
                .row(0)
            )
            notes[f'have no answer to "{question}", and are not asked it'] = unanswered
            notes[f'have an empty persona in arm "{arm}", and are not asked "{question}"'] = blank
            if piped := self.treatments.piped(question):
                lacking = self.units.filter(answered & ~self._has_piped(wording))
                notes[f'lack {in_words(piped, "or")}, and are not asked "{question}"'] = len(
                    lacking
                )
        return {note: rows for note, rows in notes.items() if rows}

    def check(self) -> None:
        super().check()
        self.treatments.check()
        for arm, design in self.arms.items():
            varied = (own for q in design.ask for own in self.variants.of(q).values())
            designs = dict.fromkeys((self._varied(design, levels) for levels in varied), "vary")
            designs.pop(design, None)
            for each, key in {design: self.study.key_of(arm), **designs}.items():
                self._check_design(each, key)
                self._check_templates(each, key)
                self._check_labels(each, key)
        check_crossing(self.study, self.variants)
        self._check_aliases()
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
        asked = {question for _, question in self.wordings}
        for arm, question in self.wordings:
            design = self.arms[arm]
            used = {*self.persona(design, question), *self._unrelated(design.match, question)}
            for name in sorted(used & asked):
                raise InputError(
                    f'data.labelled: "{name}" is asked, and so is withheld for most people, but '
                    f'arm "{arm}" uses it to ask "{question}". Ask it in a study of its own.'
                )

    def _check_design(self, design: PredictDesign, key: str) -> None:
        if design.fallback and not clip.is_installed():
            raise InputError(
                "design.fallback: \"clip\" needs Doxa's clip extra. In Doxa's folder, run "
                "`make install EXTRAS=clip`; or remove this key."
            )
        if design.answer == "distribution" and design.style == "first_person":
            raise InputError(f'{key}.style: answer = "distribution" needs the interview style.')
        if design.persona_form == "second_person" and design.style == "first_person":
            raise InputError(f"{key}.persona_form: the second person needs the interview style.")
        if design.answer == "distribution" and any(design.examples):
            raise InputError(f"{key}.examples: one respondent's answer is no example of shares.")
        for measure in (self.measures[name] for name in design.ask):
            if not (measure.new or self.is_answered(measure)):
                raise InputError(f'{key}.ask: nobody has an answer to "{measure.name}".')
            if measure.options is not None and len(measure.options) < 2:
                raise InputError(f"variables.{measure.name}: a question needs two or more options.")
            if design.fallback and measure.range:
                low, high = measure.range
                if high - low > MAX_FALLBACK_RANGE:
                    raise InputError(
                        f'{key}.fallback: CLIP picks among decades, and "{measure.name}" spans '
                        f"more than {MAX_FALLBACK_RANGE}. Give it bands."
                    )

    def _check_labels(self, design: PredictDesign, key: str) -> None:
        if design.labels in (None, "words"):
            return
        if design.style == "first_person" and not design.prompt:
            raise InputError(
                f"{key}.labels: the first-person style lists no options, so {design.labels} would "
                "stand for nothing. Remove this key, or write a prompt that uses {{ choices }}."
            )
        # Doxa's own list drops marks that clash. A list in the study's prompt keeps them.
        if design.prompt and "choices" not in templates.names_in(design.prompt):
            for name in design.ask:
                if clashes(design.labels, self.measures[name].options or ()):
                    raise InputError(
                        f'{key}.labels: the options of "{name}" are {design.labels} themselves, '
                        'so a reply could mean two of them. Ask it with labels = "words".'
                    )

    def _check_aliases(self) -> None:
        for name, variable in self.study.variables.items():
            options = self.measures[name].options or ()
            owners = {option.casefold(): option for option in options}
            for option, aliases in variable.aliases.items():
                if option not in options:
                    hint = suggest(option, options) if options else "A number has no options."
                    raise InputError(
                        f'variables.{name}.aliases: there is no option "{option}". {hint}'
                    )
                for alias in aliases:
                    if (owner := owners.setdefault(alias.casefold(), option)) != option:
                        raise InputError(
                            f'variables.{name}.aliases: "{alias}" names both "{owner}" and '
                            f'"{option}". Keep it for one.'
                        )

    def _check_templates(self, design: PredictDesign, key: str) -> None:
        known = ["persona", *design.persona, *self.treatments.names]
        # An export of `calls` tells Doxa's own steps by these names.
        own_steps = ["answer", "reversed", "fallback", *(["reader"] if design.reader else [])]
        for name in design.chain:
            if name in (*known, *TEMPLATE_NAMES, *own_steps):
                raise InputError(f"steps.{name}: this name is taken. Choose another.")
            templates.check(self.study.steps[name].prompt, f"steps.{name}.prompt", known)
            known.append(name)
        known += TEMPLATE_NAMES
        templates.check(design.prompt or "", f"{key}.prompt", known)
        templates.check(design.system or "", f"{key}.system", known)
        if name := design.explain or "":
            templates.check(self.study.steps[name].prompt, f"steps.{name}.prompt", known)

    def _unrelated(self, names: Sequence[str], question: str) -> list[str]:
        """Leave out the question itself, its column under another name, and its topic."""
        asked = self.measures[question]
        return [
            measure.name
            for measure in (self.measures[name] for name in names)
            if measure.column != asked.column and (not asked.topic or measure.topic != asked.topic)
        ]

    def _has_answer(self, wording: Wording) -> pl.Expr:
        if self.study.data.labelled or wording.question.new:
            return pl.lit(True)
        return pl.col(wording.question.name).is_not_null()

    def _has_piped(self, wording: Wording) -> pl.Expr:
        names = self.treatments.piped(wording.question.name)
        return pl.all_horizontal(True, *(pl.col(name).is_not_null() for name in names))

    def _has_persona(self, wording: Wording) -> pl.Expr:
        if not wording.persona:
            return pl.lit(True)
        return pl.any_horizontal(pl.col(m.name).is_not_null() for m in wording.persona)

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
        key = asked.condition.number, asked.question or "", variant
        if key not in self._by_condition:
            self._by_condition[key] = self._worded(asked.condition, *key[1:])
        return self._by_condition[key]

    def _worded(self, condition: Condition, question: str, variant: int | None) -> Wording:
        variants = self.variants
        levels = variants.of(question)[variant] if variant else {}
        design = self._varied(self.arms[condition.arm], levels)
        style = self.style(condition, design)
        key = style, condition.arm, question, variant
        if key not in self._by_style:  # Conditions that differ only in their examples share one.
            names = self.persona(design, question)
            names = names[::-1] if design.persona_order == "reversed" else names
            persona = [variants.worded(self._shown(name, design), levels, "says") for name in names]
            asked = variants.worded(self.measures[question], levels, "question")
            aliases = self.study.variables[question].aliases
            language, stimuli = self.study.language, self.treatments.stimuli(style, asked)
            self._by_style[key] = Wording(style, asked, persona, language, aliases, stimuli)
        return self._by_style[key]

    def _shown(self, name: str, design: PredictDesign) -> Measure:
        """A list goes by the study's own label. A file's, or a variable's name, may be a code."""
        if design.persona_form == "list" and self.study.variables[name].label:
            return self.measures[name].model_copy(update={"says": None, "question": None})
        return self.measures[name]

    def _varied(self, design: PredictDesign, levels: Levels) -> PredictDesign:
        keys = self.variants.keys(levels)
        return design.model_copy(update=keys) if keys else design

    @cached_property
    def _by_condition(self) -> dict[tuple[int, str, int | None], Wording]:
        return {}

    @cached_property
    def _by_style(self) -> dict[tuple[Style, str, str, int | None], Wording]:
        return {}

    @cached_property
    def _pools(self) -> dict[tuple[str, str], ExamplePool]:
        return {
            (arm, question): ExamplePool(
                self.units,
                self.measures[question],
                self._unrelated(design.match, question),
                self._has_persona(self.wordings[arm, question])
                & self._has_piped(self.wordings[arm, question]),
            )
            for arm, design in self.arms.items()
            for question in design.ask
            if any(design.examples)
        }
