-- One row per judged series that has subgroups: the grouping whose gaps it misses most.
--
-- ratio: The noise-corrected slope of the model's gaps on people's, in that grouping. Null where
--     people's own gaps there are too small to measure by.
-- stands_out: Whether one of its gaps is missed by more than the tolerance, and surely: at 1% for
--     all the gaps of the model's questions. A mean over many groupings could hide that.
-- Shared: yes
create macro worst_gaps(run_number) as table
with cells as (
    select
        *,
        count(*) filter (choices is distinct from 2 or option = 1)
            over (partition by model, condition) as tests
    from gap_misses(run_number)
    join (select series, model, condition from judged(run_number)) using (series)
    where in_shares and subgroup > 0
),

normal_reaches as (select *, normal_quantile(0.005 / tests) as z from cells),

groupings as (
    select
        series, group_by,
        sum(half * (gap_miss ^ 2 - gap_miss_noise)) / count(distinct subgroup) as missed,
        sum(predicted_gap ^ 2 - predicted_gap_noise) as predicted,
        sum(truth_gap ^ 2 - truth_gap_noise) as truth,
        sum(truth_gap_noise) as truth_noise,
        sum(gap_miss ^ 2 - gap_miss_noise) as apart,
        bool_or(
            abs(gap_miss)
            > greatest(tolerance, t_quantile(z, df) * sqrt(abs(gap_miss_noise) + 2 / n ^ 2))
        ) as stands_out
    from normal_reaches
    join store.runs on run = run_number
    group by series, group_by
)

select
    series, group_by, stands_out,
    sure_gap_slope(predicted, truth, apart, truth_noise) as ratio,
    gap_direction(predicted, truth, apart) as own_direction
from groupings
qualify row_number() over (partition by series order by stands_out desc, missed desc, group_by) = 1;
