"""What the replies that were not read could do to the shares."""

from collections.abc import Iterator

from doxa.text import count
from doxa.verdict.parts import Results, Row, grouped, listed
from doxa.verdict.scoreboard import QUESTIONS, setting

MAX_SENTENCES = 4


def unread(results: Results) -> Iterator[str]:
    yield from _bounds(results)
    for row in results.rows(
        """select model, count(*) as trials from store.links
        anti join (select key from store.calls where step = 'reader' and error is null)
            using (key)
        where run = $run and step = 'reader' group by all order by all"""
    ):
        yield (
            f"The reader could not be reached for {count(row['trials'], 'trial')} of "
            f"{row['model']}, whose replies are kept, and stay unread. "
            f"`doxa retry {results.status.run}` asks it again."
        )


def _bounds(results: Results) -> Iterator[str]:
    rows = results.rows(
        f"""select * from unread_bounds join {QUESTIONS} using (run, arm, question)
        where run = $run and unread is not null
        order by unread desc, model, arm, examples, question,
            decisive desc, truth - lowest desc, position"""
    )
    series = grouped(rows, "model", "arm", "examples", "question").values()
    doubtful = [options for options in series if options[0]["decisive"]]
    for options in doubtful[:MAX_SENTENCES]:
        first = options[0]
        yield (
            f"No answer was read from {first['unread']:.0%} of the replies of {first['model']}"
            f"{setting(first, rows)} to {first['question']}, and that could change the conclusion. "
            f"Its shares lie within these bounds: {listed(map(_bound, options))}."
        )
    if rest := doubtful[MAX_SENTENCES:]:
        yield (
            f"Unread replies leave {count(len(rest), 'more set')} of shares in doubt, on "
            f"{listed(options[0]['question'] for options in rest)}. `unread_bounds` has them."
        )
    if any(options[0]["headline"] == "accuracy" for options in doubtful):
        command = f"`doxa unread {results.status.run}`"
        yield f"To narrow the bounds, read those replies yourself ({command}), or name a `reader`."


def _bound(row: Row) -> str:
    people = "" if row["truth"] is None else f" (people {row['truth']:.0%})"
    return f'"{row["option"]}" {row["lowest"]:.0%} to {row["highest"]:.0%}{people}'
