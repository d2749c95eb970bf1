-- The rows of `failures` for one run. A subgroup is flagged if its error exceeds everyone's by
-- more than noise, at 5% for all the run's subgroups together (Bonferroni).
--
-- Stored in: failures
create macro failures_of(run_number) as table
with errors as materialized (
    select e.*, baseline
    from squared_errors(run_number) as e
    join store.models as m on m.run = run_number and m.model = e.model
),

overall as (from errors where group_by = 'all'),

typical as (
    select model, condition, question, median(variance * n) as unit_variance
    from errors
    where not is_small(n)
    group by all
),

-- The baseline that knows nothing of the unit, or else the best one.
yardsticks as (
    select model, condition, question
    from overall
    where baseline is not null
    qualify row_number() over (
        partition by condition, question
        order by baseline not in ('majority', 'mean'), excess_mse, model
    ) = 1
),

baseline_errors as (from errors join yardsticks using (model, condition, question)),

past_the_smallest as (select condition from condition_pairs(run_number) where not compared),

tested as (
    select
        g.*,
        o.excess_mse as overall_excess_mse,
        g.size - o.size as surplus,
        g.weight / o.weight as part,
        -- A subgroup in which nobody gave a rare answer looks more precise than it is.
        greatest(g.variance, unit_variance / g.n) as own_variance,
        -- The subgroup is part of everyone, and the rest is independent of it.
        (1 - part) ^ 2 * own_variance + greatest(o.variance - part ^ 2 * g.variance, 0)
            as surplus_variance,
        -- Levels that are not compared ask different things. With more ratings known, a small cell
        -- pays more for what the model fails to make of them, so an equal model would look worse.
        not is_small(g.n) and g.variance is not null
            and condition not in (from past_the_smallest) as ranked
    from errors as g
    join overall as o using (model, condition, question)
    left join typical using (model, condition, question)
    where g.group_by <> 'all' and g.baseline is null
),

threshold as (select normal_quantile(0.025 / greatest(count(*), 1)) as z from tested where ranked)

select
    t.model, condition, question, group_by, group_value,
    t.excess_mse, overall_excess_mse,
    b.model as baseline,
    b.excess_mse as baseline_excess_mse,
    case when ranked then rank() over (
        partition by t.model, condition, question, ranked order by t.excess_mse desc
    ) end as rank,
    ranked and t.excess_mse > 0
    and surplus > t_quantile(z, t.df) * sqrt(surplus_variance) + 1e-9 as flagged,
    t.n
from tested as t
left join baseline_errors as b using (condition, question, group_by, group_value)
cross join threshold
order by t.model, condition, question, rank, group_by, group_value;
