-- One row per series of written replies and subgroup: `order_effect`, the total variation distance
-- between the answers given under the two orders. As for `tvd`, the interval is widened.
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

figures as (select *, t95(df) * se as margin from variances('unit_influences', run_number))

select
    model, condition, question, group_by, group_value,
    'order_effect' || suffix as metric,
    value, se,
    greatest(value - margin, 0) as low,
    least(value + margin, 1) as high,
    n
from named('figures', run_number);
