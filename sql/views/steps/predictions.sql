-- One row per series, unit and option, with the unit's usable answers pooled over repeats.
-- Option 0 is the answer as a number: the number itself, or its position on an ordered or
-- two-option scale.
--
-- predicted: The option's mean probability, or its share of the draws. For option 0, the mean.
-- observed: 1 for the true option and 0 for the others. For option 0, the true number.
-- drawn: The share of the unit's answers that chose the option. On a scale, option 0 has
--     their mean position.
-- spread: For option 0, the variance of the model's answers for this unit.
-- choices: The number of options; null for a number.
-- graded: Whether the series has probabilities or repeats, and so more than one bare answer.
-- Shared: yes
create macro predictions(run_number) as table
with chosen as not materialized (
    select
        series, unit, answer, truth, o.choices, probabilities, repeated,
        ordered or o.choices = 2 as on_scale
    from outcomes(run_number) as o
    join series(run_number) using (series)
    where status = 'ok' and o.choices is not null
),

-- The two lists are unnested side by side, as indexing one would copy it for each option.
places as not materialized (
    select
        series, unit, answer, truth, repeated, on_scale,
        unnest(range(1, choices + 1)) as place,
        unnest(probabilities) as probability
    from chosen
),

option_rows as not materialized (
    select
        series, unit, repeated, on_scale,
        cast(place as smallint) as option,
        coalesce(probability, cast(answer = place as double)) as predicted,
        cast(truth = place as double) as observed,
        cast(answer = place as double) as drawn
    from places
),

positions as (
    select
        series, unit,
        count(*) filter (option = 1) as draws,
        sum(option * predicted) / draws as mean,
        sum(option ^ 2 * predicted) / draws as mean_square,
        sum(option * observed) / draws as observed,
        sum(option * drawn) / draws as drawn
    from option_rows
    where on_scale
    group by series, unit
),

stacked as (
    -- Grouping holds all its rows in memory, so only the series with repeats go through it.
    select series, unit, option, predicted, observed, drawn from option_rows where not repeated
    union all
    select series, unit, option, avg(predicted), any_value(observed), avg(drawn)
    from option_rows
    where repeated
    group by series, unit, option
    union all by name
    select
        series,
        unit,
        cast(0 as smallint) as option,
        mean as predicted,
        observed,
        drawn,
        abs(mean_square - mean ^ 2) as spread
    from positions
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

select stacked.*, choices, graded, detailed
from stacked
join series(run_number) using (series);
