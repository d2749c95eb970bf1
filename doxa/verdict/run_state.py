"""What a reader must know first: that a run is unfinished, say, or that trials failed."""

from collections.abc import Iterator

from doxa.adapters.hosted.study_settings import has_seed
from doxa.text import count, in_words
from doxa.verdict.effects import crossed_cells
from doxa.verdict.parts import OWN_REPLIES, Results, grouped, listed
from doxa.verdict.stopping import stopping_cautions


def run_cautions(results: Results) -> Iterator[str]:
    status = results.status
    if outdated := status.scoring_note():
        yield outdated
    yield from _mixed_models(results)
    yield from _changed_models(results)
    yield from _one_seed(results)
    yield from results.prepared["cautions"]
    if left := sum(model.left for model in status.asked):
        yield f"These results are provisional, with {count(left, 'trial')} still to ask."
        yield from _extent(results)
    yield from stopping_cautions(results)
    yield from _setbacks(results)
    yield from _lost_trials(results)
    yield from _gaps(results)


def _extent(results: Results) -> Iterator[str]:
    rows = results.rows("from settled_units where run = $run order by position")
    sizes = [f"{count(row['units'], 'unit')} for {row['model']}" for row in rows if row["units"]]
    if sizes:
        yield (
            f"The figures rest on a random sample of {in_words(sizes)}. Further answers count "
            "once their wave of units is whole."
        )
    if waiting := [row["model"] for row in rows if not row["units"]]:
        yield f"There are no figures for {in_words(waiting)} until a first wave of units is whole."


def _setbacks(results: Results) -> Iterator[str]:
    for row in results.rows("from run_setbacks where run = $run order by baseline"):
        cause = row["cause"].rstrip(".")
        if row["baseline"]:
            yield (
                f"The baseline {row['baseline']} is missing, and no model is compared with it. "
                f"It could not be computed: {cause}."
            )
        else:
            yield (
                f"The figures could not be brought up to date: {cause}. No reply is lost, and the "
                "daemon's log says more."
            )


def _lost_trials(results: Results) -> Iterator[str]:
    rows = results.rows("from lost_trials($run) order by model")
    errors = {row["model"]: row["error"] for row in rows if row["status"] == "failed"}
    retry = f"`doxa retry {results.status.run}` asks again"
    for model in results.status.asked:
        if model.failed:
            cause = errors.get(model.model) or "a request that they shared with another run failed"
            yield (
                f"{count(model.failed, 'trial')} of {model.model} got no reply, and count "
                f"nowhere: {cause.rstrip('.')}. {retry}."
            )
    for row in rows:
        if row["status"] == "truncated":
            yield (
                f"{count(row['trials'], 'trial')} of {row['model']} reached the output cap with no "
                f"answer. {retry} with a higher cap."
            )


def _mixed_models(results: Results) -> Iterator[str]:
    """Arms and questions are set against each other, so a mix between them counts too."""
    rows = results.rows(
        f"""select model, served_model, count(*) as replies from replies_used($run)
        where {OWN_REPLIES} and served_model <> ''
        group by all order by model, replies desc, served_model"""
    )
    for (model,), served in grouped(rows, "model").items():
        if len(served) > 1:
            parts = listed(f"{row['replies']:,} from {row['served_model']}" for row in served)
            yield (
                f"The replies of {model} mix {len(served)} served models: {parts}. Its figures "
                "describe no one model."
            )


def _one_seed(results: Results) -> Iterator[str]:
    """Replies with no record of how they were sent are from before each had a seed of its own."""
    models = results.study_key("models") or {}
    seeded = [
        name
        for name, model in models.items()
        if model.get("temperature") != 0 and has_seed(model.get("extra", {}))
    ]
    query = f"""select model, count(*) as replies from replies_used($run)
        where {OWN_REPLIES} and sent_as is null and output_tokens > 0 and not scored
        group by all order by all"""
    for row in results.rows(query) if seeded else ():
        if row["model"] in seeded:
            yield (
                f"An earlier Doxa drew {row['replies']:,} of the replies of {row['model']} with "
                "one seed for all, so they vary too little. `doxa run --fresh` asks again."
            )


def _changed_models(results: Results) -> Iterator[str]:
    """Why a run paid for requests whose replies its plan had counted as stored."""
    for row in results.rows("from changed_models($run) order by model, is_reader, served_model"):
        yield (
            f"The address of {'the reader' if row['is_reader'] else row['model']} now serves "
            f"{row['served_model']}, where earlier runs had {listed(row['served'])}. So this run "
            f"asked again in {count(row['requests'], 'request')} that had stored replies."
        )


def _gaps(results: Results) -> Iterator[str]:
    """In an experiment, a recording is expected to have only the condition that each unit saw."""
    rows = results.rows(
        f"""select model, question, (sum(answers) // {crossed_cells(results)})::bigint as asked,
            greatest(asked - sum(if(status = 'missing', 0, answers)), 0)::bigint as gaps
        from answer_counts
        where run = $run
            and model in (select model from answer_counts where run = $run and status = 'missing')
        group by model, question
        qualify sum(gaps) over (partition by model) > 0
        order by model, gaps desc, question"""
    )
    for (model,), questions in grouped(rows, "model").items():
        lacking, asked = (sum(row[name] for row in questions) for name in ("gaps", "asked"))
        which = listed(f"{r['question']} ({r['gaps']:,})" for r in questions if r["gaps"])
        yield (
            f"The table recorded for {model} lacks {lacking:,} of {count(asked, 'answer')}, to "
            f"{which}. These gaps are missing data: its figures leave them out, and each "
            "comparison covers only what both sides answered."
        )
