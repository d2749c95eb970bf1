"""What a verdict says of an experiment: does the model reproduce its effects on people?"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from math import prod

from doxa.text import count, figure, first_few
from doxa.verdict.aspects import option_name, plural
from doxa.verdict.parts import OVERALL, Card, Line, Results, Row, differs, grouped, points
from doxa.verdict.scorecard import MAX_CARDS, ByEntry, Entry, Scorecard, needed_units

HEADLINE = f"headline and {OVERALL}"
"""SQL: the effects on which the verdict rests."""
QUESTIONS = """(select run, arm, question, question_position, is_new from questions)
    using (run, arm, question)"""
"""SQL: to be joined. The view's own `headline` is a metric, and would clash."""
FEWEST_SCORED = 5
"""Effects. On fewer, a correlation has no interval, and says little."""
MAX_RANKINGS, MAX_RANKED_LEVELS = 5, 8
NOT_VALIDATED = "not validated"


def has_estimates(results: Results) -> bool:
    """Whether the study has effects or coefficients."""
    return any(results.study_key("design", key) for key in ("treatments", "regress"))


def unit_name(results: Results) -> str:
    return "profile" if results.study_key("design", "conjoint") else results.task.unit


def crossed_cells(results: Results) -> int:
    """Under how many combinations of the treatments' levels each unit is asked."""
    if not (treatments := results.study_key("design", "treatments")):
        return 1
    query = "select factor, max(rank) as levels from factors where run = $run group by factor"
    return prod(row["levels"] for row in results.rows(query) if row["factor"] in treatments)


def signed(value: float | None, *, is_share: bool) -> str:
    """Such as "+0.806", or for a share "+12", in points."""
    if value is None:
        return "-"
    text = points(abs(value)) if is_share else figure(abs(value))
    return text if not text.strip("0.") else f"{'-' if value < 0 else '+'}{text}"


def with_interval(row: Row, column: str, *, is_share: bool = False) -> str:
    """A column of `effects` or `coefficients`."""
    prefix = "" if column == "difference" else f"{column}_"
    value, low, high = (
        signed(row[name], is_share=is_share) for name in (column, f"{prefix}low", f"{prefix}high")
    )
    return value if row[f"{prefix}low"] is None else f"{value} [{low}, {high}]"


def without_false_interval(row: Row) -> Row:
    """Where nobody has answered, the model's interval would show only its own noise, and could
    pass for a poll's."""
    if row["people"] is not None:
        return row
    return row | dict.fromkeys(("predicted_low", "predicted_high"))


def is_share(results: Results, row: Row) -> bool:
    """An option may itself be called "mean", so this goes by the question."""
    measure = results.prepared["measures"][row["question"]]
    return bool(measure["options"]) and not (measure["ordered"] and row["option"] == "mean")


def outcome_name(results: Results, row: Row) -> str:
    """Such as "trust", or "vote (Lee)"."""
    return str(row["question"]) + f" ({option_name(results, row)})" * is_share(results, row)


def treatment_level(results: Results, row: Row, column: str = "level") -> str:
    return results.shown(row["treatment"], row[column])


def effect_name(results: Results, row: Row) -> str:
    """Such as "frame = gain against control, on trust"."""
    levels = f"{treatment_level(results, row)} against {treatment_level(results, row, 'reference')}"
    return f"{row['treatment']} = {levels}, on {outcome_name(results, row)}"


def effects_in_a_word(entry: Entry) -> str:
    """For a cell of the ranking."""
    if (row := entry.pooled.get("effects")) is None:
        return "-"
    if row["grade"] != "differs":
        return plural(row["grade"])
    return str(row["direction"]).removeprefix("right sign, ")


class Effects:
    """In an experiment the effects lead each card, since they are what it was run for."""

    def __init__(self, scorecard: Scorecard) -> None:
        self._scorecard, self._results = scorecard, scorecard.results

    def added(self, entry: Entry, card: Card) -> Card:
        if not self._results.study_key("design", "treatments"):
            return card
        rows = self._effects.get(entry.key, [])
        judged = [row for row in rows if row["low"] is not None]
        subject, graded = self._scorecard.subject(entry), entry.pooled.get("effects")
        untried = [row for row in rows if row["people"] is None and not row["is_new"]]
        lines = list(_rankings(self._results, untried))[:1]
        if graded is None or not judged:
            cause = "too few people, or usable replies, under each condition"
            return card._replace(lines=[Line("Effects", "unclear", cause), *lines, *card.lines])
        subgroup = list(self._worst_subgroup(entry, graded))
        lines[:0] = [self._line(graded, judged), *self._agreement(entry), *subgroup]
        but = ""
        if subgroup:
            but = ", but not in every subgroup"
        elif any(line.grade.startswith("differ") for line in card.lines):
            but = ", but does not answer like them"
        headline = _headline(subject, graded, len(judged) > 1, but)
        return Card(headline, [*lines, *card.lines])

    def _line(self, graded: Row, rows: Sequence[Row]) -> Line:
        sure = [row for row in rows if differs(row)]
        worst = max(sure or rows, key=lambda row: abs(row["difference"]) / row["span"])
        share = is_share(self._results, worst)
        predicted, people, difference = (
            with_interval(worst, column, is_share=share)
            for column in ("predicted", "people", "difference")
        )
        said = (
            f"{effect_name(self._results, worst)}: {predicted}{' points' * share} for the model, "
            f"{people} for people, a difference of {difference}"
        )
        if len(rows) > 1:
            counted = (
                f"{len(sure):,} of {len(rows):,} {'is' if len(sure) == 1 else 'are'} off at 95%"
            )
            said = f"{counted}; the furthest is {said}"
        if graded["grade"] == "unclear":
            needed = count(needed_units(graded), unit_name(self._results))
            said += f"; about {needed} over two conditions would settle it"
        return Line("Effects", plural(graded["grade"]), said)

    def _worst_subgroup(self, entry: Entry, graded: Row) -> Iterator[Line]:
        """Where everyone's effects differ already, only a wrong sign is news."""
        rows = self._subgroup_misses.get(entry.key, [])
        if graded["grade"] == "differs":
            rows = [row for row in rows if row["is_reversed"]]
        for row in rows[:1]:
            share = is_share(self._results, row)
            predicted, people = (signed(row[c], is_share=share) for c in ("predicted", "people"))
            said = f"{predicted}{' points' * share} against people's {people}"
            whose = f"for {self._results.subgroup(row)}, {effect_name(self._results, row)}"
            yield Line("By subgroup", "differ", f"{whose}: {said}")

    @cached_property
    def _subgroup_misses(self) -> ByEntry:
        """Past the tolerance, and sure at 1% for all subgroups and effects together."""
        return self._scorecard.by_entry(
            f"""select *, people * predicted < 0 and people_low * people_high > 0 as is_reversed
            from effects
            where run = $run and headline and not {OVERALL} and not small and low is not null
            window own as (partition by model, condition)
            qualify abs(difference) / span > {self._scorecard.tolerance} and abs(difference) > se
                * t_quantile(normal_quantile(0.005 / count(*) over own), df)""",
            "abs(difference) / span desc, group_by, group_value, position",
        )

    def _agreement(self, entry: Entry) -> Iterator[Line]:
        scores = {row["metric"]: row for row in self._scores.get(entry.key, ())}
        if not scores or (gain := scores["gain"])["n"] < FEWEST_SCORED:
            return
        parts = []
        if (r := scores["r"])["value"] is not None:
            ends = "" if r["low"] is None else f" [{r['low']:z.2f}, {r['high']:z.2f}]"
            parts.append(f"r = {r['value']:z.2f}{ends}, slope {scores['slope']['value']:z.2f}")
        parts.append(f"the same sign on {scores['sign_agreement']['value']:.0%}")
        misses = (points(scores[metric]["value"]) for metric in ("rmse", "no_effect_rmse"))
        parts.append('typically off by {} points, and "no effect" by {}'.format(*misses))
        grade = "unclear"
        if differs(gain):
            grade = "better" if gain["low"] > 0 else "worse"
        yield Line("v. no effect", grade, f"over {gain['n']:,} effects, {'; '.join(parts)}")

    @cached_property
    def _effects(self) -> ByEntry:
        return self._scorecard.by_entry(
            f"from effects join {QUESTIONS} where {HEADLINE}",
            "question_position, position",
        )

    @cached_property
    def _scores(self) -> ByEntry:
        return self._scorecard.by_entry("from effect_scores", "metric")


def _headline(subject: str, graded: Row, several: bool, but: str) -> str:
    """`but` is what limits a match."""
    effects, direction = "effects" if several else "effect", graded["direction"]
    if graded["grade"] == "matches":
        said = f"reproduces people's {effects}"
        if graded["ratio"] is None:
            said = "shows next to no effect, as people do"
        return f"{subject} {said}{but}."
    if graded["grade"] == "unclear" and direction:
        which = "the clear effects" if several else "the effect"
        return f"{subject} gets the sign of {which} right; the data cannot settle the size."
    if graded["grade"] == "unclear":
        return f"The data cannot tell whether {subject} reproduces people's {effects}."
    if direction.startswith("right sign"):
        size = _times(graded["ratio"])
        sign = "the sign right on the whole" if several else "the sign right"
        return f"{subject} gets {sign}, but its {effects} {'are' if several else 'is'} {size}."
    return f"{subject} " + {
        "wrong sign": f"gets people's {effects} backwards.",
        "missed": f"misses the {effects} that people show.",
        "invented": f"finds {effects if several else 'an effect'} where people show none for sure.",
    }.get(direction, f"does not reproduce people's {effects}.")


def _times(ratio: float) -> str:
    if ratio < 1:
        return f"only {ratio:.0%} of people's"
    return "twice too large" if 1.85 <= ratio < 2.15 else f"{ratio:.1f} times people's"


def predicted_cards(results: Results) -> list[Card]:
    """For questions that nobody has answered: one for each model and condition."""
    rows = results.rows(
        f"""select effects.* from effects
        join {QUESTIONS}
        join (select run, model, position as place from models) using (run, model)
        where run = $run and {HEADLINE} and is_new
        order by place, condition, question_position, position"""
    )
    basis = Line(
        "Basis",
        "",
        "the model's answers alone. Its effects may be far too large, or have the wrong sign: "
        "use them to choose what to field, and not as findings",
    )
    cards = []
    for own in list(grouped(rows, "model", "condition").values())[:MAX_CARDS]:
        lines = list(_rankings(results, own))
        if len(lines) > MAX_RANKINGS:
            lines[MAX_RANKINGS:] = [Line("More", "", "the report and `effects` have the rest")]
        subject = results.subject(own[0])
        headline = f"Effects predicted by {subject}. Nothing was validated: nobody has answered."
        cards.append(Card(headline, [*lines, basis]))
    return cards


def _rankings(results: Results, rows: Sequence[Row]) -> Iterator[Line]:
    """A treatment's levels from the highest to the lowest, on the option that it moves most."""
    for own in grouped(rows, "question", "treatment").values():
        moved = max(own, key=lambda row: abs(row["predicted"]))
        share = is_share(results, moved)
        ranked = [(0.0, f"{treatment_level(results, moved, 'reference')} (the reference)")]
        for row in (row for row in own if row["option"] == moved["option"]):
            is_faint = (row["predicted_low"] or 0) <= 0 <= (row["predicted_high"] or 0)
            size = signed(row["predicted"], is_share=share) + " points" * share
            name = f"{treatment_level(results, row)} {size}{' ~' * is_faint}"
            ranked.append((row["predicted"], name))
        names = [name for _, name in sorted(ranked, key=lambda pair: -pair[0])]
        names = first_few(names, MAX_RANKED_LEVELS)
        legend = " (~ is within the model's own noise)" * any(name.endswith("~") for name in names)
        said = f"on {outcome_name(results, moved)}, from the highest: {', '.join(names)}{legend}"
        yield Line(moved["treatment"], NOT_VALIDATED, said)
