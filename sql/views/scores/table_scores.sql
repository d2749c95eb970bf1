-- One row per series 'all' of a ratings study, cell and metric: averaged over the hidden items of
-- each table, and then over the tables.
--
-- Lower is better: excess_mse
create macro table_scores(run_number) as table
with items as (
    select item.series, whole.series as whole
    from series(run_number) as item
    join series(run_number) as whole using (model, condition)
    where whole.question = 'all' and not item.detailed
),

by_table as (
    select
        whole,
        unit,
        trial,
        avg(cast(status = 'ok' as double)) as answer_rate,
        avg(abs(value - true_value)) as mae,
        avg((value - true_value) * (value - true_value) - truth_variance) as excess_mse,
        -- The mean size of a normal error with the sampling variance of the cell's mean.
        avg(sqrt(2 * truth_variance / pi())) filter (status = 'ok') as noise_floor
    from outcomes(run_number)
    join items using (series)
    group by all
)

select whole as series, unit, metric, avg(score) as score, metric = 'answer_rate' as share
from by_table
-- DuckDB 1.5 cannot read a plain list of columns here from a stored macro.
unpivot (score for metric in (columns(* exclude (whole, unit, trial))))
group by whole, unit, metric;
