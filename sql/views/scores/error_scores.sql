-- One row per series, unit and metric of a number's error, averaged over repeats.
--
-- Lower is better: mae, mse, mape
create macro error_scores(run_number) as table
with errors as (
    select
        series,
        unit,
        avg(abs(value - true_value)) as mae,
        avg((value - true_value) * (value - true_value)) as mse,
        avg(abs((value - true_value) / nullif(true_value, 0))) as mape,
        avg(value - true_value) as bias
    from outcomes(run_number)
    where value is not null and true_value is not null
    group by all
)

select series, unit, metric, score, false as share
from errors
-- DuckDB 1.5 cannot read a plain list of columns here from a stored macro.
unpivot (score for metric in (columns(* exclude (series, unit))));
