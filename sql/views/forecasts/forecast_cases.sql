-- One row per model, condition, question, subgroup and option: the model's share or mean, beside
-- people's if they answered the question.
--
-- position: The option's place, from 1; 0 for the mean of a number.
-- span: What a miss is divided by, so that it is in points of the range.
-- lowest, highest: What the share or mean cannot pass. Null for a number with no `range`.
-- small: Whether too few people are behind `truth` to fit anything on it.
-- Only if: has_new
create macro forecast_cases(run_number) as table
with asked as materialized (
    select series, model, condition, question, variable, is_new, lowest, highest, span
    from series(run_number)
    join (select variable, is_new, lowest, highest from store.variables where run = run_number)
        using (variable)
    join spans(run_number) using (variable)
    where series > 0 and suffix = ''
),

usable as (
    select series, unit, avg(cast(status = 'ok' as double)) as rate
    from outcomes(run_number)
    semi join (from asked where is_new) using (series)
    group by series, unit
),

rates as (
    select series, subgroup, sum(weight * rate) / sum(weight) as answer_rate
    from usable
    join memberships(run_number) using (unit)
    group by series, subgroup
),

unanswered as (
    select
        series, subgroup, option,
        sum(weight * predicted) / sum(weight) as predicted,
        count(*) as personas
    from predictions(run_number)
    semi join (from asked where is_new) using (series)
    join memberships(run_number) using (unit)
    where option > 0 or choices is null
    group by series, subgroup, option
),

both_kinds as (
    select
        series, group_by, group_value, predicted, personas, answer_rate,
        option as position,
        coalesce(label, 'mean') as label
    from unanswered
    join rates using (series, subgroup)
    join subgroups(run_number) using (subgroup)
    join asked using (series)
    left join option_labels(run_number) using (variable, option)
    union all by name
    select
        series, group_by, group_value, predicted, truth, position,
        option as label,
        is_small(n) as small
    from store.distributions as d
    join asked using (model, condition, question)
    where run = run_number and option is not null
        and not splits_by_answer(run_number, d.group_by, d.question)
)

select
    model, condition, question, group_by, group_value, position,
    label as option,
    predicted, truth, small, personas, answer_rate,
    case when position > 0 then 1 else a.span end as span,
    case when position > 0 then 0 else a.lowest end as lowest,
    case when position > 0 then 1 else a.highest end as highest
from both_kinds
join asked as a using (series);
