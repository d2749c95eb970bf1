-- The same as drawn_scores(), for a baseline's series of a number, which draws as in residuals().
create macro drawn_errors(run_number) as table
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
unpivot (score for metric in (columns(* exclude (series, unit))));
