-- One row per model, condition, question, subgroup and metric that two runs share: the first run
-- less the second, paired on unit ids, under the first run's weights and subgroups. It has the
-- columns of `comparisons` from `model` on, but for `provisional`.
create macro compare_runs(run_number, other_run) as table
-- Each run numbers its conditions in its own way. A count of 0 is as good as no such factor.
with described as (
    select run, condition, list([factor, level] order by factor) as levels
    from store.levels
    join store.factors using (run, factor)
    where run in (run_number, other_run) and (counts is null or level <> '0')
    group by run, condition
),

own as (from series(run_number) join described using (condition) where run = run_number),

others as (from series(other_run) join described using (condition) where run = other_run),

run_pairs as materialized (
    select
        a.series as pair,
        a.series,
        b.series as other_series,
        'run' as kind,
        cast(other_run as varchar) as other
    from own as a
    join others as b using (model, levels, question, suffix)
    where a.detailed and not a.baseline and a.options is not distinct from b.options
),

figures as (
    select run, study, d.*, is_small(n) as small, outcome(metric, low, high, n, manner) as outcome
    from differences('run_pairs', run_number, other_run, false) as d
    join store.runs on run = run_number
)

select * exclude (run, study) from with_levels('figures');
