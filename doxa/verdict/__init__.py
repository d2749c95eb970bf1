"""A run's results in tables and plain sentences, for the terminal, the report and notebooks."""

from pkgutil import resolve_name

from doxa.client.connection import Client
from doxa.client.status import RunStatus
from doxa.verdict.forecasts import with_forecasts
from doxa.verdict.parts import Card, Results, Table, Verdict
from doxa.verdict.run_state import run_cautions

__all__ = ["Card", "Results", "Table", "Verdict", "brief_verdict", "verdict", "verdict_on"]


def verdict(client: Client, status: RunStatus) -> Verdict:
    return verdict_on(Results(client, status))


def brief_verdict(client: Client, status: RunStatus) -> Verdict:
    return verdict_on(Results(client, status, is_brief=True)).brief()


def verdict_on(results: Results) -> Verdict:
    judged: Verdict = resolve_name(results.task.verdict)(results)
    judged = with_forecasts(results, judged)
    return judged._replace(cautions=[*run_cautions(results), *judged.cautions])
