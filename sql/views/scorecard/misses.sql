-- One row per judged series, option, and subgroup that can be judged, everyone included: the rows
-- of `distributions` by number, in points of the range. Option 0 is a number's or a scale's mean.
--
-- scale: What the stored figures were divided by.
-- in_shares: Whether its miss is one of the question's shares, or its mean if it is a number.
-- in_spread: Whether its variance is part of the question's variety.
-- subgroups: How many the series has, besides everyone.
-- Shared: yes
create macro misses(run_number) as table
with numbered as (
    select
        series, subgroup, group_by, choices, n, df, weight,
        position as option,
        d.option as label,
        case when position = 0 then span else 1 end as scale,
        position > 0 or choices is null as in_shares,
        (position = 0) = (ordered or choices is null) as in_spread,
        predicted / scale as predicted,
        truth / scale as truth,
        difference / scale as miss,
        (predicted_se / scale) ^ 2 as predicted_noise,
        (truth_se / scale) ^ 2 as truth_noise,
        (se / scale) ^ 2 as miss_noise,
        max(n) over (partition by series) as everyone,
        splits_by_answer(run_number, d.group_by, variable) as is_circular
    from store.distributions as d
    join judged(run_number) using (model, condition, question)
    join subgroups(run_number) using (group_by, group_value)
    where run = run_number
)

select
    * exclude (everyone, is_circular),
    count(distinct subgroup) over (partition by series) - 1 as subgroups
from numbered
where (in_shares or in_spread)
    and (subgroup = 0 or not (is_small(n) or n = everyone or is_circular or miss_noise is null));
