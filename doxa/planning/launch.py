"""From a study to a run that is under way, at a cost that its user has seen."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from doxa.client.connection import Client, Tell
from doxa.errors import InputError

if TYPE_CHECKING:
    from doxa.planning.bundle import Bundle

Confirm = Callable[[str], None]
"""Is shown a large cost, and raises to call the run off. Without one, the user has said yes."""


def launch(
    client: Client,
    path: Path,
    *,
    fresh: bool,
    confirm: Confirm | None,
    tell: Tell = lambda _: None,
    document: dict[str, Any] | None = None,
) -> int:
    """`document` has the study's keys, if they are not to be read from its file."""
    client.start()  # it gets ready while the study and its data are read
    from doxa.planning.history import plan_run
    from doxa.planning.preparation import prepare, with_model_files
    from doxa.planning.run_estimate import estimate_run
    from doxa.studies.config.study_file import blaming_study, load_study
    from doxa.studies.data.placeholders import refuse_placeholders
    from doxa.studies.design.leaks import LEAK

    study = load_study(path, document)
    if not study.models:
        with blaming_study(path):
            raise InputError("models: there is none to ask. Add a [models.NAME] table.")

    def prepared(first_id: tuple[str, ...] | None) -> "Bundle":
        bundle = prepare(study, path, first_id)
        with blaming_study(path):
            refuse_placeholders(bundle.prepared.study, bundle.prepared.measures)
        return with_model_files(bundle)

    planned = plan_run(client, prepared, fresh=fresh)
    estimate = estimate_run(client, planned)
    running = [
        run.run for run in planned.own if run.status == "running" and run != planned.continued
    ]
    if fresh and planned.ancestry.epoch is not None:
        tell("The study's unfinished fresh run goes on. To start over, cancel it first.")
    leaks = [text for text in planned.bundle.prepared.cautions if text.startswith(LEAK)]
    for sentence in (*leaks, *estimate.sentences()):
        tell(sentence)
    if (warning := estimate.warning()) and confirm:
        confirm(warning + "".join(f" Run {run} of it is still running." for run in running))
    terms = estimate.terms(agreed=confirm is None or warning is not None)
    number = client.submit(planned.bundle.packed(), planned.ancestry, terms, tell)
    for run in running:
        tell(f"Run {run} is paused, since run {number} replaces it.")
    return number


def resume(client: Client, run: int, confirm: Confirm | None, tell: Tell = lambda _: None) -> None:
    """A run that was paused for its cost goes on at the cost that was measured."""
    status = client.status(run)
    if confirm and (warning := status.cost_warning()):
        confirm(warning)
    client.resume(run, tell)
