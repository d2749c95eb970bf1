-- The rows of `metrics` that a table of published results adds: `tvd` and its `noise_floor` in each
-- subgroup, the replies' rates on each question, and under the question `all` their means, with
-- intervals over questions. Where `group_by` is `all` too, the mean is over every subgroup.
--
-- Stored in: metrics
-- Only if: truth = 'shares'
create macro published_metrics(run_number) as table
with by_subgroup as materialized (
    select model, condition, question, group_by, group_value, metric, value, n
    from store.distances
    where run = run_number
    union all
    -- As `sampling` in distances_of(), and a perfect model's written replies are a sample too.
    select
        model, condition, question, group_by, group_value, 'noise_floor',
        sum(sqrt(truth_noise + coalesce(truth * (1 - truth) / draws, 0))) * sqrt(2 / pi()) / 2,
        cast(round(base) as integer)
    from published_cells(run_number)
    group by model, condition, question, group_by, group_value, base
),

replies as (
    select
        model, condition, question,
        'all' as group_by,
        'all' as group_value,
        cast(count(distinct unit) as integer) as n,
        unnest(['answer_rate', 'off_target_rate', 'refusal_rate', 'option_mass', 'order_effect'])
            as metric,
        unnest([
            avg(cast(status = 'ok' as double)), avg(cast(status = 'off_target' as double)),
            avg(cast(status = 'refused' as double)), avg(option_mass), avg(order_effect)
        ]) as value
    from outcomes(run_number)
    join series(run_number) using (series)
    where suffix = '' and variable in (select variable from store.published where run = run_number)
    group by model, condition, question
),

pooled as (
    select * exclude (n) from by_subgroup where group_by <> 'all'
    union all
    select * exclude (n) replace ('all' as group_by, 'all' as group_value) from by_subgroup
    union all by name
    select * exclude (n) from replies
),

centred as (
    select *, avg(value) over own as mean, count(*) over own as cells
    from pooled
    where value is not null
    window own as (partition by model, condition, group_by, group_value, metric)
),

question_influences as (
    select
        model, condition, group_by, group_value, metric, mean,
        0 as stratum,
        null as cluster,
        sum((value - mean) / cells) as influence
    from centred
    group by model, condition, group_by, group_value, metric, mean, question
)

from by_subgroup
where metric in ('tvd', 'noise_floor')
union all by name
from replies
where value is not null
union all by name
select
    model, condition, 'all' as question, group_by, group_value, metric,
    mean as value,
    case when df > 0 then v.se end as se,
    case
        when metric = 'simbench' then mean - half_width(v.se, df, n)
        when half_width(v.se, df, n) is not null then greatest(mean - half_width(v.se, df, n), 0)
    end as low,
    mean + half_width(v.se, df, n) as high,
    n
from variances('question_influences', run_number) as v;
