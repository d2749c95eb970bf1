"""Whose replies a run's figures rest on, and which replies it lacks."""

from collections.abc import Iterator

from doxa.text import count
from doxa.verdict.parts import Results, grouped, listed


def mixed_models(results: Results) -> Iterator[str]:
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


def changed_models(results: Results) -> Iterator[str]:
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


def gaps(results: Results) -> Iterator[str]:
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
