-- One row per run and model.
--
-- planned: Trials in all.
-- done: Trials that have an answer, usable or not.
-- failed: Trials for which no reply could be had.
-- cost: Dollars spent on the requests that this run sent. Null where no price is known.
create view progress as
with finished as (
    select
        run,
        model,
        count(distinct trial) as trials,
        count(distinct trial) filter (status = 'failed') as failed
    from store.answers
    group by all
),

spent as (
    select run, model, sum(cost) as cost from store.calls group by all
)

select
    run,
    study,
    model,
    planned,
    coalesce(trials - finished.failed, 0) as done,
    coalesce(finished.failed, 0) as failed,
    case when spent.run is null then 0 else spent.cost end as cost,
    baseline is not null as is_baseline
from store.models
join store.runs using (run)
left join finished using (run, model)
left join spent using (run, model)
order by run, position;
