-- One row per series, subgroup and metric that is no plain mean (see statistics/).
--
-- Stored in: metrics
create macro statistic_metrics(run_number) as table
with all_cases as not materialized (
    from predictions(run_number)
    join memberships(run_number) using (unit)
    where observed is not null and (detailed or subgroup = 0)
),

linearised as (select * exclude (unit) from statistics('all_cases')),

figures as (select *, t95(df) * se as margin from variances('linearised', run_number))

select
    model, arm, known, examples, question, group_by, group_value,
    metric || suffix as metric,
    value,
    case when df > 0 then se end as se,
    case when margin is not null then greatest(value - margin, lowest) end as low,
    case when margin is not null then least(value + margin, highest) end as high,
    n
from named('figures', run_number);
