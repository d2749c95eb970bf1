-- One row per series and unit: the squared error of its probabilities, summed over the options.
-- With two options it is halved, which gives the usual (p - y)^2.
--
-- The shares of m draws stray from the probabilities behind them, which adds p (1 - p) / m to each
-- option's error. Ferro's fair score (2014) takes that off. One draw gives no estimate of it.
--
-- Lower is better: brier
create macro brier_scores(run_number) as table
with errors as (
    select
        series,
        unit,
        brier_factor(any_value(choices)) as factor,
        sum((predicted - observed) * (predicted - observed)) as error,
        sum(predicted * (1 - predicted)) as variety
    from predictions(run_number)
    where option > 0 and graded and observed is not null
    group by series, unit
),

repeats as (
    select series, unit, count(*) as draws
    from outcomes(run_number)
    semi join (from manners(run_number) where manner = 'draws') using (series)
    where status = 'ok'
    group by series, unit
    having draws > 1
)

select
    series,
    unit,
    'brier' as metric,
    factor * (error - coalesce(variety / (draws - 1), 0)) as score,
    false as share
from errors
left join repeats using (series, unit);
