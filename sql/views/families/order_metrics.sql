-- One row per series of written replies and subgroup: `order_effect`, the total variation distance
-- between the answers given under the two orders. As for `tvd`, the interval is widened.
-- Noise alone parts two small samples widely, so it is null unless each order has 30 units.
--
-- Stored in: metrics
-- Only if: not pooled
create macro order_metrics(run_number) as table
with written as (from outcomes(run_number) where reversed is not null and order_effect is null),

draws as materialized (from weighted_answers('written', run_number)),

tallies as (
    select
        series, subgroup, answer,
        coalesce(sum(weight) filter (reversed), 0) as backward,
        coalesce(sum(weight) filter (not reversed), 0) as forward
    from draws
    group by all
),

signs as (
    select
        *,
        nullif(sum(backward) over cell, 0) as backward_total,
        nullif(sum(forward) over cell, 0) as forward_total,
        sign(round(backward / backward_total - forward / forward_total, 12)) / 2 as score
    from tallies
    window cell as (partition by series, subgroup)
),

contrasts as (
    select
        *,
        sum(score * backward) over cell / backward_total as backward_mean,
        sum(score * forward) over cell / forward_total as forward_mean,
        scheffe(count(*) over cell) as widening
    from signs
    window cell as (partition by series, subgroup)
),

unit_influences as (
    select
        series, subgroup, stratum, cluster,
        any_value(backward_mean - forward_mean) as value,
        sum(weight * widening * case
            when reversed then (score - backward_mean) / backward_total
            else (forward_mean - score) / forward_total
        end) as influence
    from draws
    left join lookup('contrasts') using (series, subgroup, answer)
    where score is not null
    group by series, subgroup, unit, stratum, cluster
),

sizes as (
    select
        series, subgroup,
        least(count(distinct unit) filter (reversed), count(distinct unit) filter (not reversed))
            as fewest
    from draws
    group by all
),

figures as (
    select
        series, subgroup, n,
        case when not is_small(fewest) then v.value end as value,
        case when not is_small(fewest) then v.se end as se,
        -- Where all agree, an answer that 3 in `fewest` would give may still have gone unseen.
        case when v.se > 1e-9 or df = 0 then t95(df) * v.se else 3 / fewest end as margin
    from variances('unit_influences', run_number) as v
    join sizes using (series, subgroup)
)

select
    model, condition, question, group_by, group_value,
    'order_effect' || suffix as metric,
    value, se,
    case when value is not null then greatest(value - margin, 0) end as low,
    case when value is not null then least(value + margin, 1) end as high,
    n
from named('figures', run_number);
