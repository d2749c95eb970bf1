"""What the verdict and the report's methods say of a run that stops by subgroup."""

from collections.abc import Iterator

from doxa.studies.config.task_type import TaskType
from doxa.text import count, plus_minus
from doxa.verdict.parts import Results, Row


def summary(results: Results) -> Row | None:
    """None for a run with no `precision`."""
    if not results.study_key("design", "precision"):
        return None
    return next(iter(results.rows("from stopping_summary where run = $run")), None)


def stopping_cautions(results: Results) -> Iterator[str]:
    if (row := summary(results)) is None:
        return
    units = count(row["units"], results.task.unit)
    if row["open"]:
        yield f"In round {row['round']}, {_how_many(row, 'open')} still open. {_WEIGHTED}"
    else:
        where = " (the view `stopping` says which)" * bool(row["exhausted"] or row["unread"])
        yield f"Asking stopped at {units}: {_outcome(row)}{where}. {_WEIGHTED}"


def stopping_methods(results: Results) -> Iterator[str]:
    if (row := summary(results)) is None:
        return
    unit = results.task.unit
    yield (
        f"We asked in {count(row['round'], 'round')}{' so far' * bool(row['open'])}, in a random "
        "order, and stopped asking a subgroup, for all models and arms together, once it had 50 "
        f"{unit}s and the 95% intervals for {_watched(results.task)} were within "
        f"{plus_minus(row['target'])}. The rule used the intervals' widths alone."
    )
    if not row["open"]:
        yield f"By that rule, {_outcome(row)}."
    yield (
        f"Each {unit}'s weight was divided by its chance of being asked. Counts and Cramér's V are "
        "unweighted, and so lean towards the small subgroups."
    )


_WEIGHTED = "Figures are weighted back to the population."


def _watched(task: TaskType) -> str:
    if task.truth == "label":
        return "accuracy, and for the model's shares less the true ones,"
    return "the model's shares less people's"


def _outcome(row: Row) -> str:
    parts = [f"{_how_many(row, 'precise')} known to {plus_minus(row['target'])}"]
    if row["exhausted"]:
        parts.append(f"the data are too few for {row['exhausted']:,}")
    if row["unread"]:
        parts.append(f"{row['unread']:,} had too few usable replies")
    return "; ".join(parts)


def _how_many(row: Row, state: str) -> str:
    total = sum(row[each] for each in ("open", "precise", "exhausted", "unread"))
    if total == 1:
        return "the whole sample is" + " not" * (not row[state])
    verb = "is" if row[state] == 1 else "are"
    return f"{row[state]:,} of {total:,} groups, counting everyone as one, {verb}"
