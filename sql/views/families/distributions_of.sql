-- The rows of `distributions` for one run, and the mean position on each scale.
--
-- Stored in: distributions
-- Only if: not pooled
create macro distributions_of(run_number) as table
with parts as not materialized (
    select
        series, unit, detailed,
        option * 3 + part as metric,
        case part when 0 then predicted when 1 then observed else predicted - observed end as score,
        part = 1 and option > 0 as share
    from predictions(run_number)
    semi join (from series(run_number) where suffix = '') using (series)
    cross join (values (0), (1), (2)) as part_numbers (part)
    where observed is not null
),

part_means as materialized (
    select * exclude (metric), metric // 3 as position, metric % 3 as part
    from means('parts', run_number)
),

figures as (
    select
        series, subgroup, position,
        case when choices is null then 'mean' else label end as option,
        p.value as predicted,
        p.se as predicted_se,
        t.value as truth,
        t.se as truth_se,
        t.low as truth_low,
        t.high as truth_high,
        d.value as difference,
        d.se, d.low, d.high, d.n, d.df, t.effective_n, t.weight
    from (from part_means where part = 0) as p
    join (from part_means where part = 1) as t using (series, subgroup, position)
    join (from part_means where part = 2) as d using (series, subgroup, position)
    join series(run_number) using (series)
    left join (select variable, option as position, label from option_labels(run_number))
        using (variable, position)
)

select * exclude (series, subgroup, suffix)
from named('figures', run_number)
order by series, subgroup, position;
