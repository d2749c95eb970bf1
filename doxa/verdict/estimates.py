"""What a labelled subsample and the model's predictions say of the population together."""

from collections.abc import Iterator

from doxa.text import interval
from doxa.verdict.parts import ASKED, OVERALL, Results, by_model, grouped

MAX_ESTIMATES = 8


def estimates(results: Results) -> Iterator[str]:
    rows = results.rows(
        f"""from estimates where run = $run and {OVERALL} and {ASKED} and estimate is not null
        and n > 0 order by question, estimate desc"""
    )
    series = grouped(by_model(results, rows), "model", "condition", "question")
    for row, *_ in list(series.values())[:MAX_ESTIMATES]:
        option = results.shown(row["question"], row["option"])
        what = "the mean" if row["option"] == "mean" else f'the share of "{option}"'
        gained = round(row["n_gained"] or 0)
        estimate = interval(row["estimate"], row["low"], row["high"])
        yield (
            f"Corrected by {row['n']:,} people's answers, {results.subject(row)} puts "
            f"{what} for {row['question']} at {estimate}, "
            f"which is worth {f'{gained:,}' if gained > 0 else 'no'} more respondents."
        )
