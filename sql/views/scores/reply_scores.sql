-- One row per series, unit and metric of the replies themselves, averaged over repeats.
--
-- Higher is better: answer_rate, option_mass
-- Lower is better: off_target_rate, refusal_rate, order_effect
create macro reply_scores(run_number) as table
with replies as (
    select
        series,
        unit,
        avg(cast(status = 'ok' as double)) as answer_rate,
        avg(cast(status = 'off_target' as double)) as off_target_rate,
        avg(cast(status = 'refused' as double)) as refusal_rate,
        avg(option_mass) as option_mass,
        avg(order_effect) as order_effect
    from outcomes(run_number)
    where scored
    group by all
)

select series, unit, metric, score, ends_with(metric, '_rate') as share
from replies
-- DuckDB 1.5 cannot read a plain list of columns here from a stored macro.
unpivot (score for metric in (columns(* exclude (series, unit))));
