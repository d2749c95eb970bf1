"""A run's results in tables and plain sentences, for the terminal, the report and notebooks."""

from doxa.client.connection import Client
from doxa.client.status import RunStatus
from doxa.verdict import predict, ratings
from doxa.verdict.parts import Results, Table, Verdict
from doxa.verdict.run_state import standing
from doxa.verdict.sources import changed_models, gaps, mixed_models

__all__ = ["Results", "Table", "Verdict", "verdict"]

JUDGES = {"predict": predict.judge, "images": predict.judge, "ratings": ratings.judge}


def verdict(client: Client, status: RunStatus) -> Verdict:
    results = Results(client, status)
    judged = JUDGES[status.task](results)
    first = [*mixed_models(results), *changed_models(results), *standing(results), *gaps(results)]
    return judged._replace(cautions=[*first, *judged.cautions])
