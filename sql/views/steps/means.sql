-- One row per series, subgroup and metric: the weighted mean of a score, with its interval.
--
-- `unit_scores` names a table with one row per series, metric and unit, and the columns score,
-- share (whether the mean is a share, which gets Wilson's interval) and detailed (whether to
-- split it by subgroup).
--
-- effective_n: For a share, the size of a simple random sample that would be as precise.
-- weight: The sum of the weights.
create macro means(unit_scores, run_number) as table
with weighted_scores as not materialized (
    select series, subgroup, metric, share, score, weight, stratum, cluster
    from query_table(unit_scores)
    join memberships(run_number) using (unit)
    where detailed or subgroup = 0
),

score_means as materialized (
    select
        cast(row_number() over (order by series, subgroup, metric) as integer) as estimate,
        series, subgroup, metric,
        any_value(share) as share,
        sum(weight * score) / sum(weight) as value,
        sum(weight) as total,
        sum(weight) ^ 2 / sum(weight * weight) as kish_n
    from weighted_scores
    group by series, subgroup, metric
),

score_influences as (
    select estimate, stratum, cluster, weight * (score - value) / total as influence
    from weighted_scores
    left join lookup('score_means') using (series, subgroup, metric)
),

score_errors as (
    select
        *,
        -- A share of 0 or 1 has no variance to go by, so the weights alone set its precision.
        case when se > 1e-9 then value * (1 - value) / se ^ 2 else kish_n end as effective_n,
        -- Wilson's interval allows for few units by itself, but not for few clusters.
        case when df = n - 1 then 1.959964 else t95(df) end as reach
    from variances('score_influences', run_number)
    join score_means using (estimate)
)

select
    series, subgroup, metric, value,
    case when df > 0 then se end as se,
    case
        when share then case when value > 0 then wilson(value, effective_n, -reach) else 0 end
        else value - half_width(se, df, n)
    end as low,
    case
        when share then case when value < 1 then wilson(value, effective_n, reach) else 1 end
        else value + half_width(se, df, n)
    end as high,
    n, df, effective_n,
    total as weight
from score_errors;
