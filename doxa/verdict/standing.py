"""What a reader must know first: that a run is unfinished, say, or that trials failed."""

from collections.abc import Iterator

import orjson

from doxa.text import count
from doxa.verdict.parts import Results


def standing(results: Results) -> Iterator[str]:
    status = results.status
    (run,) = results.rows("select prepared from store.runs where run = $run")
    yield from orjson.loads(run["prepared"])["cautions"]
    if left := sum(model.left for model in status.asked):
        yield f"These results are provisional, with {count(left, 'trial')} still to ask."
    for model in status.asked:
        if model.failed:
            yield (
                f"{count(model.failed, 'trial')} of {model.model} got no reply, and "
                f"count nowhere: {_commonest_error(results, model.model)}. "
                f"`doxa retry {status.run}` asks again."
            )
    for row in results.rows(
        """select model, count(distinct trial) as trials from store.answers
        where run = $run and status = 'truncated' group by all order by all"""
    ):
        yield (
            f"{count(row['trials'], 'trial')} of {row['model']} reached the output cap with no "
            f"answer. `doxa retry {status.run}` asks again with a higher cap."
        )


def _commonest_error(results: Results, model: str) -> str:
    errors = results.rows(
        """select model, mode(error) as error from calls
        semi join (from store.answers where run = $run and status = 'failed') using (model, trial)
        where run = $run and error is not null group by all"""
    )
    causes = (row["error"].rstrip(".") for row in errors if row["model"] == model)
    return next(causes, "a request that they shared with another run failed")
