-- One row per judged series and unit that has a truth of its own, with the series' mean error and
-- the unit's influence on it. An image's error is being wrong, or its miss in points of the range.
-- A cell's is its squared error less the sampling variance of its mean.
--
-- Shared: yes
create macro unit_errors(run_number) as table
with errors as (
    select
        series, unit, weight,
        case metric
            when 'accuracy' then 1 - score
            when 'mae' then score / span
            else score / span ^ 2
        end as error
    from scores(run_number)
    join judged(run_number) using (series)
    join (from memberships(run_number) where subgroup = 0) using (unit)
    join store.runs on run = run_number
    where (truth = 'label' and metric in ('accuracy', 'mae'))
        or (truth = 'mean' and metric = 'excess_mse')
)

select
    series, unit,
    sum(weight * error) over own / sum(weight) over own as mean_error,
    weight * (error - mean_error) / sum(weight) over own as influence
from errors
window own as (partition by series);
