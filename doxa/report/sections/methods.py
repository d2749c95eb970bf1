"""What was done, in the detail that a paper needs."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import PurePath
from typing import Any

import orjson

from doxa.adapters.hosted.provider import provider_for
from doxa.adapters.models import GgufModel, HostedModel, ModelSettings
from doxa.report.blocks import Blocks, Bullets
from doxa.report.outline import Outline
from doxa.report.report_data import ReportData
from doxa.report.sections import forecasts, reading, sending, wording
from doxa.studies.design.persona import spell_number
from doxa.text import count, dollars, in_words, stretch
from doxa.verdict.parts import OWN_REPLIES, Row, Table, listed
from doxa.verdict.stopping import stopping_methods


def methods(report: ReportData, own: Outline) -> Blocks:
    study, usage = report.study, _usage(report, OWN_REPLIES)
    reader = _usage(report, "role = 'reader'", whose="''").get("") if study.reader else None
    read, sent = reading.counts(report), sending.counts(report)
    yield " ".join([*_data_sentences(report), *own.data(report)])
    if readings := report.prepared.audit.readings:
        yield Bullets("How the data file was read", readings, "plain")
    design = [*_design_sentences(report, usage), *own.design(report), *sending.sentences(sent)]
    yield " ".join([*design, *_inherited_draws(report)])
    yield " ".join(
        [*reading.sentences(report, read), *own.analysis(report), *_analysis_sentences(report)]
    )
    yield from forecasts.sentences(report)
    models = [(name, study.models[name], usage.get(name)) for name in study.studied]
    if name := study.reader:
        models.append((f"{name} (reader)", study.models[name], reader))
    yield Table("Models", ["model", "what answered", "served as", "settings"], [
        [name, _origin(model), _served(used), _settings(model)] for name, model, used in models
    ], 4)  # fmt: skip
    yield from sending.table(sent)
    yield _requests(report, usage, reader)
    yield from reading.table(read)
    yield Table("Files", ["file", "SHA-256"], list(_files(report)), 2)
    yield Table("Rows read, left out and asked", ["", "number"], list(_exclusions(report)))
    yield _variables(report)
    yield Table("Settings", ["arm", "key", "value"], [*_design(report), *_words(report)], 3)
    yield from wording.methods(report)
    yield from report.sample_prompt


def _usage(report: ReportData, wanted: str, whose: str = "model") -> dict[str, Row]:
    """The replies behind the run's answers, whichever run paid for them, by the SQL `whose`."""
    rows = report.rows(
        f"""with used as (
            select distinct * exclude (role) replace ({whose} as model) from replies_used($run)
            where {wanted} and sent_at is not null
        )
        select model, count(*) as replies, count(*) filter (reused) as reused,
            min(sent_at) as first, max(sent_at) as last,
            list_sort(list(distinct served_model) filter (served_model is not null)) as served,
            sum(input_tokens)::bigint as input, sum(output_tokens)::bigint as output,
            sum(cost) as cost
        from used group by all"""
    )
    return {row["model"]: row for row in rows}


def _data_sentences(report: ReportData) -> Iterator[str]:
    data, audit, sizes = report.study.data, report.prepared.audit, report.sizes
    yield audit.origin or (
        f"We read {count(audit.rows_read, 'row')} from {_file_name(data.path)} and kept "
        f"{sizes.kept:,}."
    )
    asked = count(sizes.asked, report.task.unit)
    drawn = ", drawn at random," if sizes.asked == data.sample else ""
    yield f"The study covers {asked}{drawn} in {count(sizes.trials, 'trial')} for each model."
    yield from stopping_methods(report.results)


def _design_sentences(report: ReportData, usage: dict[str, Row]) -> Iterator[str]:
    study, designs = report.study, report.study.arms.values()
    dates = [row[end] for row in usage.values() for end in ("first", "last")]
    models = [f"{name} ({_origin(study.models[name])})" for name in study.studied]
    yield (
        f"We put {count(len(study.questions), 'question')} to {listed(models)}"
        f"{f' in {len(designs)} arms' if len(designs) > 1 else ''}, "
        f"with Doxa {in_words(report.status.asked_by)} and seed {study.seed}."
    )
    if dates:
        yield f"The replies date from {_days(min(dates), max(dates))} (UTC)."
    for factor in report.conditions.named:
        levels = in_words(report.conditions.levels(factor))
        yield f"We asked with {factor.name} {levels}."
    if (repeats := max(design.repeats for design in designs)) > 1:
        yield f"Each trial was drawn up to {repeats} times, and scores were averaged over draws."
    if reask := max(design.reask for design in designs):
        yield f"An unusable reply was asked again up to {count(reask, 'time')}."


def _inherited_draws(report: ReportData) -> Iterator[str]:
    """Without these, the study file alone would not give the same prompts again."""
    earlier = [
        f"{measure.first_name} for the variable {name}"
        for name, measure in report.prepared.measures.items()
        if measure.first_name
    ]
    if (columns := report.prepared.first_spellings.id) is not None:
        earlier.insert(0, f"{in_words(columns) if columns else 'the row number'} for the id")
    if earlier:
        yield (
            "Random draws, such as the order of the options and the choice of examples, go by the "
            f"names of the study's first run: {in_words(earlier)}."
        )


def _analysis_sentences(report: ReportData) -> Iterator[str]:
    tolerance = f"{100 * report.results.tolerance:g} points"
    ratio = " (0.8 to 1.25 times people's, for spread)" * (
        report.task.truth in ("answer", "shares")
    )
    yield (
        f"The scorecard's tolerance was {tolerance}{ratio}. An aspect differs if its estimate lies "
        "outside the tolerance and the miss is sure at 1% for each claim, matches if an "
        "equivalence test at 5% puts it within the tolerance, and is otherwise unclear. A rank is "
        "1 more than the number of models that are surely better, at 5% for all pairs together."
    )
    yield "Differences are paired on units, and flags on subgroups have a Bonferroni correction."
    if failed := sum(model.failed for model in report.status.asked):
        yield f"We left out {count(failed, 'trial')} for which no reply could be had."
    yield f"Doxa {report.status.scored_by} read the replies and computed the figures."
    if baselines := [model.model for model in report.status.models if model.is_baseline]:
        yield f"Baselines: {listed(map(report.results.short_name, baselines))}."


def _origin(model: ModelSettings) -> str:
    if isinstance(model, HostedModel):
        return f"{model.model}, through the {model.api} API at {provider_for(model).address.netloc}"
    if isinstance(model, GgufModel):
        return f"{_file_name(model.gguf)}, run locally with llama.cpp"
    return "recorded replies"


def _served(usage: Row | None) -> str:
    return ", ".join(usage["served"] or ["-"]) if usage else "-"


def _settings(model: ModelSettings) -> str:
    keys = {k: v for k, v in model.identity().items() if k not in ("api", "model", "base_url")}
    if isinstance(model, HostedModel):
        keys = {"temperature": "the vendor's default"} | keys
        keys |= {name: without_texts(keys[name]) for name in ("extra", "headers") if name in keys}
    elif isinstance(model, GgufModel):
        keys = {"temperature": 1} | keys
    return "; ".join(f"{key} = {_value(value)}" for key, value in keys.items()) or "-"


def without_texts(value: Any) -> Any:
    """Any text in a model's `extra` or `headers` may be an API key."""
    if isinstance(value, dict):
        return {key: without_texts(item) for key, item in value.items()}
    if isinstance(value, list):
        return [without_texts(item) for item in value]
    return "(withheld)" if isinstance(value, str) else value


def _requests(report: ReportData, usage: dict[str, Row], reader: Row | None) -> Table:
    """A model's cost in the run's status takes in what the reader was paid to read its replies."""
    costs = """select model, coalesce(sum(cost), 0) as cost from calls
        where run = $run and role = 'reader' group by all"""
    rows = report.rows(costs) if report.study.reader else []
    for_reader, hosted = {row["model"]: row["cost"] for row in rows}, report.prepared.hosted()
    lines = []
    for model in report.status.asked:
        paid = model.cost and max(model.cost - for_reader.get(model.model, 0), 0)
        trials = f"{model.done:,}", f"{model.failed:,}"
        dates, *figures = _spent(usage.get(model.model), paid, is_hosted=model.model in hosted)
        lines.append([model.model, dates, *trials, *figures])
    if name := report.study.reader:
        dates, *figures = _spent(reader, sum(for_reader.values()), is_hosted=name in hosted)
        lines.append([f"{name} (reader)", dates, "-", "-", *figures])
    columns = ["model", "dates", "trials", "failed", "replies", "reused", "tokens in", "tokens out"]
    return Table("Requests and cost", [*columns, "cost of replies", "paid by this run"], lines, 2)


def _spent(usage: Row | None, paid: float | None, *, is_hosted: bool) -> list[str]:
    if usage is None:
        return [*["-"] * 6, dollars(paid)]
    counts = (usage[column] for column in ("replies", "reused", "input", "output"))
    unpriced = is_hosted and usage["cost"] is None
    return [
        _days(usage["first"], usage["last"]),
        *("-" if number is None else f"{number:,}" for number in counts),
        *(["not known"] * 2 if unpriced else [dollars(usage["cost"]), dollars(paid)]),
    ]


def _files(report: ReportData) -> Iterator[list[str]]:
    yield [_file_name(report.study.data.file), report.prepared.audit.sha256]
    for name, digests in report.prepared.files.items():
        for key, digest in digests.items():
            yield [_file_name(getattr(report.study.models[name], key)), digest]
    yield ["the study with its data", report.record["identity"]]


def _exclusions(report: ReportData) -> Iterator[list[str]]:
    audit, sizes = report.prepared.audit, report.sizes
    yield ["rows read", f"{audit.rows_read:,}"]
    yield from ([f"left out: they {why}", f"{rows:,}"] for why, rows in audit.dropped.items())
    if not audit.origin:
        yield ["rows kept", f"{sizes.kept:,}"]
    yield from ([f"of those, {what}", f"{number:,}"] for what, number in sizes.notes.items())
    yield [f"{report.task.unit}s asked", f"{sizes.asked:,}"]


def _variables(report: ReportData) -> Table:
    """Missing values are only counted, since what a file holds there may be someone's words."""
    lines = []
    for name, measure in report.prepared.measures.items():
        lines.append(
            [
                name if measure.label == name else f"{name} ({measure.label})",
                "none: it is new" if measure.new else measure.column,
                measure.question or measure.says or "",
                _options(report, name, measure.options)
                if measure.options
                else spell_number(measure),
                f"{sum(report.prepared.audit.missing.get(name, {}).values()):,}",
            ]
        )
    return Table("Variables", ["variable", "column", "wording", "values", "missing"], lines, 4)


def _options(report: ReportData, name: str, options: tuple[str, ...]) -> str:
    """A variable with very many classes may be a name or an address."""
    short = report.study.variables[name].short
    named = (f"{option} ({short[option]})" if option in short else option for option in options)
    return "; ".join(named) if len(options) <= 12 else f"{len(options):,} classes"


def _design(report: ReportData) -> Iterator[list[str]]:
    """Whatever is not a default: once if all arms share it, and otherwise for each arm."""
    for key, value in report.study.data.model_dump(exclude_defaults=True).items():
        if key in ("margins", "shares"):
            yield ["all", f"data.{key}", _file_name(value)]
        elif key != "path":
            yield ["all", f"data.{key}", _value(value)]
    keys = type(report.study.design)
    for key, field in keys.model_fields.items():
        arms = {"all": report.study.design} if key in keys.STUDY_WIDE else report.study.arms
        values = {arm: getattr(design, key) for arm, design in arms.items()}
        if len(set(values.values())) == 1:
            values = {"all": next(iter(values.values()))}
        if any(value != field.default for value in values.values()) or key == "answer":
            yield from ([arm, key, _value(value)] for arm, value in values.items())
    for name, step in report.study.steps.items():
        yield ["all", f"steps.{name}", step.prompt]


def _words(report: ReportData) -> Iterator[list[str]]:
    """The study's own sentences for prompts, and its words for reading replies."""
    study = report.study
    for key, value in study.language.model_dump(exclude_defaults=True).items():
        yield ["all", f"language.{key}", _value(value)]
    for name, variable in study.variables.items():
        for option, aliases in variable.aliases.items():
            yield ["all", f"variables.{name}.aliases", f"{option}: {_value(aliases)}"]
    if study.corrections:
        yield ["all", "corrections", _file_name(study.corrections)]


def _days(first: datetime, last: datetime) -> str:
    return stretch(f"{first:%Y-%m-%d}", f"{last:%Y-%m-%d}")


def _file_name(path: str) -> str:
    """Without its folders, which would name the author's computer."""
    return PurePath(path).name or "the study's folder"


def _value(value: Any) -> str:
    if isinstance(value, tuple | list):
        parts = (" × ".join(item) if isinstance(item, tuple) else str(item) for item in value)
        return ", ".join(parts) or "none"
    return value if isinstance(value, str) else orjson.dumps(value, default=str).decode()
