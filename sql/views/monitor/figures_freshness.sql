-- One row: how old a run's figures are, how many units they rest on, and what they lack.
create macro figures_freshness(run_number) as table
with extent as (
    select min(units) as fewest, max(units) as most
    from store.whole_waves join store.models using (run, model)
    where run = run_number and baseline is null
),

lacking as (
    select
        coalesce(bool_or(baseline is null), false) as stuck,
        list([baseline, cause] order by baseline, cause) as setbacks
    from store.setbacks where run = run_number
)

select
    coalesce(provisional, false) as provisional, epoch(settled_at) as settled_at, fewest, most,
    (select count(*) from store.waves where run = run_number) as units, stuck, setbacks
from extent cross join lacking
left join store.settlements on run = run_number;
