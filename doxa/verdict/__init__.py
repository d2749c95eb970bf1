"""A run's results in tables and plain sentences, for the terminal, the report and notebooks."""

from pkgutil import resolve_name

from doxa.client.connection import Client
from doxa.client.status import RunStatus
from doxa.studies.config.task_type import task_type
from doxa.verdict.parts import Results, Table, Verdict
from doxa.verdict.run_state import standing
from doxa.verdict.sources import changed_models, gaps, mixed_models

__all__ = ["Results", "Table", "Verdict", "verdict"]


def verdict(client: Client, status: RunStatus) -> Verdict:
    results = Results(client, status)
    judged: Verdict = resolve_name(task_type(status.task).verdict)(results)
    first = [*mixed_models(results), *changed_models(results), *standing(results), *gaps(results)]
    return judged._replace(cautions=[*first, *judged.cautions])
