"""A run's requests over time, and its commonest errors."""

from typing import NamedTuple

from doxa.client.connection import Client
from doxa.client.status import RunStatus
from doxa.verdict.parts import Results, Row

BINS = 150
MAX_ERRORS = 4


class Traffic(NamedTuple):
    rates: list[float]
    """Requests a second, in equal steps from the first request on."""
    seconds: float
    errors: list[Row]


def read_traffic(status: RunStatus, client: Client) -> Traffic:
    results = Results(client, status)
    (whole,) = results.rows(
        """select epoch_ms(min(sent_at)) as first, epoch_ms(max(sent_at)) as last,
            count(*) as calls, count(error) as errors
        from store.calls where run = $run"""
    )
    if not whole["calls"]:
        return Traffic([], 0, [])
    length = whole["last"] - whole["first"] + 1
    bins = max(1, min(BINS, length // 1000))
    counts = results.rows(
        f"""select (epoch_ms(sent_at) - {whole["first"]}) * {bins} // {length} as bin, count(*) as n
        from store.calls where run = $run group by bin having bin between 0 and {bins - 1}"""
    )
    rates, step = [0.0] * bins, max(1, length / bins / 1000)
    for row in counts:
        rates[row["bin"]] = row["n"] / step
    return Traffic(rates, length / 1000, _errors(results) if whole["errors"] else [])


def _errors(results: Results) -> list[Row]:
    return results.rows(
        f"""select model, error, count(*) as times, epoch(max(sent_at)) as latest
        from store.calls where run = $run and error is not null
        group by all order by times desc, latest desc limit {MAX_ERRORS}"""
    )
