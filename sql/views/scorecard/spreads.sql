-- One row per judged series: the variety of answers within subgroups, the model's and people's.
--
-- It goes by the one grouping that leaves the least variety on both sides together. A mean over all
-- groupings would hide a model that gives each party one answer, as each age group has all parties.
-- A subgroup's own mean takes up some of its variety, and its sampling variance gives that back.
--
-- total: The weight of the grouping's subgroups.
-- by_deviation: Whether the ratio is of standard deviations, and not of 1 - sum of squared shares.
-- Shared: yes
create macro spreads(run_number) as table
with by_subgroup as (
    select
        series, group_by, subgroup,
        any_value(weight) as weight,
        min(option) = 0 as by_deviation,
        sum(predicted_variety + coalesce(predicted_noise, 0)) as predicted,
        sum(truth_variety + coalesce(truth_noise, 0)) as truth
    from gap_misses(run_number)
    where in_spread
    group by series, group_by, subgroup
),

by_grouping as (
    select
        series, group_by, by_deviation,
        sum(weight) as total,
        sum(weight * predicted) / total as predicted_variety,
        sum(weight * truth) / total as truth_variety
    from by_subgroup
    group by series, group_by, by_deviation
    -- A few subgroups that happen to be large enough do not speak for everyone.
    qualify total >= max(total) over (partition by series) / 2
)

select
    *,
    case when by_deviation then sqrt(predicted_variety) else predicted_variety end as predicted,
    case when by_deviation then sqrt(truth_variety) else truth_variety end as truth
from by_grouping
where truth_variety > 1e-9
qualify row_number() over (
    partition by series order by predicted_variety + truth_variety, group_by
) = 1;
