-- One row per series of compared_series(), unit, cell and option: the model's answer, pooled over
-- repeats, and the person's. Option 0 is a number, or the position on a scale.
--
-- f: The model's share or mean. Null if no reply was usable.
-- square: The mean of the squares of the answers that `f` is the mean of.
-- y: The person's answer, under the cell that they saw alone.
-- Shared: yes
-- Only if: run in (select run from store.treatments union all select run from store.formulas)
create macro compared_cases(run_number) as table
with heard as (
    select
        series, hash(a.unit) as unit, cell, seen, choices, ordered, probabilities,
        status = 'ok' as usable,
        a.value,
        chosen.option as answer,
        case when seen then true_option.option end as truth,
        case when seen then t.value end as true_value
    from counted_answers(run_number, unseen := true) as a
    join compared_series(run_number) using (model, condition, question)
    left join store.truths as t on t.run = run_number and t.unit = a.unit and t.variable = question
    left join option_labels(run_number) as chosen
        on chosen.variable = question and chosen.label = a.answer
    left join option_labels(run_number) as true_option
        on true_option.variable = question and true_option.label = t.label
    where status not in ('failed', 'missing')
),

places as (
    select
        * exclude (probabilities),
        unnest(coalesce(range(1, choices + 1), [0])) as option,
        unnest(probabilities) as probability
    from heard
),

by_option as materialized (
    select
        series, unit, cell, seen, ordered, option,
        avg(case when usable then coalesce(value, probability, cast(answer = option as double)) end)
            as f,
        coalesce(avg(case when usable then value * value end), f) as square,
        any_value(coalesce(true_value, cast(truth = option as double))) as y
    from places
    group by series, unit, cell, seen, ordered, option
)

select series, unit, cell, seen, option, f, square, y from by_option
union all
select series, unit, cell, seen, 0, sum(option * f), sum(option * option * f), sum(option * y)
from by_option
where ordered and option > 0
group by series, unit, cell, seen;
