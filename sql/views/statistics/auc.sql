-- One row per series, subgroup and unit: the area under the ROC curve, from probabilities, as the
-- mean over the true classes of one against the rest. Ties count half. A unit's influence comes
-- from its placement among the units of the other kind (DeLong, DeLong and Clarke-Pearson, 1988).
--
-- Higher is better: auc
create macro auc(cases) as table
with ranked_cases as not materialized (
    select
        series, subgroup, option, unit, stratum, cluster, weight, observed,
        -- Pooling leaves rounding errors that would break ties.
        cast(predicted as float) as level
    from query_table(cases)
    -- The second of two options mirrors the first.
    where graded and option > 0 and (choices > 2 or option = 1)
),

levels as (
    select
        series, subgroup, option, level,
        sum(weight * observed) as positive,
        sum(weight * (1 - observed)) as negative
    from ranked_cases
    group by all
),

placements as materialized (
    select
        *,
        sum(positive) over rising - positive / 2 as positives_below,
        sum(negative) over rising - negative / 2 as negatives_below
    from levels
    window rising as (partition by series, subgroup, option order by level rows unbounded preceding)
),

class_areas as (
    select
        series, subgroup, option,
        nullif(sum(positive), 0) as positives,
        nullif(sum(negative), 0) as negatives,
        sum(positive * negatives_below) / positives / negatives as area
    from placements
    group by series, subgroup, option
),

areas as (
    select *, avg(area) over cell as mean_area, count(area) over cell as classes
    from class_areas
    window cell as (partition by series, subgroup)
)

select
    series, subgroup, unit, stratum, cluster,
    'auc' as metric,
    0.0 as lowest,
    1.0 as highest,
    any_value(mean_area) as value,
    sum(weight / classes * case
        when observed = 1 then (negatives_below / negatives - area) / positives
        else (1 - positives_below / positives - area) / negatives
    end) as influence
from ranked_cases
left join placements using (series, subgroup, option, level)
left join lookup('areas') using (series, subgroup, option)
group by series, subgroup, unit, stratum, cluster;
