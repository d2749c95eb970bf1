-- One row per series and unit, for a number, a scale or a question of two options: 1 - |error| /
-- range, averaged over repeats. Twin studies call it accuracy (Toubia et al., 2025). Unlike
-- `accuracy`, it gives credit for a near miss, and is over usable answers only.
--
-- Higher is better: range_accuracy
create macro range_scores(run_number) as table
with errors as (
    select series, unit, abs(coalesce(value - true_value, answer - truth)) / span as error
    from outcomes(run_number) as o
    join series(run_number) using (series)
    join spans(run_number) using (variable)
    where detailed and (o.choices is null or o.choices = 2 or ordered)
)

select
    series,
    unit,
    'range_accuracy' as metric,
    -- A number with no declared range can miss by more than people's answers span.
    avg(greatest(1 - error, 0)) as score,
    true as share
from errors
where error is not null
group by series, unit;
