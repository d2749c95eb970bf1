-- One row per pair of series, subgroup and metric, with names. `pair_table` names a table with the
-- columns of pairs(), whose `other_series` belong to the run `other_run`, and are baselines only
-- if `baselines` is true.
create macro differences(pair_table, run_number, other_run, baselines) as table
with mine as (select series from query_table(pair_table)),

theirs as (select other_series as series from query_table(pair_table)),

my_scores as (from scores(run_number) semi join mine using (series) where series > 0),

their_scores as (
    from scores(other_run) semi join theirs using (series) where baselines or series > 0
),

my_predictions as (from predictions(run_number) semi join mine using (series) where series > 0),

their_predictions as (
    from predictions(other_run) semi join theirs using (series) where baselines or series > 0
),

all_differences as (
    from mean_differences(pair_table, 'my_scores', 'their_scores', run_number)
    union all by name
    from statistic_differences(pair_table, 'my_predictions', 'their_predictions', run_number)
),

placed_differences as (from all_differences join query_table(pair_table) using (pair))

select
    model, condition, question, group_by, group_value, kind, other,
    metric || suffix as metric, value, other_value, difference, se, low, high, n
from named('placed_differences', run_number);
