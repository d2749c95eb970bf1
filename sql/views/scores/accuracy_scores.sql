-- One row per series and unit: the share of its answers that are right. An unusable one is wrong.
--
-- Higher is better: accuracy
create macro accuracy_scores(run_number) as table
select
    series,
    unit,
    'accuracy' as metric,
    avg(cast(answer is not distinct from truth as double)) as score,
    true as share
from outcomes(run_number)
where truth is not null
group by series, unit;
