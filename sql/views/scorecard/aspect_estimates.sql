-- One row per judged series and aspect, before intervals and pooling.
--
-- form: `plain` for a figure that is about normal; `root` for the root of one; and `squares` for a
--     mean of squared misses, whose root is reported after `noise` is taken off.
-- part: Its weight when questions are pooled.
-- predicted: The model's side of the aspect. For `gaps`, the mean square of its gaps, less noise.
-- reference: People's side, or for `individuals` the forest's.
-- Shared: yes
create macro aspect_estimates(run_number) as table
with cells as (from gap_misses(run_number) where in_shares)

select
    series, 'shares' as aspect, 'squares' as form, 1.0 as part,
    sum(half * miss ^ 2) as estimate,
    sum(half * miss_noise) as noise
from cells
where subgroup = 0
group by series
union all by name
select
    series, 'gaps' as aspect, 'squares' as form, 1.0 as part,
    sum(half * gap_miss ^ 2 / subgroups) as estimate,
    sum(half * gap_miss_noise / subgroups) as noise,
    sum(half * (predicted_gap ^ 2 - predicted_gap_noise) / subgroups) as predicted,
    sum(half * (truth_gap ^ 2 - truth_gap_noise) / subgroups) as reference
from cells
where subgroup > 0 and truth_of(run_number) = 'answer'
group by series
union all by name
select
    series, 'overall' as aspect, 'squares' as form, 1.0 as part,
    sum(brier_factor(choices) * miss ^ 2 / greatest(subgroups, 1)) as estimate,
    sum(brier_factor(choices) * miss_noise / greatest(subgroups, 1)) as noise
from cells
where (subgroup > 0 or subgroups = 0) and truth_of(run_number) = 'answer'
group by series
union all by name
-- Weighed by people's variety, the pooled ratio is a ratio of sums, which no rare answer can upset.
select
    series, 'spread' as aspect, 'plain' as form, truth as part,
    predicted / truth as estimate, predicted, truth as reference
from spreads(run_number)
where truth_of(run_number) = 'answer'
union all by name
select distinct
    series, 'individuals' as aspect, 'plain' as form, 1.0 as part,
    skill - forest_skill as estimate, skill as predicted, forest_skill as reference
from skills(run_number)
union all by name
select distinct
    series, 'overall' as aspect,
    case truth_of(run_number) when 'mean' then 'root' else 'plain' end as form,
    1.0 as part, mean_error as estimate
from unit_errors(run_number);
