-- The rows of `failures` for one run. A subgroup is flagged if its error exceeds everyone's by
-- more than noise, at 5% for all the run's subgroups together (Bonferroni).
--
-- Stored in: failures
create macro failures_of(run_number) as table
with errors as materialized (from squared_errors(run_number)),

overall as (from errors where group_by = 'all'),

typical as (
    select model, arm, known, examples, question, median(variance * n) as unit_variance
    from errors
    where not is_small(n)
    group by all
),

-- The baseline that knows nothing of the unit, or else the best one.
yardsticks as (
    select model, arm, known, examples, question
    from overall
    where starts_with(model, 'baseline:')
    qualify row_number() over (
        partition by arm, known, examples, question
        order by model not in ('baseline:majority', 'baseline:mean'), excess_mse, model
    ) = 1
),

baseline_errors as (from errors join yardsticks using (model, arm, known, examples, question)),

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
        -- With more ratings known, a small cell also pays more for what the model fails to make
        -- of them, so an equally poor model would look worse there.
        not is_small(g.n) and g.variance is not null and known = min(known) over (partition by arm)
            as ranked
    from errors as g
    join overall as o using (model, arm, known, examples, question)
    left join typical using (model, arm, known, examples, question)
    where g.group_by <> 'all' and not starts_with(model, 'baseline:')
),

threshold as (select normal_quantile(0.025 / greatest(count(*), 1)) as z from tested where ranked)

select
    t.model, arm, known, examples, question, group_by, group_value,
    t.excess_mse, overall_excess_mse,
    b.model as baseline,
    b.excess_mse as baseline_excess_mse,
    case when ranked then rank() over (
        partition by t.model, arm, known, examples, question, ranked order by t.excess_mse desc
    ) end as rank,
    ranked and t.excess_mse > 0
    and surplus > t_quantile(z, t.n - 1) * sqrt(surplus_variance) + 1e-9 as flagged,
    t.n
from tested as t
left join baseline_errors as b using (arm, known, examples, question, group_by, group_value)
cross join threshold
order by t.model, arm, known, examples, question, rank, group_by, group_value;
