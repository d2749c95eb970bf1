"""What a reader must know first: that a run is unfinished, say, or that trials failed."""

from collections.abc import Iterator

import orjson

from doxa.text import count, in_words
from doxa.verdict.parts import ASKED, Results


def standing(results: Results) -> Iterator[str]:
    status = results.status
    (run,) = results.rows("select prepared from store.runs where run = $run")
    yield from orjson.loads(run["prepared"])["cautions"]
    if left := sum(model.left for model in status.asked):
        yield f"These results are provisional, with {count(left, 'trial')} still to ask."
        yield from _extent(results)
    yield from _setbacks(results)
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


def _extent(results: Results) -> Iterator[str]:
    rows = results.rows(
        f"""select model, units from store.whole_waves join store.models using (run, model)
        where run = $run and {ASKED} order by position"""
    )
    sizes = [f"{count(row['units'], 'unit')} for {row['model']}" for row in rows if row["units"]]
    if sizes:
        yield (
            f"The figures rest on a random sample of {in_words(sizes)}. Further answers count "
            "once their wave of units is whole."
        )
    if waiting := [row["model"] for row in rows if not row["units"]]:
        yield f"There are no figures for {in_words(waiting)} until a first wave of units is whole."


def _setbacks(results: Results) -> Iterator[str]:
    for row in results.rows("select part, cause from store.setbacks where run = $run order by all"):
        part, cause = row["part"], row["cause"].rstrip(".")
        if part.startswith("baseline:"):
            yield (
                f"The baseline {part.removeprefix('baseline:')} is missing, and no model is "
                f"compared with it. It could not be computed: {cause}."
            )
        else:
            yield (
                f"The figures could not be brought up to date: {cause}. No reply is lost, and the "
                "daemon's log says more."
            )


def _commonest_error(results: Results, model: str) -> str:
    errors = results.rows(
        """select model, mode(error) as error from calls
        semi join (from store.answers where run = $run and status = 'failed') using (model, trial)
        where run = $run and error is not null group by all"""
    )
    causes = (row["error"].rstrip(".") for row in errors if row["model"] == model)
    return next(causes, "a request that they shared with another run failed")
