"""An experiment's treatments in its survey: their levels, their stimuli, and who saw which."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import polars as pl

from doxa.adapters.types import RequestError
from doxa.errors import InputError, blaming, suggest
from doxa.studies.config.schema import Study
from doxa.studies.config.stimulus import Shown, Stimulus
from doxa.studies.config.variables import Measure, Variable
from doxa.studies.data.coding import MAX_FOUND_OPTIONS
from doxa.studies.data.draws import draw
from doxa.studies.data.readers.codes import canonical_codes, labels_by_code
from doxa.studies.data.readers.decoding import decode
from doxa.studies.data.survey import CHOICE_SET, DRAWN_AS, LABELLED, UNIT, Survey, sample_order
from doxa.text import count, fold_answer, some

MAX_STIMULUS_BYTES = 200_000
MAX_DRAWN_PROFILES = 500_000
DEFAULT_TASKS = 5
_FILE_ENDINGS = (".txt", ".md", ".png", ".jpg", ".jpeg", ".gif", ".webp")
_PLACE = "_place"


def with_treatments(study: Study, survey: Survey, base: Path) -> Survey:
    """Each treatment becomes a class whose first option is the reference. A new one is assigned."""
    experiment = study.design.experiment()
    _check_keys(study)
    if not experiment.treatments:
        return survey
    rows, measures = survey.rows, dict(survey.measures)
    for name in experiment.treatments:
        with blaming(f"variables.{name}"):
            cells, measure = _as_class(rows[name], measures[name])
            measures[name] = _with_stimuli(measure, study.variables[name], base)
        rows = rows.with_columns(cells)
    fielded = [name for name in experiment.treatments if not measures[name].new]
    new = [measures[name] for name in experiment.treatments if measures[name].new]
    if fielded and study.data.labelled:
        rows = _with_unlabelled_assigned(rows, fielded, study.seed)
    dropped = dict(survey.audit.dropped)
    for name in () if experiment.conjoint else fielded:
        if lost := rows[name].null_count():
            dropped[f'have no value of the treatment "{name}"'] = lost
            rows = rows.drop_nulls(name)
    if rows.is_empty():
        raise InputError("design.treatments: no row has a value of them all.")
    if new and experiment.conjoint:
        rows = _with_drawn_profiles(rows, new, study)
    elif new:
        rows = _dealt(rows, new, study.seed)
    audit = survey.audit.model_copy(update={"dropped": dropped})
    return replace(survey, rows=rows, measures=measures, audit=audit)


def _check_keys(study: Study) -> None:
    experiment, variables = study.design.experiment(), study.variables
    for name, variable in variables.items():
        if variable.shows and name not in experiment.treatments:
            raise InputError(
                f"variables.{name}.shows: only a treatment shows anything. Add "
                f'treatments = ["{name}"] under [design].'
            )
    if study.data.choice_set and not experiment.conjoint:
        raise InputError("data.choice_set: it is for a conjoint. Add conjoint = true to [design].")
    if not experiment.conjoint:
        for key in ("profiles", "tasks"):
            if getattr(experiment, key):
                raise InputError(f"design.{key}: it is for a conjoint. Add conjoint = true.")
    new = [name for name in experiment.treatments if variables[name].new]
    answered = [name for name in study.questions if not variables[name].new]
    if new and answered:
        raise InputError(
            f'variables.{new[0]}.new: people answered "{answered[0]}" without this treatment, so '
            "their answers say nothing of its effect. Ask only questions that have new = true."
        )
    if experiment.conjoint:
        _check_conjoint(study, new)


def _check_conjoint(study: Study, new: Sequence[str]) -> None:
    experiment, data = study.design.experiment(), study.data
    if not experiment.treatments:
        raise InputError("design.conjoint: list the profiles' attributes under treatments.")
    if len(experiment.profiles) == 1:
        raise InputError("design.profiles: give two or more headings, or none for a lone profile.")
    if new:
        if len(new) < len(experiment.treatments) or data.choice_set:
            raise InputError(
                "design.treatments: a conjoint's profiles are either all drawn, with new = true "
                "on every attribute and no data.choice_set, or all read from the file."
            )
        return
    if experiment.tasks:
        raise InputError("design.tasks: it is for drawn profiles, and these are in the file.")
    if not data.cluster:
        raise InputError(
            "design.conjoint: one person's tasks are alike, and intervals must allow for that. "
            "Set data.cluster to the column that identifies the person."
        )
    if bool(data.choice_set) != bool(experiment.profiles):
        raise InputError(
            "design.profiles: to show profiles side by side, give both their headings here, such "
            'as ["Candidate 1", "Candidate 2"], and data.choice_set.'
        )


def _as_class(cells: pl.Series, measure: Measure) -> tuple[pl.Series, Measure]:
    """A number, such as a price or a bare code, gets a level for each value."""
    options = measure.options
    if options is None and not measure.new:
        names = {number: f"{number:.15g}" for number in cells.drop_nulls().unique().sort()}
        if len(names) > MAX_FOUND_OPTIONS:
            raise InputError(
                f"a treatment is a few conditions, and this has {len(names):,} values. Give it "
                "bands, or put it in the question as {{ NAME }} and use regress."
            )
        cells, options = cells.replace_strict(names, return_dtype=pl.String), (*names.values(),)
    if len(options or ()) < 2:
        raise InputError("a treatment needs two or more values.")
    return cells, measure.model_copy(update={"options": options, "range": None})


def _with_stimuli(measure: Measure, variable: Variable, base: Path) -> Measure:
    if not variable.shows:
        return measure
    options, shows = measure.options or (), {}
    known = labels_by_code(variable.values or {})
    known |= {fold_answer(option): option for option in options}
    codes = canonical_codes(variable.shows)
    for (key, shown), code in zip(variable.shows.items(), codes, strict=True):
        option = key if key in options else known.get(fold_answer(key)) or known.get(code)
        if option is None:
            raise InputError(
                f'shows has "{key}", which is not one of its values. {suggest(key, options)} To '
                "try a condition that nobody saw, list it under values too."
            )
        if option in shows:
            raise InputError(f'shows has "{option}" twice.')
        with blaming(f"shows.{key}"):
            shows[option] = _read(shown, base)
    if lacking := [option for option in options if option not in shows]:
        raise InputError(
            f"shows has nothing for {some(lacking)}. Give each value its text, which is "
            '"" for a control that saw none; or list it under missing.'
        )
    return measure.model_copy(update={"options": tuple(shows), "shows": shows})


def _read(shown: Shown, base: Path) -> Stimulus:
    text = shown.text
    if text.lower().endswith(_FILE_ENDINGS) and len(text.split()) == 1 and "://" not in text:
        key = "file" if text.lower().endswith((".txt", ".md")) else "image"
        raise InputError(f'the model would read just this name. Write {{ {key} = "{text}" }}.')
    if shown.file:
        text = _text_of(base / Path(shown.file).expanduser())
    if not shown.image:
        return Stimulus(text=text.strip())
    from doxa.adapters.pictures import inspect

    try:
        image = inspect((base / Path(shown.image).expanduser()).resolve())
    except RequestError as error:
        raise InputError(f"{shown.image}: {error}.") from None
    return Stimulus(text=text.strip(), image=image.path, sha256=image.sha256)


def _text_of(path: Path) -> str:
    try:
        if not path.is_file():
            raise InputError(f"there is no file {path}.")
        if path.stat().st_size > MAX_STIMULUS_BYTES:
            raise InputError(f"{path.name} is past the limit of {MAX_STIMULUS_BYTES // 1000} KB.")
        raw = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path.name} cannot be opened ({error.strerror}).") from None
    try:
        text = decode(raw).text
    except InputError:
        text = None
    if text is None or "\0" in text or text.startswith(("%PDF", "{\\rtf")):
        raise InputError(f"{path.name} is not plain text. Save it as a .txt file, in UTF-8.")
    if not text.strip():
        raise InputError(f"{path.name} is empty.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _lots(rows: pl.DataFrame, size: int, *parts: object) -> list[int]:
    """For each row, a lasting number below `size`."""
    names = rows.get_column(DRAWN_AS, default=rows[UNIT])
    return [draw(*parts, name) % size for name in names]


def _with_unlabelled_assigned(rows: pl.DataFrame, names: Sequence[str], seed: int) -> pl.DataFrame:
    """People outside the subsample may never have been assigned. Each takes the conditions of a
    labelled person, drawn by lot, so that both groups have the same design."""
    unassigned = pl.all_horizontal(pl.col(name).is_null() for name in names)
    donors = rows.filter(pl.col(LABELLED) & ~unassigned).select(names)
    if donors.is_empty():
        raise InputError("data.labelled: nobody who meets it has a value of the treatments.")
    drawn = donors[_lots(rows, len(donors), seed, "assignment")]
    return rows.with_columns(
        pl.when(unassigned & ~pl.col(LABELLED)).then(drawn[name]).otherwise(name).alias(name)
        for name in names
    )


def _dealt(rows: pl.DataFrame, new: Sequence[Measure], seed: int) -> pl.DataFrame:
    """Units take the combinations in turn, in sample order, so that any sample is balanced."""
    order = sample_order(rows, seed).arg_sort()
    cells = pl.DataFrame(
        # A design with more combinations than units is refused later, and is not spelt out here.
        [cell for cell, _ in zip(product(*(m.options or () for m in new)), order, strict=False)],
        [measure.name for measure in new],
        orient="row",
    )
    return rows.with_columns(cells[order % len(cells)].get_columns())


def _with_drawn_profiles(rows: pl.DataFrame, new: Sequence[Measure], study: Study) -> pl.DataFrame:
    """A row for each respondent, task and profile, with attributes drawn evenly and apart."""
    experiment = study.design.experiment()
    tasks, width = experiment.tasks or DEFAULT_TASKS, len(experiment.profiles) or 1
    if len(rows) * tasks * width > MAX_DRAWN_PROFILES:
        raise InputError(
            f"design.tasks: {count(len(rows), 'respondent')} x {count(tasks * width, 'profile')} "
            f"is past the limit of {MAX_DRAWN_PROFILES:,} profiles. Lower it, or keep fewer rows."
        )
    grid = pl.DataFrame(
        list(product(range(1, tasks + 1), range(1, width + 1))), ["_task", _PLACE], orient="row"
    )
    rows = rows.join(grid, how="cross", maintain_order="left_right")
    if width > 1:
        rows = rows.with_columns(pl.format("{}-{}", UNIT, "_task").alias(CHOICE_SET))
    ids = [name for name in (UNIT, DRAWN_AS) if name in rows.columns]
    rows = rows.with_columns(pl.format("{}-{}-{}", id_, "_task", _PLACE).alias(id_) for id_ in ids)
    return rows.drop(grid.columns).with_columns(
        pl.Series(measure.name, options).gather(
            _lots(rows, len(options), study.seed, "profile", measure.name)
        )
        for measure in new
        if (options := measure.options)
    )
