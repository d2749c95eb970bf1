-- One row per judged series and aspect, before intervals and pooling.
--
-- form: `plain` for a figure that is about normal; `root` for the root of one; and `squares` for a
--     mean of squared misses, whose root is reported after `noise` is taken off.
-- part: Its weight when questions are pooled.
-- predicted: The model's side of the aspect. For `gaps`, the mean square of its gaps, less noise.
-- reference: People's side, or for `individuals` the forest's.
-- wording_se: For `wording`, whose error is not from influences: that of `estimate`.
-- Shared: yes
create macro aspect_estimates(run_number) as table
with cells as (from gap_misses(run_number) where in_shares),

by_wording as (
    select
        r.* exclude (question), series,
        -- Moving 5 points from one option to another is a change of 5, as in `gap_misses`.
        if(choices is null, 1 / span ^ 2, 0.5) as scaling
    from store.robustness as r
    join judged(run_number) using (model, condition, question)
    semi join cells using (series)
    where run = run_number
),

-- Pooled over variants, answers vary more and tell people apart less than under any one prompt.
-- Under ten units to a variant, that is the lesser evil.
within_variants as (
    select
        series,
        any_value(value) filter (metric = 'spread') as own_spread,
        any_value(value) filter (metric = 'skill') as own_skill,
        any_value(value) filter (metric = 'forest_skill') as own_forest_skill
    from by_wording
    where n >= 10 * variants or (select crossed from store.runs where run = run_number)
    group by series
)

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
    coalesce(own_spread, predicted / truth) as estimate,
    coalesce(own_spread * truth, predicted) as predicted,
    truth as reference
from spreads(run_number)
left join within_variants using (series)
where truth_of(run_number) = 'answer'
union all by name
select distinct
    series, 'individuals' as aspect, 'plain' as form, 1.0 as part,
    coalesce(own_skill, skill) as predicted,
    coalesce(own_forest_skill, forest_skill) as reference,
    predicted - reference as estimate
from skills(run_number)
left join within_variants using (series)
union all by name
select
    series, 'wording' as aspect, 'squares' as form, 1.0 as part,
    sum(scaling * between_variants) as estimate,
    sum(scaling * noise_sd ^ 2) as noise,
    2 * sqrt(estimate * noise / (min(variants) - 1)) as wording_se,
    min(n) as wording_n
from by_wording
where metric in ('share', 'mean')
group by series
union all by name
select distinct
    series, 'overall' as aspect,
    case truth_of(run_number) when 'mean' then 'root' else 'plain' end as form,
    1.0 as part, mean_error as estimate
from unit_errors(run_number);
