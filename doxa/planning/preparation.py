"""From a study file to a bundle. This runs in the client, which can read the user's files."""

import hashlib
from dataclasses import replace
from pathlib import Path

from doxa.adapters.gguf.model_files import digest, fetch
from doxa.adapters.hosted.option_tokens import token_owners
from doxa.adapters.models import GgufModel, HostedModel, RecordedModel
from doxa.adapters.types import SetupError
from doxa.errors import InputError, blaming, suggest
from doxa.planning.bundle import Bundle, Prepared
from doxa.planning.estimate import dry_run
from doxa.planning.tables import find_shortcuts
from doxa.studies.config.schema import Study
from doxa.studies.config.study_file import blaming_study
from doxa.studies.data.batteries import with_batteries
from doxa.studies.data.derived import declaring
from doxa.studies.data.loading import load_survey
from doxa.studies.design.corrections import load_corrections
from doxa.studies.design.formulas import regression_tables
from doxa.studies.design.leaks import leaks
from doxa.studies.recorded import load_recorded
from doxa.text import in_words


def prepare(study: Study, path: Path, first_id: tuple[str, ...] | None = None) -> Bundle:
    """Read and check the data. No model file is fetched, so `doxa plan` can stop here."""
    base = path.resolve().parent
    with blaming_study(path):
        study = with_batteries(study, base)
        survey = load_survey(study, base, first_id)
        study = declaring(study, survey.measures)
        prepared = Prepared(
            path=str(path.resolve()),
            study=_with_steady_reader(study),
            measures=survey.measures,
            audit=survey.audit,
        )
        bundle = Bundle(prepared, {"rows": survey.rows, "strata": survey.strata})
        _check_reader(study)
        prepared.check_prices()
        bundle.task.check()
        if bundle.task.drops_shortcuts():
            bundle = _knowing_shortcuts(bundle)
        if bundle.task.trials.is_empty():
            raise InputError("design: no unit has both a persona and an answer to be asked.")
        _check_hosted_options(bundle)
        if found := leaks(bundle.task):
            bundle = _updated(bundle, cautions=(*bundle.prepared.cautions, *found))
        if regressions := regression_tables(bundle.task):
            bundle = replace(bundle, inputs={**bundle.inputs, **regressions})
        return _with_second_readings(_with_recordings(bundle, base), base)


def with_model_files(bundle: Bundle) -> Bundle:
    """Fetch and hash the model files, which a run's identity and its requests' hashes depend on."""
    prepared, base = bundle.prepared, Path(bundle.prepared.path).parent
    models, files = dict(prepared.study.models), {}
    for name, model in prepared.study.models.items():
        if isinstance(model, RecordedModel):
            # Of the replies as read, since the study's `values` say what their codes mean.
            replies = bundle.inputs[f"recorded:{name}"].write_csv().encode()
            files[name] = {"recorded": hashlib.sha256(replies).hexdigest()}
        elif isinstance(model, GgufModel):
            paths = {}
            for key, given in model.model_dump(
                include={"gguf", "mmproj"}, exclude_none=True
            ).items():
                with blaming_study(Path(prepared.path)), blaming(f"models.{name}.{key}"):
                    paths[key] = _model_file(given, base)
            files[name] = {key: digest(path) for key, path in paths.items()}
            models[name] = model.model_copy(update={k: str(path) for k, path in paths.items()})
    study = prepared.study.model_copy(update={"models": models})
    return _updated(bundle, study=study, files=files)


def _updated(bundle: Bundle, **fields: object) -> Bundle:
    return replace(bundle, prepared=bundle.prepared.model_copy(update=fields))


def _with_recordings(bundle: Bundle, base: Path) -> Bundle:
    inputs, audit = dict(bundle.inputs), bundle.prepared.audit
    readings, cautions = list(audit.readings), list(bundle.prepared.cautions)
    for name, model in bundle.prepared.study.models.items():
        if isinstance(model, RecordedModel):
            with blaming(f"models.{name}.recorded"):
                recorded = load_recorded(base, name, model, bundle.task)
            inputs[f"recorded:{name}"] = recorded.table
            readings += recorded.readings
            cautions += recorded.cautions
    audit = audit.model_copy(update={"readings": tuple(dict.fromkeys(readings))})
    return _updated(replace(bundle, inputs=inputs), audit=audit, cautions=tuple(cautions))


def _with_second_readings(bundle: Bundle, base: Path) -> Bundle:
    """A reader and corrections give a reply one option or one number."""
    study = bundle.prepared.study
    if not (study.reader or study.corrections):
        return bundle
    key = "design.reader" if study.reader else "corrections"
    wordings = bundle.task.wordings
    single = {name: w for (_, name), w in wordings.items() if w.takes_one}
    if not single:
        raise InputError(
            f"{key}: this reads one option or number from a reply, and no table of ratings or "
            "of shares, nor several ticks. Remove it; `reask` asks again where such a reply "
            "cannot be read."
        )
    if arms := [arm for (arm, _), wording in wordings.items() if wording.way == "distribution"]:
        caution = f"Only the rules read the shares in arm {in_words(list(dict.fromkeys(arms)))}."
        bundle = _updated(bundle, cautions=(*bundle.prepared.cautions, caution))
    if not study.corrections:
        return bundle
    with blaming("corrections"):
        corrections = load_corrections(base / study.corrections, study, single)
    return replace(bundle, inputs={**bundle.inputs, "corrections": corrections})


def _check_reader(study: Study) -> None:
    if (name := study.reader) is None:
        return
    if name not in study.models:
        raise InputError(
            f"design.reader: there is no [models.{name}]. {suggest(name, study.models)}"
        )
    model = study.models[name]
    if isinstance(model, RecordedModel):
        raise InputError(f"design.reader: {name} is recorded, and can read nothing new.")
    if isinstance(model, HostedModel) and model.batch:
        raise InputError(
            f"design.reader: {name} answers in batches, and each wave of replies would wait up "
            "to a day to be read. Name a model without batch = true."
        )


def _with_steady_reader(study: Study) -> Study:
    """A local reader gives its likeliest reading. Some hosted models refuse any temperature."""
    name = study.reader or ""
    model = study.models.get(name)
    if name in study.studied or not isinstance(model, GgufModel) or model.temperature is not None:
        return study
    steady = model.model_copy(update={"temperature": 0.0})
    return study.model_copy(update={"models": {**study.models, name: steady}})


def _model_file(name: str, base: Path) -> Path:
    if name != "demo":
        return fetch(name, base)
    from doxa.adapters.gguf.demo_model import demo_model

    return demo_model()


def _check_hosted_options(bundle: Bundle) -> None:
    """A run would find this out only at the question, after it had paid for others."""
    # Decisions are among whole options, however they begin.
    hosted = [name for name, m in bundle.prepared.hosted().items() if m.route != "decisions"]
    for name in (name for name in bundle.prepared.study.studied if name in hosted):
        task = bundle.task
        trials = {(t.condition.arm, t.question, task.variant(t)): t for t in task.specimens()}
        for (_, question, _), trial in trials.items():
            try:
                for ask in dry_run(bundle, name, trial, lambda *_: ""):
                    token_owners(ask.request.options)
            except SetupError as error:
                raise InputError(f"variables.{question}, for models.{name}: {error}") from None


def _knowing_shortcuts(bundle: Bundle) -> Bundle:
    shortcuts: dict[str, tuple[str, ...]] = {}
    for question, variable in {(r["question"], r["variable"]): 0 for r in find_shortcuts(bundle)}:
        shortcuts[question] = (*shortcuts.get(question, ()), variable)
    study = bundle.prepared.study.model_copy(update={"arms": bundle.task.arms_given(shortcuts)})
    return _updated(bundle, study=study, shortcuts=shortcuts)
