"""`doxa plan`: what a study would do."""

from typing import TYPE_CHECKING

from doxa.cli import terminal
from doxa.cli.arguments import StudyFile, new_client
from doxa.cli.plan_experiment import show_experiment
from doxa.cli.plan_precision import show_precision
from doxa.cli.plan_variants import show_variants
from doxa.text import count, dollars, duration, first_few, stretch

if TYPE_CHECKING:
    from doxa.planning.bundle import Bundle
    from doxa.planning.run_estimate import RunEstimate

MAX_LISTED = 20
MAX_IN_CELL = 12


def plan(study: StudyFile) -> None:
    """Show a study's data, a prompt, and its cost and time. Nothing is sent."""
    from doxa.planning.run_estimate import preview

    found = preview(new_client(), study)
    bundle = found.planned.bundle
    terminal.say(f"Study {bundle.prepared.study.name}: {bundle.prepared.study.task}", "bold")
    for section in (_rows, _variables, _arms, show_experiment, _shortcuts, show_variants, _prompt):
        section(bundle)
    show_precision(found)
    _calls(found)
    _destinations(bundle)
    _obstacles(bundle)
    _to_fill_in(bundle)


def _rows(bundle: "Bundle") -> None:
    audit, task = bundle.prepared.audit, bundle.task
    terminal.heading(f"Data: {bundle.prepared.study.data.file}")
    lines = [*audit.readings, f"{count(audit.rows_read, 'row')} read."]
    lines += [f"{count(rows, 'row')} left out: they {why}." for why, rows in audit.dropped.items()]
    lines.append(audit.origin or f"{count(len(task.survey.rows), 'row')} kept.")
    notes = [f"{number:,} {what}." for what, number in task.notes().items()]
    lines += first_few(notes, MAX_LISTED)
    asked = "can be asked" if task.design.precision else "asked"
    lines.append(
        f"{count(len(task.asked), 'unit')} {asked}, in {count(len(task.trials), 'trial')} a model."
    )
    terminal.bullets(lines)
    if audit.bad_images:
        terminal.heading("Images left out")
        faults = [f"{name}: {why}" for name, why in audit.bad_images.items()]
        terminal.bullets(first_few(faults, MAX_LISTED))


def _variables(bundle: "Bundle") -> None:
    from doxa.studies.design.kinds import kind_of

    rows = []
    for name, measure in bundle.prepared.measures.items():
        missing = bundle.prepared.audit.missing.get(name, {})
        values = "; ".join(first_few(kind_of(measure).spelt(), MAX_IN_CELL))
        codes = "; ".join(
            first_few([f"{c} ({rows:,})" for c, rows in missing.items()], MAX_IN_CELL)
        )
        lacking = "new" if measure.new else f"{sum(missing.values()):,}"
        rows.append([name, values, lacking, codes])
    terminal.heading("Variables")
    terminal.table(
        ["variable", "values", "missing", "treated as missing (rows)"], rows, ["missing"]
    )


def _arms(bundle: "Bundle") -> None:
    rows = []
    for arm, design in bundle.prepared.study.arms.items():
        personas = [bundle.task.persona(design, question) for question in design.ask]
        shown = [name for name in design.persona if any(name in persona for persona in personas)]
        ways = dict.fromkeys(bundle.task.way(design, question) for question in design.ask)
        rows.append([arm, ", ".join(shown), ", ".join(design.ask), ", ".join(ways)])
    terminal.heading("Arms")
    terminal.table(["arm", "persona", "asks", "answer"], rows)
    terminal.bullets(bundle.prepared.cautions)


def _shortcuts(bundle: "Bundle") -> None:
    from doxa.planning.tables import find_shortcuts
    from doxa.verdict.cautions import shortcut_warning
    from doxa.verdict.parts import grouped

    study = bundle.prepared.study
    if study.type.truth != "answer":
        return
    terminal.heading("Shortcuts")
    found = grouped(find_shortcuts(bundle), "question")
    lines = [shortcut_warning(question, rows) for (question,), rows in found.items()]
    if found and not bundle.task.drops_shortcuts():
        lines.append('shortcuts = "compare", under [design], adds an arm without them.')
    threshold = study.design.shortcut_threshold
    terminal.bullets(lines or [f"No persona variable reaches a Cramér's V of {threshold:g}."])


def _prompt(bundle: "Bundle") -> None:
    from doxa.planning.estimate import dry_run
    from doxa.studies.data.survey import UNIT

    study = bundle.prepared.study
    asked = (name for name in study.studied if not bundle.traits(name).recorded)
    # The first condition of an experiment is its reference, which may show nothing.
    specimens = bundle.task.specimens()[:: -1 if study.design.experiment().treatments else 1]
    trial = max(specimens, key=lambda t: bundle.task.fullness(t.condition))
    for ask in dry_run(
        bundle, next(asked, None), trial, lambda ask, _: f"[the reply to {ask.step}]"
    ):
        if ask.role == "reversed":
            terminal.say(
                "It is asked again with the options reversed, and the two are averaged.", "dim"
            )
            continue
        variant = f", variant {number}" if (number := bundle.task.variant(trial)) else ""
        terminal.heading(
            f"Prompt: arm {trial.condition.arm}{variant}, unit {trial.unit[UNIT]}, step {ask.step}"
        )
        for message in ask.request.messages:
            role = "text to continue" if ask.request.completion else message.role
            terminal.say(f"[{role}{', with the image' if message.image else ''}]", "dim")
            terminal.say(message.content)


def _calls(estimate: "RunEstimate") -> None:
    from doxa.planning.run_estimate import in_dollars

    study, rows = estimate.planned.bundle.prepared.study, []
    terminal.heading("Calls")
    if not study.models:
        terminal.say("The study has no model yet. Add a [models.NAME] table before you run it.")
        return
    for found in estimate.estimates:
        counts = [f"{'' if found.exact else 'about '}{n:,}" for n in (found.calls, found.new)]
        cost = "unknown" if found.dollars is None else in_dollars(found.dollars)
        written = stretch(*(f"{tokens:,.0f}" for tokens in found.output_tokens))
        tokens = f"{found.input_tokens:,.0f}", written
        rows.append([found.model, *counts, *tokens, cost, duration(found.seconds)])
    columns = ["model", "calls", "new", "tokens in", "tokens out", "cost", "time"]
    terminal.table(columns, rows, columns[1:])
    terminal.bullets(
        [*(found.note for found in estimate.estimates if found.note), *estimate.notes()]
    )
    if reader := study.reader:
        terminal.bullets(
            [f"Not counted: one short call to {reader} for each distinct unread reply."]
        )
    cap = "There is no budget" if study.budget is None else f"The budget is {dollars(study.budget)}"
    terminal.say(f"Tokens, cost and time are estimates, for the new calls alone. {cap}.", "dim")


def _destinations(bundle: "Bundle") -> None:
    from doxa.adapters.hosted.provider import provider_for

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
    terminal.heading("What leaves this computer")
    terminal.bullets(lines or ["Nothing."])


def _obstacles(bundle: "Bundle") -> None:
    from doxa.planning.first_contact import obstacles

    if lines := list(obstacles(bundle)):
        terminal.heading("What would pause `doxa run`")
        terminal.bullets(lines)
    elif bundle.prepared.hosted():
        terminal.say("`doxa check` tries each model's key and settings, with one request.", "dim")


def _to_fill_in(bundle: "Bundle") -> None:
    from doxa.studies.data.placeholders import placeholders

    if lines := placeholders(bundle.prepared.study, bundle.prepared.measures):
        terminal.heading("To fill in before `doxa run`")
        terminal.bullets(lines)
