"""A run's results in tables and plain sentences, for the terminal, the report and notebooks."""

from importlib import import_module

from doxa.daemon.client import Client
from doxa.daemon.status import RunStatus
from doxa.verdict.parts import Results, Table, Verdict
from doxa.verdict.standing import standing

__all__ = ["Results", "Table", "Verdict", "verdict"]

MODULES = {"predict": "predict", "images": "predict", "ratings": "ratings"}
"""For each task, the module here whose `judge(results)` gives its verdict."""


def verdict(client: Client, status: RunStatus) -> Verdict:
    results = Results(client, status)
    judged: Verdict = import_module(f"{__name__}.{MODULES[status.task]}").judge(results)
    return judged._replace(cautions=[*standing(results), *judged.cautions])
