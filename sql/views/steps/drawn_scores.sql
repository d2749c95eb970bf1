-- One row per series that does not sample, unit and score that sampling would change: the score to
-- be expected of a draw from its probabilities, or for a number as in residuals().
--
-- Shared: yes
create macro drawn_scores(run_number) as table
with errors as (
    select
        series,
        unit,
        distance as mae,
        (shift - residual) ^ 2 + scatter as mse,
        distance / nullif(abs(observed), 0) as mape,
        shift - residual as bias,
        greatest(1 - distance / span, 0) as range_accuracy
    from residuals(run_number)
    join series(run_number) using (series)
    join spans(run_number) using (variable)
)

select series, unit, metric, score as drawn_score
from errors
-- DuckDB 1.5 cannot read a plain list of columns here from a stored macro.
unpivot (score for metric in (columns(* exclude (series, unit))))
union all
select
    series,
    unit,
    'accuracy',
    avg(case
        when status = 'ok' then coalesce(probabilities[truth], cast(answer = truth as double))
        else 0
    end)
from outcomes(run_number)
semi join (from manners(run_number) where manner = 'probabilities') using (series)
where truth is not null
group by series, unit
union all
select
    series,
    unit,
    'range_accuracy',
    1 - avg(list_sum(list_transform(probabilities, lambda p, place: p * abs(place - truth)))
        / (choices - 1))
from outcomes(run_number)
semi join (from manners(run_number) where manner = 'probabilities') using (series)
where truth is not null and status = 'ok'
group by series, unit;
