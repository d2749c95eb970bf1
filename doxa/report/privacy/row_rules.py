"""The rows of each table of results that may be published. A table with no rule here has none."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import polars as pl

from doxa.report.privacy.effect_rules import shown_effects
from doxa.report.privacy.rare_values import RareValues
from doxa.report.privacy.shown_groups import ShownGroups
from doxa.report.privacy.subtraction import MIN_PEOPLE
from doxa.sql.publishing import NO_BASELINE, SERIES, SUBGROUP, TRUE_OPTIONS, stored_rows
from doxa.verdict.parts import OVERALL, Results

SUBGROUP_METRICS = ("accuracy", "brier", "mae", "excess_mse", "noise_floor", "answer_rate")
VARIANT_METRICS = ("share", "mean", "accuracy", "brier", "mae", "auc", "correlation")
REST = "(the rest)"
"""The row of a confusion matrix that pools the true options of too few people."""

STEPS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1)
"""To which the scorecard may be rounded. A verdict is no finer than the first anyway."""

_IS_OVERALL = pl.col("group_by") == "all"


class RowRules:
    """Each public method is a rule: it takes a table's rows, and gives those that pass."""

    def __init__(self, results: Results, groups: ShownGroups, rare: RareValues) -> None:
        self._results, self._groups, self._rare = results, groups, rare
        self._is_pooled = results.task.pooled
        # Where questions are pooled, one is cleared with all the others.
        self._series = [key for key in SERIES if key != "question" or not self._is_pooled]
        self._shown = groups.rows.filter("shown")
        self._hidden = groups.rows.filter(~pl.col("shown"))
        self._enough = pl.col("n") >= groups.enough_units
        self._arms = fetch(results, "select condition, arm from conditions where run = $run")
        self._apart = self._by_condition(groups.apart, "question")
        self._sets_range = pl.col("question").is_in([*filter(rare.sets_range, rare.rare)])
        # Beside the mean error, this one would give the highest income.
        self._gives_range = self._sets_range & pl.col("metric").str.starts_with("range_accuracy")

    def cleared(self, rows: pl.DataFrame) -> pl.DataFrame:
        return self._recounted(rows.filter(self._is_cleared(rows)))

    def overall(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.filter(self._is_whole(rows) & self._enough)

    def large(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.filter(self._enough)

    def metrics(self, rows: pl.DataFrame) -> pl.DataFrame:
        """An arm that is apart keeps its models' scores. Those sum other things than the other
        arms' do, unless the model's answer never varies: its score is then people's share."""
        baselines = self._results.rows("from models where run = $run and baseline is not null")
        is_baseline = pl.col("model").is_in([row["model"] for row in baselines])
        own_score = _IS_OVERALL & self._enough & ~is_baseline & self._is_scored(rows)
        constants = fetch(self._results, stored_rows("diagnostics", "constant"))
        varied = ~_among(rows, constants, self._series)
        rows = rows.filter((self._is_cleared(rows) | (own_score & varied)) & ~self._gives_range)
        if not self._is_pooled:
            return self._recounted(rows)
        # `fidelity` sets a subgroup's metrics side by side, and counts its cells by the error.
        errors = rows.filter(metric="mae")
        return rows.filter(_IS_OVERALL | _among(rows, errors, [*self._series, *SUBGROUP]))

    def comparisons(self, rows: pl.DataFrame) -> pl.DataFrame:
        allowed = (pair for pair, may in self._groups.pairs.items() if may)
        pairs = self._by_condition(allowed, "other", "question")
        rows = rows.filter(~self._gives_range)
        return self.overall(rows.filter((pl.col("kind") != "arm") | _among(rows, pairs)))

    def drift(self, rows: pl.DataFrame, *, edited: bool) -> pl.DataFrame:
        """An edit may have left the two runs sharing all but a few of this one's units."""
        rows = self.overall(rows)
        return rows.filter(~self._is_off_by_a_few(rows)) if edited else rows

    def distributions(self, rows: pl.DataFrame) -> pl.DataFrame:
        return self._pooled(self._shares(rows), pl.sum("predicted", "truth", "difference"))

    def estimates(self, rows: pl.DataFrame) -> pl.DataFrame:
        shares = pl.sum("estimate", "human_estimate", "model_estimate")
        return self._pooled(self._shares(rows), shares)

    def forecasts(self, rows: pl.DataFrame) -> pl.DataFrame:
        """A range's width is a miss on an answered question, and would give back people's share.
        So a subgroup has no forecast if it is kept back for any of those."""
        if rows.is_empty():
            return rows
        keys = ["model", "condition", *SUBGROUP]
        columns = f"distinct {', '.join([*SERIES, *SUBGROUP])}, n"
        answered = fetch(self._results, stored_rows("distributions", NO_BASELINE, columns))
        hidden = answered.filter(~self._is_cleared(answered))
        gives_back = _among(rows, hidden, keys) & pl.col("level").is_not_null()
        return rows.filter((pl.col("personas") >= MIN_PEOPLE) & ~gives_back)

    def effects(self, rows: pl.DataFrame) -> pl.DataFrame:
        return shown_effects(rows, self._results, self._groups, self._rare)

    def coefficients(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Where all but a few gave one answer, the coefficients would describe just those few."""
        rare = self._rare
        lopsided = [name for name in rare.common if rare.is_nearly_constant(name)]
        is_answered = pl.col("n") > 0
        is_safe = ~pl.col("exposing") & ~(pl.col("question").is_in(lopsided) & is_answered)
        return rows.filter(is_safe & ~_among(rows, self._apart))

    def variants(self, rows: pl.DataFrame) -> pl.DataFrame:
        """A variant's units are a group like any other. If one is too small, its figure could be
        had from the rest, so all go. So does a row that names a rare option."""
        if rows.is_empty():
            return rows
        few = fetch(self._results, stored_rows("variants", f"n < {MIN_PEOPLE}"))
        is_common = self._renamed(rows, "option").eq_missing(rows["option"])
        return rows.filter(self._is_whole(rows) & is_common & ~_among(rows, few, SERIES))

    def conclusions(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The mean spread or slope over variants is a figure of the scorecard, not rounded."""
        rows = self.variants(rows)
        own = rows.filter(pl.col("kind").is_null()).with_columns(value=pl.lit(None, pl.Float64))
        return pl.concat([own, self.comparisons(rows.filter(pl.col("kind").is_not_null()))])

    def unread_bounds(self, rows: pl.DataFrame) -> pl.DataFrame:
        """People's shares here take in the unread units, and those in `distributions` do not."""
        rows = self.overall(rows)
        rows = rows.with_columns(pl.when(~self._is_off_by_a_few(rows)).then(pl.col("truth")))
        unread, lowest, truth = (pl.col(name) for name in ("unread", "lowest", "truth"))
        return self._pooled(
            rows,
            unread.first(),
            lowest.sum(),
            (lowest.sum() + unread.first()).alias("highest"),
            pl.when(truth.count() > 0).then(truth.sum()),
            pl.col("decisive").any(),
        )

    def scorecard(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The figure for all questions would give away that of one that is kept back."""
        passes = pl.col("passes")
        if not self._is_pooled:
            passes = (passes | (pl.col("question") == "all")).all().over("model", "condition")
        rows = self._without_hidden_effects(rows)
        rows = rows.with_columns(passes=self._is_whole(rows) & self._enough)
        rows = rows.filter(passes & self._enough).drop("passes")
        return self._rounded(self._with_round_spans(self._without_rare_misses(rows)))

    @cached_property
    def steps(self) -> pl.DataFrame:
        """A row for each series whose scorecard takes in a subgroup that is kept back, and for all
        its model's questions. The `step` is about as far as a few people in it move the figures."""
        rows = self._subgroup_shares.filter("judged")
        if self._results.task.truth != "answer":
            rows = rows.clear()  # Their scorecards rest on no subgroup.
        rows = rows.with_columns(hidden=~self._is_cleared(rows))
        reach = MIN_PEOPLE / pl.col("n").filter("hidden").min() / pl.len()
        step = pl.coalesce(*(pl.when(pl.col("reach") <= s).then(s) for s in STEPS), STEPS[-1])
        return (
            pl.concat([rows, rows.with_columns(question=pl.lit("all"))])
            .group_by(SERIES)
            .agg(reach=reach)
            .drop_nulls("reach")
            .select(*SERIES, step=step)
        )

    def gains(self, rows: pl.DataFrame) -> pl.DataFrame:
        series = [key for key in SERIES if key != "question"]
        keys = [*series, *SUBGROUP]
        shown = _among(rows, self._shown, keys) & ~_among(rows, self._hidden, keys)
        least = pl.when(_IS_OVERALL).then(self._groups.enough_units).otherwise(MIN_PEOPLE)
        rows = rows.filter(shown & (pl.col("cells") >= least))
        return rows.filter(_IS_OVERALL.any().over(*series, "more"))

    def gaps(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The spread between two subgroups gives the one from the other, so it goes unless every
        subgroup that it rests on is shown. Those are the largest."""
        keys = [*self._series, "group_by"]
        shown = self._subgroup_shares.filter(self._is_cleared(self._subgroup_shares))
        largest = shown.group_by(keys).agg(
            n=pl.col("n").sort(descending=True).cum_sum(), subgroups=pl.int_range(1, pl.len() + 1)
        )
        counted = largest.explode("n", "subgroups", empty_as_null=False)
        return rows.filter(_among(rows, counted, [*keys, "n", "subgroups"]))

    def diagnostics(self, rows: pl.DataFrame) -> pl.DataFrame:
        rows = rows.filter(self._is_scored(rows))
        return rows.with_columns(self._renamed(rows, "top_answer"))

    def correlations(self, rows: pl.DataFrame) -> pl.DataFrame:
        apart = [_among(rows, self._apart.rename({"question": side})) for side in ("a", "b")]
        return rows.filter(self._enough & ~pl.any_horizontal(apart))

    def scales(self, rows: pl.DataFrame) -> pl.DataFrame:
        return self.overall(rows.with_columns(question="scale")).drop("question")

    def selections(self, rows: pl.DataFrame) -> pl.DataFrame:
        """People's number of ticks is the sum of the boxes' shares, and is kept back with them."""
        measures = self._results.prepared["measures"]
        wholes = {name: own["made_of"][0] for name, own in measures.items() if own.get("made_of")}
        apart = self._apart.with_columns(pl.col("question").replace(wholes))
        return rows.filter(self._enough & ~_among(rows, apart))

    def associations(self, rows: pl.DataFrame) -> pl.DataFrame:
        """V sums up a table of one variable by the other, so it would complete one that is
        partly shown. It is also nearly a few people's answer where all others have one value."""
        alone = self._results.rows(stored_rows("groupings", "len(variables) = 1"))
        variables = {row["group_by"]: row["variables"][0] for row in alone}
        hidden = [lost for lost in self._groups.hidden if lost.group_by in variables]
        pairs = {(lost.question, variables[lost.group_by]) for lost in hidden}
        partial = _frame(pairs | {(b, a) for a, b in pairs}, "a", "b")
        lopsided = [name for name in self._rare.common if self._rare.is_nearly_constant(name)]
        is_lopsided = pl.any_horizontal(pl.col("a", "b").is_in(lopsided))
        return rows.filter(self._enough & ~is_lopsided & ~_among(rows, partial))

    def patterns(self, rows: pl.DataFrame) -> pl.DataFrame:
        """People's V again, on the units of one series."""
        pairs = rows.with_columns(a="question", b="variable")
        return self.associations(self.correlations(pairs)).drop("a", "b")

    def confusion(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The true options of too few people make one row, with the next smallest if need be."""
        rows = rows.filter(self._is_whole(rows))
        if rows.is_empty():
            return rows
        truths = fetch(self._results, TRUE_OPTIONS)
        truths = truths.with_columns(pool=self._renamed(truths, "truth"))
        few = (pl.col("units") < MIN_PEOPLE) | (pl.col("pool") != pl.col("truth"))
        truths = truths.with_columns(few=few).sort(~pl.col("few"), "units", "truth")
        before = (pl.col("units").cum_sum() - pl.col("units")).over(self._series)
        truths = truths.with_columns(
            row=pl.when(pl.col("few") | before.is_between(1, MIN_PEOPLE - 1))
            .then(pl.lit(REST))
            .otherwise("truth")
        ).with_columns(part=pl.col("weight") / pl.col("weight").sum().over(*self._series, "row"))
        keys = [column for column in rows.columns if column not in ("answers", "share")]
        return (
            rows.with_columns(self._renamed(rows, "answer"))
            .join(truths, on=[*self._series, "truth"], maintain_order="left")
            .with_columns(truth="row", share=pl.col("share") * pl.col("part"))
            .group_by(keys, maintain_order=True)
            .agg(pl.col("answers", "share").sum())
        )

    def _without_hidden_effects(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The aspect `effects` sums them all up, and would complete one that is kept back."""
        is_effects = pl.col("aspect") == "effects"
        if rows.filter(is_effects).is_empty():
            return rows
        own = fetch(self._results, stored_rows("effects", f"headline and {OVERALL}"))
        hidden = own.filter(pl.col("low").is_not_null())
        hidden = hidden.join(self.effects(own), on=[*SERIES, "position"], how="anti")
        return rows.filter(~(is_effects & _among(rows, hidden, ["model", "condition"])))

    def _without_rare_misses(self, rows: pl.DataFrame) -> pl.DataFrame:
        """A rare option's miss would split its pool. The largest that is shown stands in."""
        options = fetch(self._results, stored_rows("distributions", f"{OVERALL} and position > 0"))
        is_rare = self._renamed(options, "option") != options["option"]
        if not is_rare.any():
            return rows
        largest = pl.col("difference").abs().max()
        shown = self.distributions(options).group_by(SERIES).agg(largest=largest)
        # The row for all questions names an option only if it repeats an only question's.
        keys = ["model", "condition", "question", "option"]
        rare = options.filter(is_rare).join(shown, on=SERIES).select(*keys, "largest")
        only = rare.filter(_among(rare, rows.filter(aspect="shares"), keys))
        rare = pl.concat([rare, only.with_columns(question=pl.lit("all"))]).unique(keys)
        rows = rows.join(rare, on=keys, how="left", maintain_order="left")
        common = pl.when(pl.col("largest").is_null())
        return rows.with_columns(
            *map(common.then, ("low", "high", "direction", "option", "predicted", "reference")),
            value=pl.coalesce("largest", "value"),
        ).drop("largest")

    def _with_round_spans(self, rows: pl.DataFrame) -> pl.DataFrame:
        """A miss in its own units and in points of the range would give the highest income."""
        spans = rows.filter(self._sets_range)["span"].drop_nulls().to_list()
        span = pl.when(pl.col("span").is_in(spans)).then(pl.col("span").round_sig_figs(1))
        is_scaled = pl.col("aspect").is_in(["shares", "gaps", "overall"])
        factor = pl.when(is_scaled).then(pl.col("span") / span).fill_null(1)
        return rows.with_columns(
            pl.col("value", "low", "high") * factor,
            *map(pl.when(span.is_null() | ~is_scaled).then, ("predicted", "reference")),
            span=pl.coalesce(span, "span"),
        )

    def _rounded(self, rows: pl.DataFrame) -> pl.DataFrame:
        """A mean over subgroups would complete the one that is kept back. Dropping it would cost
        most studies their verdict, as three people with no age are enough to hide a subgroup."""
        rows = rows.join(self.steps, on=SERIES, how="left", maintain_order="left")
        step = pl.when(pl.col("aspect").is_in(["gaps", "spread", "overall"])).then("step")

        def rounded(figure: pl.Expr, to: pl.Expr) -> pl.Expr:
            return (figure / to).round() * to

        # People's variety divides the spread, so one person moves it by a factor, and further.
        ends = pl.col("value", "low", "high")
        spread = rounded(ends.log(), 4 * step).exp()
        own = pl.when(aspect="spread").then(spread).otherwise(rounded(ends, step))
        ratio = rounded(pl.col("ratio"), (10 * step).clip(upper_bound=0.5))
        exact = pl.when(step.is_null())
        return rows.with_columns(
            exact.then(ends).otherwise(own),
            exact.then("ratio").otherwise(ratio),
            exact.then("needed").otherwise(pl.col("needed").round_sig_figs(1)),
            *map(exact.then, ("predicted", "reference")),
        ).drop("step")

    def _by_condition(self, cases: Iterable[tuple[str, ...]], *columns: str) -> pl.DataFrame:
        """Each case begins with an arm, and gets a row for each of that arm's conditions."""
        return _frame(cases, "arm", *columns).join(self._arms, on="arm").drop("arm")

    def _shares(self, rows: pl.DataFrame) -> pl.DataFrame:
        covers = ((name, option) for name in self._rare.rare for option in self._rare.cover(name))
        covered = _among(rows, _frame(covers, "question", "option"))
        return self.cleared(rows.filter(_IS_OVERALL | ~covered))

    def _is_scored(self, rows: pl.DataFrame) -> pl.Series:
        return _among(rows, self._shown.filter(_IS_OVERALL), self._series)

    def _is_whole(self, rows: pl.DataFrame) -> pl.Series:
        return self._is_scored(rows) & ~_among(rows, self._apart)

    def _is_cleared(self, rows: pl.DataFrame) -> pl.Expr:
        """A subgroup's figure must rest on just the units that were judged."""
        judged = _among(rows, self._shown, [*self._series, *SUBGROUP, "n"])
        return self._enough & self._is_whole(rows) & (_IS_OVERALL | judged)

    def _recounted(self, rows: pl.DataFrame) -> pl.DataFrame:
        keys = [*self._series, *SUBGROUP, "n"]
        stated = self._shown.cast(rows.select(keys).schema).select(*keys, "stated_n")
        rows = rows.join(stated, on=keys, how="left", maintain_order="left")
        return rows.with_columns(n=pl.coalesce("stated_n", "n")).drop("stated_n")

    def _is_off_by_a_few(self, rows: pl.DataFrame) -> pl.Series:
        """Whether the series has other figures on a few units more, or a few less."""
        offsets = pl.DataFrame({"offset": [n for n in range(1 - MIN_PEOPLE, MIN_PEOPLE) if n]})
        near = self._shown.filter(_IS_OVERALL).join(offsets, how="cross")
        return _among(rows, near.with_columns(pl.col("n") + pl.col("offset")), [*self._series, "n"])

    def _renamed(self, rows: pl.DataFrame, column: str) -> pl.Series:
        """A column of the question's options, with the pool for each rare one."""
        named = rows.select("question", value=column).join(
            self._rare.pools, on=["question", "value"], how="left", maintain_order="left"
        )
        return named["pool"].fill_null(rows[column]).alias(column)

    def _pooled(self, rows: pl.DataFrame, *figures: pl.Expr) -> pl.DataFrame:
        """Rare options as one, the last. It has only these figures, as intervals do not add."""
        names = self._renamed(rows, "option")
        is_rare = names != rows["option"]
        if not is_rare.any():
            return rows
        keys = [key for key in ("run", *SERIES, *SUBGROUP, "option", "n") if key in rows.columns]
        pools = rows.with_columns(names).filter(is_rare).group_by(keys, maintain_order=True)
        pooled = pools.agg(*figures)
        if "position" in rows.columns:
            pooled = pooled.with_columns(position=pl.lit(rows["position"]).max() + 1)
        return pl.concat([rows.filter(~is_rare), pooled], how="diagonal_relaxed")

    @cached_property
    def _subgroup_shares(self) -> pl.DataFrame:
        """A row for each series and subgroup that has shares or a mean."""
        columns = f"distinct {', '.join([*SERIES, *SUBGROUP])}, n, not is_small(n) as judged"
        query = stored_rows("distributions", f"not {OVERALL} and {NO_BASELINE}", columns)
        return fetch(self._results, query)


class Rule(NamedTuple):
    passing: Callable[[RowRules, pl.DataFrame], pl.DataFrame]
    wanted: str = "true"
    """SQL: the rows that the rule is offered. A report has no use for the others."""


RULES = {
    "metrics": Rule(
        RowRules.metrics, f"{OVERALL} or {NO_BASELINE} and metric in {SUBGROUP_METRICS}"
    ),
    "comparisons": Rule(RowRules.comparisons, OVERALL),
    "distributions": Rule(
        RowRules.distributions, f"option is not null and ({OVERALL} or {NO_BASELINE})"
    ),
    "distances": Rule(RowRules.cleared, f"{OVERALL} or {NO_BASELINE} and metric = 'tvd'"),
    "estimates": Rule(RowRules.estimates, NO_BASELINE),
    "forecasts": Rule(RowRules.forecasts),
    "effects": Rule(RowRules.effects, "headline"),
    "coefficients": Rule(RowRules.coefficients),
    "variants": Rule(RowRules.variants, f"metric in {VARIANT_METRICS}"),
    "robustness": Rule(RowRules.variants, f"metric in {VARIANT_METRICS}"),
    "wording_factors": Rule(RowRules.variants, f"metric in {VARIANT_METRICS}"),
    "conclusions": Rule(RowRules.conclusions),
    "unread_bounds": Rule(RowRules.unread_bounds),
    "scorecard": Rule(RowRules.scorecard),
    "failures": Rule(RowRules.cleared),
    "gains": Rule(RowRules.gains),
    "gaps": Rule(RowRules.gaps, NO_BASELINE),
    "confusion": Rule(RowRules.confusion, f"{OVERALL} and {NO_BASELINE}"),
    "calibration": Rule(RowRules.overall),
    "diagnostics": Rule(RowRules.diagnostics),
    "correlations": Rule(RowRules.correlations),
    "scales": Rule(RowRules.scales),
    "selections": Rule(RowRules.selections),
    "twins": Rule(RowRules.large),
    "associations": Rule(RowRules.associations),
    "patterns": Rule(RowRules.patterns),
}


def with_enough_people(rows: pl.DataFrame) -> pl.DataFrame:
    """The one rule for a study with no respondents, in which `n` is a published base. For the
    question `all` and for the replies' rates, it counts no people."""
    if not {"n", "question"} <= set(rows.columns):
        return rows
    is_few = pl.col("n").is_between(1, MIN_PEOPLE - 1) & (pl.col("question") != "all")
    if "metric" in rows.columns:
        is_few &= ~pl.col("metric").str.contains("_rate$|^option_mass$|^order_effect$")
    return rows.filter(~is_few.fill_null(False))


def _among(rows: pl.DataFrame, others: pl.DataFrame, keys: Sequence[str] = ()) -> pl.Series:
    """For each row, whether one of the others matches it on the keys: by default, on all."""
    own = rows.select(keys or others.columns)
    found = others.select(own.columns).cast(own.schema).unique().with_columns(found=True)
    return own.join(found, on=own.columns, how="left", maintain_order="left")["found"].is_not_null()


def _frame(rows: Iterable[tuple[str, ...]], *columns: str) -> pl.DataFrame:
    return pl.DataFrame(list(rows), dict.fromkeys(columns, pl.String), orient="row")


def fetch(results: Results, query: str) -> pl.DataFrame:
    return pl.DataFrame(results.arrow(query))
