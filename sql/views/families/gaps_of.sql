-- The rows of `gaps` for one run. Sampling noise adds to the variance between subgroups, so its
-- expected part is taken off. A scale or a number goes by its mean, and other options one by one.
--
-- Stored in: gaps
-- Only if: not pooled
create macro gaps_of(run_number) as table
with figures as (
    select
        * replace (round(predicted, 12) as predicted, round(truth, 12) as truth),
        dense_rank() over (order by model, condition, question, group_by) as cell
    from store.distributions as d
    where run = run_number and group_by <> 'all' and not is_small(n)
        and not splits_by_answer(run_number, d.group_by, d.question)
    qualify position = 0 or min(position) over (partition by question) > 0
),

ranked as (
    select
        *,
        weight / sum(weight) over peers as part,
        predicted - sum(weight * predicted) over peers / sum(weight) over peers as predicted_gap,
        truth - sum(weight * truth) over peers / sum(weight) over peers as true_gap,
        -- The rank from below less the rank from above is centred on 0, and shared evenly by ties.
        rank() over (peers order by predicted) - rank() over (peers order by predicted desc) as x,
        rank() over (peers order by truth) - rank() over (peers order by truth desc) as y
    from figures
    window peers as (partition by cell, position)
),

by_option as (
    select
        model, condition, question, group_by, position,
        sum(part * (true_gap ^ 2 - (1 - part) * coalesce(truth_se, 0) ^ 2)) as true_variance,
        sum(part * (predicted_gap ^ 2 - (1 - part) * coalesce(predicted_se, 0) ^ 2))
            as predicted_variance,
        sum(x * y) / nullif(sqrt(sum(x * x) * sum(y * y)), 0) as spearman,
        count(*) as subgroups,
        sum(n) as n
    from ranked
    group by all
    having count(*) > 1
)

select
    model, condition, question, group_by,
    sqrt(greatest(avg(true_variance), 0)) as true_spread,
    sqrt(greatest(avg(predicted_variance), 0)) as predicted_spread,
    predicted_spread / nullif(round(true_spread, 12), 0) as exaggeration,
    avg(spearman) as structure,
    any_value(subgroups) as subgroups,
    any_value(n) as n
from by_option
group by model, condition, question, group_by
order by all;
