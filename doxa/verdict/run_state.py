"""What a reader must know first: that a run is unfinished, say, or that trials failed."""

from collections.abc import Iterator

import orjson

from doxa.text import count, in_words
from doxa.verdict.parts import ASKED, Results, grouped, listed


def run_cautions(results: Results) -> Iterator[str]:
    status = results.status
    yield from _mixed_models(results)
    yield from _changed_models(results)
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
    yield from _gaps(results)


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


def _mixed_models(results: Results) -> Iterator[str]:
    """Arms and questions are set against each other, so a mix between them counts too."""
    rows = results.rows(
        """select used.model, served_model, count(*) as replies
        from store.links as used join store.calls as sent on sent.key = used.key
        where used.run = $run and used.step not in ('reader', 'fallback')
            and sent.error is null and served_model <> ''
        group by all order by used.model, replies desc, served_model"""
    )
    for (model,), served in grouped(rows, "model").items():
        if len(served) > 1:
            parts = listed(f"{row['replies']:,} from {row['served_model']}" for row in served)
            yield (
                f"The replies of {model} mix {len(served)} served models: {parts}. Its figures "
                "describe no one model."
            )


def _changed_models(results: Results) -> Iterator[str]:
    """Why a run paid for requests whose replies its plan had counted as stored."""
    for row in results.rows(
        """select new.model, new.step = 'reader' as helps, new.served_model,
            list(distinct old.served_model order by old.served_model) as served,
            count(distinct new.key) as requests
        from store.calls as new join store.calls as old on old.request = new.request
        where new.run = $run and new.key <> new.request and new.error is null and old.error is null
            and old.sent_at < new.sent_at and old.served_model <> new.served_model
        group by all order by new.model, helps, new.served_model"""
    ):
        yield (
            f"The address of {'the reader' if row['helps'] else row['model']} now serves "
            f"{row['served_model']}, where earlier runs had {listed(row['served'])}. So this run "
            f"asked again in {count(row['requests'], 'request')} that had stored replies."
        )


def _gaps(results: Results) -> Iterator[str]:
    rows = results.rows(
        """select model, question, count(*) as asked, count(*) filter (status = 'missing') as gaps
        from store.answers
        where run = $run and model in (
            select model from store.answers where run = $run and status = 'missing'
        )
        group by all order by model, gaps desc, question"""
    )
    for (model,), questions in grouped(rows, "model").items():
        lacking, asked = (sum(row[name] for row in questions) for name in ("gaps", "asked"))
        which = listed(f"{r['question']} ({r['gaps']:,})" for r in questions if r["gaps"])
        yield (
            f"The table recorded for {model} lacks {lacking:,} of {count(asked, 'answer')}, to "
            f"{which}. These gaps are missing data: its figures leave them out, and each "
            "comparison covers only what both sides answered."
        )
