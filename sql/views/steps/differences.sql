-- One row per pair of series, subgroup and metric, with names. `pair_table` names a table with the
-- columns of pairs(), whose `other_series` belong to the run `other_run`, and are baselines only
-- if `baselines` is true.
create macro differences(pair_table, run_number, other_run, baselines) as table
with matched as materialized (from like_pairs(pair_table, run_number, other_run)),

mine as (select series, bool_or(manner = 'draws') as draws from matched group by all),

theirs as (
    select other_series as series, bool_or(manner = 'draws') as draws from matched group by all
),

surplus as materialized (from surplus_units(run_number, other_run)),

my_scores as (
    from scores(run_number)
    semi join mine using (series)
    anti join surplus using (unit)
    left join (from drawn_scores(run_number) semi join (from mine where draws) using (series))
        using (series, unit, metric)
    where series > 0
),

their_draws as (
    from drawn_scores(other_run) union all from drawn_errors(other_run) where baselines
),

their_scores as (
    from scores(other_run)
    semi join theirs using (series)
    left join (from their_draws semi join (from theirs where draws) using (series))
        using (series, unit, metric)
    where baselines or series > 0
),

my_predictions as (
    from predictions(run_number)
    semi join mine using (series)
    anti join surplus using (unit)
    where series > 0
),

their_predictions as (
    from predictions(other_run)
    semi join theirs using (series)
    left join (select distinct series, shift, scatter from residuals(other_run) where baselines)
        using (series)
    where baselines or series > 0
),

all_differences as (
    from mean_differences('matched', 'my_scores', 'their_scores', run_number)
    union all by name
    from statistic_differences('matched', 'my_predictions', 'their_predictions', run_number)
),

placed_differences as (from all_differences join matched using (pair))

select
    model, condition, question, group_by, group_value, kind, other,
    metric || suffix as metric, value, other_value, difference, se, low, high, n, manner
from named('placed_differences', run_number);
