-- One row per series, subgroup and unit: the total variation distance between the predicted and
-- the true shares. It is the largest of many contrasts of those shares, and so biased upwards by
-- noise; the influence is widened to hold for them all.
--
-- Lower is better: tvd
create macro tvd(cases) as table
with share_cases as not materialized (from query_table(cases) where option > 0),

share_gaps as (
    select
        series, subgroup, option,
        sum(weight) as total,
        round(sum(weight * (predicted - observed)) / total, 12) as gap
    from share_cases
    group by series, subgroup, option
),

contrasts as (
    select
        *,
        sum(abs(gap)) over cell / 2 as distance,
        sign(gap) / 2 / total * scheffe(count(*) over cell) as coefficient
    from share_gaps
    window cell as (partition by series, subgroup)
)

select
    series, subgroup, unit, stratum, cluster,
    'tvd' as metric,
    0.0 as lowest,
    1.0 as highest,
    any_value(distance) as value,
    sum(weight * coefficient * (predicted - observed - gap)) as influence
from share_cases
left join lookup('contrasts') using (series, subgroup, option)
group by series, subgroup, unit, stratum, cluster;
