-- The rows of `selections` for one run. As in `accuracy`, an unusable reply matches nobody.
--
-- Stored in: selections
-- Only if: has_items
create macro selections_of(run_number) as table
with sets as materialized (
    select
        model, condition, whole, unit,
        bool_and(status = 'ok') as usable,
        -- "ticked" is the second option of a box.
        count(*) filter (answer = 2) as given,
        count(*) filter (truth = 2) as own,
        count(*) filter (answer = 2 and truth = 2) as shared
    from outcomes(run_number)
    join series(run_number) using (series)
    join (from store.items where run = run_number and kind = 'selection') on item = variable
    where scored and suffix = ''
    group by model, condition, whole, unit, trial
),

wholes as materialized (
    select *, row_number() over (order by model, condition, whole) as series
    from (select distinct model, condition, whole from sets)
),

by_unit as (
    select
        series, unit,
        avg(cast(usable and given = shared and own = shared as double)) as exact_match,
        avg(case when usable then coalesce(shared / nullif(given + own - shared, 0), 1) else 0 end)
            as jaccard,
        avg(given) filter (usable) as ticks,
        avg(own) filter (usable) as people_ticks
    from sets
    join wholes using (model, condition, whole)
    group by series, unit
),

set_scores as (
    select series, unit, metric, score, metric = 'exact_match' as share, false as detailed
    from by_unit
    unpivot (score for metric in (exact_match, jaccard, ticks, people_ticks))
)

select
    model, condition,
    whole as question,
    metric, value,
    case when low < 0 then 0 else low end as low,
    case when metric = 'jaccard' and high > 1 then 1 else high end as high,
    n
from means('set_scores', run_number)
join wholes using (series)
order by series, metric;
