-- One row per series and unit: the squared error of its probabilities, summed over the options.
-- With two options it is halved, which gives the usual (p - y)^2.
--
-- Lower is better: brier
create macro brier_scores(run_number) as table
select
    series,
    unit,
    'brier' as metric,
    sum((predicted - observed) * (predicted - observed) / case when choices = 2 then 2 else 1 end)
        as score,
    false as share
from predictions(run_number)
where option > 0 and graded and observed is not null
group by series, unit;
