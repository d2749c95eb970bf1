"""`doxa check`: whether a study's models work, before it is run."""

import typer

from doxa.cli import terminal
from doxa.cli.arguments import StudyFile
from doxa.errors import InputError, blaming

STYLES = {"ok": "green", "fails": "red", "caution": "yellow"}


def check(study: StudyFile) -> None:
    """Send one of a study's prompts to each model, to try its key, its settings and its cost."""
    from doxa.planning.first_contact import check_model
    from doxa.planning.preparation import prepare, with_model_files
    from doxa.studies.config.study_file import load_study
    from doxa.studies.data.placeholders import refuse_placeholders

    bundle = prepare(load_study(study), study)
    with blaming(study):
        if not bundle.prepared.study.models:
            raise InputError("models: there is none to check. Add a [models.NAME] table.")
        refuse_placeholders(bundle.prepared.study, bundle.prepared.measures)
    bundle, failed = with_model_files(bundle), False
    for name in bundle.prepared.study.models:
        terminal.say(name, "bold")
        found = check_model(bundle, name)
        terminal.aligned([(f.topic, f.state, f.text, STYLES.get(f.state, "dim")) for f in found])
        failed |= any(finding.state == "fails" for finding in found)
    terminal.say("The replies are not stored, and count against no budget.", "dim")
    if failed:
        raise typer.Exit(1)
