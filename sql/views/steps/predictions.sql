-- One row per series, unit and option, with the unit's usable answers pooled over repeats.
-- Option 0 is the answer as a number: the number itself, or its position on an ordered or
-- two-option scale.
--
-- predicted: The option's mean probability, or its share of the draws. For option 0, the mean.
-- observed: 1 for the true option and 0 for the others. For option 0, the true number.
-- drawn: The share of the unit's answers that chose the option.
-- spread: For option 0, the variance of the model's answers for this unit.
-- choices: The number of options; null for a number.
-- graded: Whether the series has probabilities or repeats, and so more than one bare answer.
-- Shared: yes
create macro predictions(run_number) as table
with option_rows as (
    select series, unit, answer, truth, probabilities, unnest(range(1, choices + 1)) as option
    from outcomes(run_number)
    where status = 'ok' and choices is not null
),

pooled as materialized (
    select
        series,
        unit,
        cast(option as smallint) as option,
        avg(coalesce(probabilities[option], cast(answer = option as double))) as predicted,
        any_value(cast(truth = option as double)) as observed,
        avg(cast(answer = option as double)) as drawn
    from option_rows
    group by all
),

stacked as (
    from pooled
    union all by name
    select
        series,
        unit,
        cast(0 as smallint) as option,
        sum(pooled.option * pooled.predicted) as predicted,
        sum(pooled.option * pooled.observed) as observed,
        abs(sum(pooled.option ^ 2 * pooled.predicted) - sum(pooled.option * pooled.predicted) ^ 2)
            as spread
    from pooled
    semi join (from series(run_number) where ordered or len(options) = 2) using (series)
    group by series, unit
    union all by name
    select
        series,
        unit,
        cast(0 as smallint) as option,
        avg(value) as predicted,
        any_value(true_value) as observed,
        var_pop(value) as spread
    from outcomes(run_number)
    where status = 'ok' and choices is null
    group by series, unit
)

select stacked.*, cast(len(options) as smallint) as choices, graded, detailed
from stacked
join series(run_number) using (series);
