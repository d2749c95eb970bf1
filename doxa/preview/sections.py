"""What a plan says of any study: its data, a prompt, its cost, and where its data go."""

from doxa.adapters.hosted.provider import provider_for
from doxa.planning.bundle import Bundle
from doxa.planning.estimate import dry_run
from doxa.planning.first_contact import obstacles
from doxa.planning.run_estimate import RunEstimate, in_dollars
from doxa.planning.shown_trial import fullest
from doxa.planning.tables import find_shortcuts
from doxa.preview.experiment import experiment_parts
from doxa.preview.parts import Grid, Heading, Items, Parts
from doxa.preview.precision import precision_parts
from doxa.preview.variants import variants_parts
from doxa.report.blocks import Aside, PromptMessage
from doxa.studies.data.placeholders import placeholders
from doxa.studies.data.survey import UNIT
from doxa.studies.design.kinds import kind_of
from doxa.text import count, dollars, duration, first_few, stretch
from doxa.verdict.cautions import shortcut_warning
from doxa.verdict.parts import grouped

MAX_LISTED = 20
MAX_IN_CELL = 12


def sections(estimate: RunEstimate) -> Parts:
    bundle = estimate.planned.bundle
    yield from _rows(bundle)
    yield from _variables(bundle)
    yield from _arms(bundle)
    yield from experiment_parts(bundle)
    yield from _shortcuts(bundle)
    yield from variants_parts(bundle)
    yield from _prompt(bundle)
    yield from precision_parts(estimate)
    yield from _calls(estimate)
    yield from _destinations(bundle)
    yield from _obstacles(bundle)
    yield from _to_fill_in(bundle)


def _rows(bundle: Bundle) -> Parts:
    audit, task = bundle.prepared.audit, bundle.task
    yield Heading(f"Data: {bundle.prepared.study.data.file}")
    lines = [*audit.readings, f"{count(audit.rows_read, 'row')} read."]
    lines += [f"{count(rows, 'row')} left out: they {why}." for why, rows in audit.dropped.items()]
    lines.append(audit.origin or f"{count(len(task.survey.rows), 'row')} kept.")
    notes = [f"{number:,} {what}." for what, number in task.notes().items()]
    lines += first_few(notes, MAX_LISTED)
    asked = "can be asked" if task.design.precision else "asked"
    lines.append(
        f"{count(len(task.asked), 'unit')} {asked}, in {count(len(task.trials), 'trial')} a model."
    )
    yield Items(lines)
    if audit.bad_images:
        yield Heading("Images left out")
        faults = [f"{name}: {why}" for name, why in audit.bad_images.items()]
        yield Items(first_few(faults, MAX_LISTED))


def _variables(bundle: Bundle) -> Parts:
    rows = []
    for name, measure in bundle.prepared.measures.items():
        missing = bundle.prepared.audit.missing.get(name, {})
        values = "; ".join(first_few(kind_of(measure).spelt(), MAX_IN_CELL))
        codes = "; ".join(
            first_few([f"{c} ({rows:,})" for c, rows in missing.items()], MAX_IN_CELL)
        )
        lacking = "new" if measure.new else f"{sum(missing.values()):,}"
        rows.append([name, values, lacking, codes])
    yield Heading("Variables")
    yield Grid(["variable", "values", "missing", "treated as missing (rows)"], rows, ["missing"])


def _arms(bundle: Bundle) -> Parts:
    rows = []
    for arm, design in bundle.prepared.study.arms.items():
        personas = [bundle.task.persona(design, question) for question in design.ask]
        shown = [name for name in design.persona if any(name in persona for persona in personas)]
        ways = dict.fromkeys(bundle.task.way(design, question) for question in design.ask)
        rows.append([arm, ", ".join(shown), ", ".join(design.ask), ", ".join(ways)])
    yield Heading("Arms")
    yield Grid(["arm", "persona", "asks", "answer"], rows)
    yield Items(bundle.prepared.cautions)


def _shortcuts(bundle: Bundle) -> Parts:
    study = bundle.prepared.study
    if study.type.truth != "answer":
        return
    yield Heading("Shortcuts")
    found = grouped(find_shortcuts(bundle), "question")
    lines = [shortcut_warning(question, rows) for (question,), rows in found.items()]
    if found and not bundle.task.drops_shortcuts():
        lines.append('shortcuts = "compare", under [design], adds an arm without them.')
    threshold = study.design.shortcut_threshold
    yield Items(lines or [f"No persona variable reaches a Cramér's V of {threshold:g}."])


def _prompt(bundle: Bundle) -> Parts:
    study = bundle.prepared.study
    asked = (name for name in study.studied if not bundle.traits(name).recorded)
    trial = fullest(bundle.task, bundle.task.specimens())
    for ask in dry_run(
        bundle, next(asked, None), trial, lambda ask, _: f"[the reply to {ask.step}]"
    ):
        if ask.role == "reversed":
            yield Aside("It is asked again with the options reversed, and the two are averaged.")
            continue
        variant = f", variant {number}" if (number := bundle.task.variant(trial)) else ""
        yield Heading(
            f"Prompt: arm {trial.condition.arm}{variant}, unit {trial.unit[UNIT]}, step {ask.step}"
        )
        for message in ask.request.messages:
            role = "text to continue" if ask.request.completion else message.role
            image = ", with the image" if message.image else ""
            yield PromptMessage(f"{role}{image}", message.content)


def _calls(estimate: RunEstimate) -> Parts:
    study, rows = estimate.planned.bundle.prepared.study, []
    yield Heading("Calls")
    if not study.models:
        yield "The study has no model yet. Add a [models.NAME] table before you run it."
        return
    for found in estimate.estimates:
        counts = [f"{'' if found.exact else 'about '}{n:,}" for n in (found.calls, found.new)]
        cost = "unknown" if found.dollars is None else in_dollars(found.dollars)
        written = stretch(*(f"{tokens:,.0f}" for tokens in found.output_tokens))
        tokens = f"{found.input_tokens:,.0f}", written
        rows.append([found.model, *counts, *tokens, cost, duration(found.seconds)])
    columns = ["model", "calls", "new", "tokens in", "tokens out", "cost", "time"]
    yield Grid(columns, rows, columns[1:])
    yield Items([*(found.note for found in estimate.estimates if found.note), *estimate.notes()])
    if reader := study.reader:
        yield Items([f"Not counted: one short call to {reader} for each distinct unread reply."])
    cap = "There is no budget" if study.budget is None else f"The budget is {dollars(study.budget)}"
    yield Aside(f"Tokens, cost and time are estimates, for the new calls alone. {cap}.")


def _destinations(bundle: Bundle) -> Parts:
    study, lines = bundle.prepared.study, []
    fields = dict.fromkeys(study.persona_variables)
    for design in study.arms.values():
        fields |= dict.fromkeys(n for asked in design.ask for n in bundle.task.also_shown(asked))
        # A factor that counts something shows that many true answers.
        if any(factor.counts and any(factor.levels(design)) for factor in study.type.factors):
            fields |= dict.fromkeys(design.ask)
    sent = ", ".join([*fields, *(["the images"] if study.data.image else [])]) or "no data"
    for name, model in bundle.prepared.hosted().items():
        provider, parts = provider_for(model), []
        secrets = provider.secret_variables()
        key = " and ".join(f"the key in {variable}" for variable in secrets) or "no key"
        if name in study.studied:
            parts.append(sent)
        if name == study.reader:
            parts.append("the questions, and the unread replies")
        lines.append(f"{name} sends to {provider.address.netloc}, with {key}: {'; '.join(parts)}.")
    yield Heading("What leaves this computer")
    yield Items(lines or ["Nothing."])


def _obstacles(bundle: Bundle) -> Parts:
    if lines := list(obstacles(bundle)):
        yield Heading("What would pause `doxa run`")
        yield Items(lines)
    elif bundle.prepared.hosted():
        yield Aside("`doxa check` tries each model's key and settings, with one request.")


def _to_fill_in(bundle: Bundle) -> Parts:
    if lines := placeholders(bundle.prepared.study, bundle.prepared.measures):
        yield Heading("To fill in before `doxa run`")
        yield Items(lines)
