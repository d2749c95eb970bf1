-- The rows of `confusion` for one run.
--
-- Stored in: confusion
-- Only if: not pooled
create macro confusion_of(run_number) as table
with counted as (
    select series, unit, truth, answer, status, count(*) over (partition by series, unit) as repeats
    from outcomes(run_number)
    where truth is not null
),

tallies as (
    select
        series, subgroup, truth, answer, status,
        count(*) as answers,
        sum(weight / repeats) as total
    from counted
    join memberships(run_number) using (unit)
    group by all
)

select
    model, condition, question, group_by, group_value,
    suffix <> '' as with_fallback,
    true_option.label as truth,
    chosen.label as answer,
    status, answers,
    total / sum(total) over (partition by series, subgroup, t.truth) as share
from tallies as t
join series(run_number) as s using (series)
join subgroups(run_number) using (subgroup)
join option_labels(run_number) as true_option
    on true_option.variable = s.variable and true_option.option = t.truth
left join option_labels(run_number) as chosen
    on chosen.variable = s.variable and chosen.option = t.answer
order by series, subgroup, t.truth, t.answer, status;
