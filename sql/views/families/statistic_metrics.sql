-- One row per series, subgroup and metric that is no plain mean (see statistics/).
--
-- Stored in: metrics
-- Sliced: yes
create macro statistic_metrics(run_number) as table
with cells as (
    select
        series, subgroup,
        row_number() over (order by series, subgroup) as place,
        count(*) over () as places
    from series(run_number), subgroups(run_number)
    where detailed or subgroup = 0
),

due as materialized (from cells where in_slice(place, places)),

due_predictions as materialized (
    from predictions(run_number) semi join due using (series) where observed is not null
),

all_cases as not materialized (
    from due_predictions
    join memberships(run_number) using (unit)
    semi join due using (series, subgroup)
),

linearised as (select * exclude (unit) from statistics('all_cases')),

-- A statistic at the end of its range, as kappa is with no wrong answer, has no influences. That
-- proves no certainty even on many units, since it may rest on the few of a rare class.
figures as (
    select *, case when se > 1e-9 then t95(df) * se end as margin
    from variances('linearised', run_number)
),

pooled_figures as (
    select
        model, condition, question, group_by, group_value,
        metric || suffix as metric,
        value,
        case when df > 0 then se end as se,
        case when margin is not null then greatest(value - margin, lowest) end as low,
        case when margin is not null then least(value + margin, highest) end as high,
        n
    from named('figures', run_number)
)

from with_variant_means('pooled_figures', run_number);
