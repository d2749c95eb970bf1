-- One row per model, arm, grid point, question, subgroup and metric that two runs share: the first
-- run less the second, paired on unit ids, under the first run's weights and subgroups. It has the
-- columns of `comparisons` from `model` to `outcome`.
create macro compare_runs(run_number, other_run) as table
with run_pairs as materialized (
    select
        a.series as pair,
        a.series,
        b.series as other_series,
        'run' as kind,
        cast(other_run as varchar) as other
    from series(run_number) as a
    join series(other_run) as b using (model, arm, known, examples, question, suffix)
    where a.detailed and not a.baseline and a.options is not distinct from b.options
)

select *, is_small(n) as small, outcome(metric, low, high, n) as outcome, false as is_baseline
from differences('run_pairs', run_number, other_run, false)
join (select * exclude (run) from condition_columns where run = run_number) using (arm, known, examples);
