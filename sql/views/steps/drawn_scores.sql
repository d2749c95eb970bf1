-- One row per series with probabilities, unit and score that sampling would change: the score to be
-- expected of a draw from them.
--
-- Shared: yes
create macro drawn_scores(run_number) as table
with expected as (
    select
        series,
        unit,
        avg(case
            when status = 'ok' then coalesce(probabilities[truth], cast(answer = truth as double))
            else 0
        end) as accuracy,
        1 - avg(list_sum(list_transform(probabilities, lambda p, place: p * abs(place - truth)))
            / (choices - 1)) filter (status = 'ok') as range_accuracy
    from outcomes(run_number)
    semi join (from manners(run_number) where manner = 'probabilities') using (series)
    where truth is not null
    group by series, unit
)

select series, unit, metric, score as drawn_score
from expected
-- DuckDB 1.5 cannot read a plain list of columns here from a stored macro.
unpivot (score for metric in (columns(* exclude (series, unit))));
