-- The rows of `scales` for one run. Cronbach's alpha is k / (k - 1) x (1 - A / B), where A is the
-- sum of the k items' variances and B is the variance of their sum. Both sides rest on the same
-- units: those with every item from the person and from the model.
-- A wording that shifts all items alike would pass for consistency, so both sides are centred
-- within each variant. Variants of fewer than 10 answers are centred together.
--
-- Stored in: scales
-- Only if: has_items
create macro scales_of(run_number) as table
with scored as materialized (
    select
        a.model, a.condition, s.whole, s.unit, s.repeat, s.variant, s.item, items,
        a.variant as wording,
        score as f,
        coalesce(t.value, o.option) as number,
        coalesce(mirror - number, number) as x,
        weight, stratum, cluster
    from (from item_scores() where run = run_number) as s
    join counted_answers(run_number) as a
        on a.model = s.model and a.trial = s.trial and a.question = s.item
    join (select whole, item, mirror from store.items where run = run_number) using (whole, item)
    join store.truths as t on t.run = run_number and t.unit = s.unit and t.variable = s.item
    left join option_labels(run_number) as o on o.variable = s.item and o.label = t.label
    join memberships(run_number) as m on m.unit = hash(s.unit) and subgroup = 0
    where score is not null
    qualify count(*) over (
        partition by a.model, a.condition, s.whole, s.unit, s.repeat, s.variant
    ) = items
),

-- A unit's weight is split evenly among its draws.
weighted as (
    select
        *,
        weight / count(*) over (partition by model, condition, whole, unit, item) as own,
        case
            when count(*) over (partition by model, condition, whole, item, wording) >= 10
                then wording
        end as centre
    from scored
),

centred as (
    select
        model, condition, whole, unit, repeat, variant, items, stratum, cluster,
        own / sum(own) over each_item as part,
        f - sum(own * f) over alike / sum(own) over alike as df,
        x - sum(own * x) over alike / sum(own) over alike as dx
    from weighted
    window
        each_item as (partition by model, condition, whole, item),
        alike as (partition by model, condition, whole, item, centre)
),

draws as materialized (
    select
        model, condition, whole, unit, repeat, variant, items, stratum, cluster,
        any_value(part) as part,
        sum(df * df) as f_items, sum(df) as f_sum, sum(dx * dx) as x_items, sum(dx) as x_sum
    from centred
    group by all
),

moments as materialized (
    select
        model, condition, whole,
        any_value(items) as k,
        sum(part * f_items) as f_a,
        sum(part * x_items) as x_a,
        -- What is left of a constant, after its mean is taken off, is rounding error.
        nullif(round(sum(part * f_sum ^ 2), 16), 0) as f_b,
        nullif(round(sum(part * x_sum ^ 2), 16), 0) as x_b,
        sum(part * f_sum * x_sum) as covariance
    from draws
    group by model, condition, whole
),

alpha_influences as (
    select
        model, condition, whole, stratum, cluster,
        sum(part * k / (k - 1) * (
            (x_items - x_a / x_b * x_sum ^ 2) / x_b - (f_items - f_a / f_b * f_sum ^ 2) / f_b
        )) as influence
    from draws
    join moments using (model, condition, whole)
    group by model, condition, whole, unit, stratum, cluster
)

select
    model, condition,
    whole as scale,
    k as items,
    k / (k - 1) * (1 - f_a / f_b) as alpha,
    k / (k - 1) * (1 - x_a / x_b) as people_alpha,
    alpha - people_alpha as difference,
    difference - half_width(se, df, n) as low,
    difference + half_width(se, df, n) as high,
    covariance / sqrt(f_b * x_b) as r,
    sqrt(coalesce(f_b, 0) / x_b) as sd_ratio,
    n
from variances('alpha_influences', run_number)
join moments using (model, condition, whole)
order by model, condition, whole;
