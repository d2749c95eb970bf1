-- The rows of `distributions` for a table of published results, whose `n` is the base.
--
-- Stored in: distributions
-- Only if: truth = 'shares'
create macro published_distributions(run_number) as table
select
    model, condition, question, group_by, group_value,
    label as option,
    c.option as position,
    predicted,
    case when draws > 1 then sqrt(predicted_noise) end as predicted_se,
    truth,
    sqrt(truth_noise) as truth_se,
    greatest(wilson(truth, base, -1.959964), 0) as truth_low,
    least(wilson(truth, base, 1.959964), 1) as truth_high,
    predicted - truth as difference,
    sqrt(predicted_noise + truth_noise) as se,
    -- Newcombe's interval: Wilson's on each side, since a published share is often 0.
    difference - sqrt(
        (truth_high - truth) ^ 2 + coalesce((predicted - wilson(predicted, draws, -1.959964)) ^ 2, 0)
    ) as low,
    difference + sqrt(
        (truth - truth_low) ^ 2 + coalesce((wilson(predicted, draws, 1.959964) - predicted) ^ 2, 0)
    ) as high,
    cast(round(base) as integer) as n,
    cast(least(n, draws) - 1 as integer) as df,
    base as effective_n,
    base as weight
from published_cells(run_number) as c
order by series, subgroup, position;
